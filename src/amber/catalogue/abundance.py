"""Which genomes and species each sample has, and in what shares."""

import numpy as np
import polars as pl

from amber.catalogue.coverage import MAPPED
from amber.core.arrays import Floats
from amber.damage.groups import ANCIENT, MIXED, MODERN, UNDETERMINED

# Reads of a relative pile up on the shared genes. A genome is present if its reads spread over this share
# of it, and cover enough to show that.
LEAST_REACH, LEAST_BREADTH = 0.5, 0.05
MEASURES = "depth", "breadth", "expected_breadth", "present", "relative_abundance", "damage_class"


def expected_breadth(depth: Floats, reach: Floats | float = 1.0) -> Floats:
    """If reads fall at random on the share `reach` of a genome, and give this mean depth over all of it."""
    return -reach * np.expm1(-depth / reach)


def reach_of(depth: Floats, breadth: Floats) -> Floats:
    """The inverse of `expected_breadth`, by bisection."""
    low, high = np.zeros(len(depth)), np.ones(len(depth))
    for _ in range(30):
        is_wider = expected_breadth(depth, middle := (low + high) / 2) < breadth
        low, high = np.where(is_wider, middle, low), np.where(is_wider, high, middle)
    return np.where(np.isnan(breadth), np.nan, high)


def by_sample(libraries: pl.DataFrame) -> pl.DataFrame:
    """A row per genome and sample that was measured. Reads mapped to the genomes outrank a run's."""
    depth, breadth = (libraries[name].to_numpy() for name in ("depth", "breadth"))
    verdicts = pl.col("damage_class")
    old, new = (verdicts.is_in([age, MIXED]).any() for age in (ANCIENT, MODERN))
    verdict = (
        pl.when(old & new).then(pl.lit(MIXED)).when(old).then(pl.lit(ANCIENT)).when(new).then(pl.lit(MODERN))
    )
    table = (
        libraries.with_columns(reach=reach_of(depth, breadth))
        .filter(pl.col("depth").is_not_null(), pl.col("source") == pl.min("source").over("genome", "sample"))
        .group_by("genome", "sample", maintain_order=True)
        .agg(
            pl.first("control", "source"),
            pl.sum("depth"),
            pl.max("breadth"),
            reach=pl.col("reach").sort_by("depth").last(),
            libraries=pl.len(),
            damage_class=verdict.otherwise(pl.lit(UNDETERMINED)),
        )
    )
    depth, breadth, reach = (table[name].to_numpy() for name in ("depth", "breadth", "reach"))
    # Which bases two libraries both cover is not known, so the deepest one's reach stands for all.
    breadth = np.where(table["libraries"] > 1, np.maximum(breadth, expected_breadth(depth, reach)), breadth)
    present = (reach >= LEAST_REACH) & (breadth >= LEAST_BREADTH)
    return table.with_columns(
        breadth=pl.Series(breadth).fill_nan(None),
        expected_breadth=expected_breadth(depth),
        present=pl.when(pl.Series(~np.isnan(breadth) | (depth == 0))).then(pl.Series(present)),
    ).with_columns(
        damage_class=pl.when(pl.col("present").eq_missing(False))
        .then(pl.lit(UNDETERMINED))
        .otherwise(verdicts)
    )


def abundance_tables(genomes: pl.DataFrame, libraries: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for every genome and sample, null where it was never mapped; and one per species and sample."""
    measured = by_sample(libraries).join(
        genomes.select("genome", "species_cluster"), "genome", maintain_order="left"
    )
    measured = measured.with_columns(counted=pl.col("depth") * pl.col("present").fill_null(True))
    # One set of reads may have been mapped to several assemblies, and must count once per species.
    species = (
        measured.group_by("species_cluster", "sample", "source", maintain_order=True)
        .agg(pl.sum("counted"), pl.col("damage_class").sort_by("counted").last())
        .sort(pl.col("source") == MAPPED, "counted", maintain_order=True)
        .unique(["species_cluster", "sample"], keep="last", maintain_order=True)
        .with_columns(total=pl.sum("counted").over("sample"))
    )
    share = (pl.col("counted") / pl.col("total")).fill_nan(0).clip(0, 1)
    measured = measured.join(species.select("sample", "total").unique("sample"), "sample")
    samples = libraries.select("sample", "control").unique("sample", maintain_order=True)
    every = genomes.select("genome", "species_cluster").join(
        samples, how="cross", maintain_order="left_right"
    )
    found = measured.with_columns(relative_abundance=share).select("genome", "sample", *MEASURES)
    return (
        every.join(found, ["genome", "sample"], "left", maintain_order="left"),
        every.select("species_cluster", "sample", "control")
        .unique(maintain_order=True)
        .join(
            species.select("species_cluster", "sample", "damage_class", relative_abundance=share),
            ["species_cluster", "sample"],
            "left",
            maintain_order="left",
        ),
    )


def matrix(keys: pl.DataFrame, table: pl.DataFrame, measure: str) -> pl.DataFrame:
    """The rows of `keys`, whose first column is also in `table`, with a column per sample."""
    key, samples = keys.columns[0], table["sample"].unique(maintain_order=True)
    for sample in samples:
        column = table.filter(sample=sample).select(
            key, pl.col(measure).alias(f"{sample} (sample)" if sample in keys.columns else sample)
        )
        keys = keys.join(column, key, "left", maintain_order="left")
    return keys
