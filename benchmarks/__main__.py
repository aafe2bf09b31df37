"""Run AMBER and its peers on communities with known truth: `python -m benchmarks FOLDER…`.

A community is a folder with contigs.fa, BAM files, truth.tsv and genomes.tsv, as `amber simulate` writes.
Results are kept in its `results` folder: a peer runs once, and AMBER again unless --keep is given.
Folders whose names differ only in a final _NUMBER are seeds of one community, and are summed.
"""

import argparse
import json
import re
from pathlib import Path

import polars as pl

from benchmarks import binners
from benchmarks.plot import plot_recovery
from benchmarks.scoring import Truth, read_bins

BINNERS = binners.OURS | binners.PEERS | binners.PEERS_ON_REQUEST


def measure(community: Path, name: str, threads: int, keep: bool) -> dict[str, object]:
    result = community / "results" / name
    if not (result / "usage.json").exists() or (name in binners.OURS and not keep):
        binners.run(BINNERS[name], community, result, threads)
    figures = Truth.read(community).score(read_bins(result / "contig_bins.tsv"))
    usage = json.loads((result / "usage.json").read_text())
    return {"community": re.sub(r"_\d+$", "", community.name), "binner": name, **figures, **usage}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("communities", nargs="+", type=Path)
    parser.add_argument("--binners", nargs="+", choices=BINNERS, default=["amber", *binners.PEERS])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--keep", action="store_true", help="use AMBER's stored results too")
    parser.add_argument("--plot", type=Path, help="image file to write")
    arguments = parser.parse_args()
    rows = [
        measure(community.resolve(), name, arguments.threads, arguments.keep)
        for community in arguments.communities
        for name in arguments.binners
    ]
    summary = (
        pl.DataFrame(rows, schema_overrides=dict.fromkeys(("united", "short_purity", "foreign"), pl.Float64))
        .group_by("community", "binner", maintain_order=True)
        .agg(
            pl.col("^[HM]Q.*$").sum(),
            pl.col("F1", "united", "short_purity", "foreign", "wall_s", "cpu_s").mean(),
            pl.max("peak_gb"),
        )
    )
    print(summary.write_csv(separator="\t", float_precision=3, null_value="NA"), end="")
    if arguments.plot:
        plot_recovery(summary, arguments.plot)


main()
