"""Verdicts, amplitudes and read posteriors against the truth: `python -m benchmarks.ages FOLDER…`.

Each genome's true contigs are its bin. With --reads, `amber deconvolve` is scored too, by the first letter
of each read's name (a or m); with --no-bins, it is not given the bins.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pysam

from amber.damage.workflow import assess_damage
from amber.deconvolve.workflow import deconvolve
from benchmarks.scoring import read_table

THREADS = 2
MIN_DEPTH = 5
POSTERIOR_BANDS = 10


def verdicts(community: Path, bins: Path, output: Path) -> dict[str, float]:
    assess_damage(community / "contigs.fa", sorted(community.glob("*.bam")), output, bins, threads=THREADS)
    truth = (
        read_table(community / "genomes.tsv", "genome")
        .filter(rare=0)
        .with_columns(pl.col("library") + ".bam")
    )
    said = read_table(output / "damage_per_bin.tsv", "bin").join(
        truth.unique("genome"), left_on="bin", right_on="genome"
    )
    deep = truth.filter(pl.sum("ancient_depth").over("genome") >= MIN_DEPTH, state="ancient")
    fitted = read_table(output / "damage_per_bin_library.tsv", "bin").join(
        deep, left_on=["bin", "library"], right_on=["genome", "library"]
    )
    errors = np.abs(
        fitted.select("amplitude_5p", "amplitude_3p").to_numpy() - fitted.select("amplitude").to_numpy()
    )
    return {
        "genomes": len(said),
        "right_verdicts": len(said.filter(pl.col("state") == pl.col("damage_class"))),
        "modern_called_old": len(
            said.filter(pl.col("damage_class").is_in(["ancient", "mixed"]), state="modern")
        ),
        "old_called_modern": len(said.filter(pl.col("state") != "modern", damage_class="modern")),
        "amplitudes": errors.size,
        "within_0.02": int((errors <= 0.02).sum()),
        "worst_amplitude": errors.max(initial=0),
    }


def posteriors(community: Path, bins: Path | None, output: Path) -> dict[str, float]:
    deconvolve(community / "contigs.fa", sorted(community.glob("*.bam")), output, bins, threads=THREADS)
    parts = []
    for path in output.glob("*.bam"):
        with pysam.AlignmentFile(str(path), threads=THREADS) as file:
            rows = (
                (r.reference_id, r.get_tag("ap"), str(r.query_name)[0] == "a")
                for r in file
                if r.has_tag("ap")
            )
            table = pl.from_numpy(np.fromiter(rows, [("contig", "i4"), ("said", "f8"), ("old", "f4")]))
            parts.append(
                table.with_columns(
                    contig=pl.Series(file.references, dtype=pl.Categorical).gather(table["contig"])
                )
            )
    reads, gap = pl.concat(parts), (pl.col("said") - pl.col("old"))
    bands = reads.group_by((pl.col("said") * POSTERIOR_BANDS).floor()).agg(gap=gap.sum().abs())
    genomes = read_table(community / "genomes.tsv", "genome").filter(rare=0).select("genome").unique()
    truth = (
        read_table(community / "truth.tsv", "contig", "genome")
        .join(genomes, "genome")
        .cast({"contig": pl.Categorical})
    )
    shares = reads.join(truth, "contig").group_by("genome").agg(gap=gap.mean().abs())
    return {
        "calibration_error": float(bands["gap"].sum()) / len(reads),
        "worst_share": shares["gap"].to_numpy().max(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("communities", nargs="+", type=Path)
    parser.add_argument("--reads", action="store_true")
    parser.add_argument("--no-bins", action="store_true")
    arguments = parser.parse_args()
    for community in arguments.communities:
        with tempfile.TemporaryDirectory() as scratch:
            bins = Path(scratch, "bins.tsv")
            read_table(community / "truth.tsv", "contig", "genome").select("contig", bin="genome").write_csv(
                bins, separator="\t"
            )
            figures = verdicts(community, bins, Path(scratch, "damage"))
            if arguments.reads:
                figures |= posteriors(
                    community, None if arguments.no_bins else bins, Path(scratch, "deconvolved")
                )
        print(community.name, *(f"{name}={value:.4g}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
