"""What AMBER says of its bins, against the truth: `python -m benchmarks.calibration FOLDER…`.

Reads the results that `python -m benchmarks` stored.
"""

import sys
from pathlib import Path

import polars as pl

from benchmarks.scoring import Truth, read_bins, read_table

CONFIDENCE_BREAKS = [0.6, 0.7, 0.8, 0.85, 0.95, 0.99]


def main(communities: list[Path]) -> None:
    contigs, bins = [], []
    for community in communities:
        truth, result = Truth.read(community), community / "results/amber"
        placed = read_bins(result / "contig_bins.tsv")
        confidence = read_table(result / "run/bin_confidence.tsv", "contig")
        contigs.append(truth.placed(placed).join(confidence.drop("bin"), "contig"))
        bins.append(read_table(result / "run/bin_stats.tsv").join(truth.bins(placed), "bin", suffix="_true"))
    every_bin = pl.concat(bins).drop_nulls("tier")
    errors = {name: pl.col(name) - pl.col(f"{name}_true") for name in ("completeness", "contamination")}
    truly = {
        "truly_high": (pl.col("completeness_true") >= 90) & (pl.col("contamination_true") < 5),
        "truly_medium_or_better": (pl.col("completeness_true") >= 50) & (pl.col("contamination_true") < 10),
    }
    tables = [
        pl.concat(contigs)
        .group_by(band=pl.sum_horizontal(pl.col("confidence") > least for least in CONFIDENCE_BREAKS))
        .agg(contigs=pl.len(), said=pl.mean("confidence"), right=pl.mean("right"))
        .sort("said")
        .drop("band"),
        every_bin.select(
            *(error.mean().alias(f"{name}_bias") for name, error in errors.items()),
            *(
                pl.col(f"{name}_true")
                .is_between(pl.col(f"{name}_low"), pl.col(f"{name}_high"))
                .mean()
                .alias(f"{name}_covered")
                for name in errors
            ),
            *(error.std().alias(f"{name}_sd") for name, error in errors.items()),
        ),
        every_bin.group_by("tier")
        .agg(bins=pl.len(), **{name: test.sum() for name, test in truly.items()}, of_scraps=pl.sum("rare"))
        .sort("tier"),
    ]
    print(*(table.write_csv(separator="\t", float_precision=3) for table in tables), sep="\n")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
