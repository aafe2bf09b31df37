"""What each idea is worth: `python -m benchmarks.ablation FOLDER…`.

Prints the high-quality genomes, over all the communities, after Leiden and after refinement.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from amber.settings import Settings
from amber.workflow import bin_assembly
from benchmarks.scoring import Truth, read_bins

DEFAULT = Settings()
SWITCHES = [
    *("damage_infonce", "scg_infonce", "chaos_features", "damage_features", "decay_inputs"),
    "coarsen",
    *("pool_partitions", "scale_resolution", "split", "rescue", "regroup", "strains", "background", "drift"),
    "links",
]
CHANGES: list[dict[str, Any]] = [
    {},
    {"encoder_seed": 1, "random_seed": 1},
    *({name: not getattr(DEFAULT, name)} for name in SWITCHES),
    {"marker_penalty": 3.0},
    {"resolution": 1.0},
    {"encoder_restarts": 1},
    {"encoder_restarts": 3},
    {"views": "whole"},
    {"join_broken_genes": False},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("communities", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    print("change\tleiden_HQ\tHQ\tF1\tunited\tshort_purity")
    with tempfile.TemporaryDirectory() as scratch:
        output, work = Path(scratch, "output"), Path(scratch, "work")

        def score(community: Path, settings: Settings) -> dict[str, Any]:
            bams = sorted(community.glob("*.bam"))
            bin_assembly(community / "contigs.fa", bams, output, settings, arguments.threads, work=work)
            return Truth.read(community).score(read_bins(output / "contig_bins.tsv"))

        for change in CHANGES:
            settings = replace(DEFAULT, **change)
            leiden, final = (
                [score(community, replace(settings, refine=refine)) for community in arguments.communities]
                for refine in (False, True)
            )
            counts = (sum(figures["HQ"] for figures in stage) for stage in (leiden, final))
            shares = (
                [f[name] for f in final if f[name] is not None] for name in ("F1", "united", "short_purity")
            )
            means = (f"{sum(values) / len(values):.3f}" if values else "NA" for values in shares)
            print(change or "none", *counts, *means, sep="\t", flush=True)


if __name__ == "__main__":
    main()
