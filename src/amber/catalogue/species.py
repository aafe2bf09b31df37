"""Species clusters, each around its best genome."""

import polars as pl

from amber.catalogue.genomes import Genome
from amber.damage.groups import ANCIENT, MIXED, MODERN

# Two genomes that are each half complete share about half. Unrelated ones may share a plasmid or an island.
LEAST_ALIGNED = 0.3
CONTAMINATION_POINTS, CONTIGUITY_POINTS = 5, 3  # per percent, and per tenfold N50


def cluster_species(genomes: pl.DataFrame, pairs: pl.DataFrame, least_ani: float) -> pl.DataFrame:
    """Best first, a genome represents a new species unless it matches an earlier representative.

    Args:
        genomes: A row per genome, with `genome`, `completeness`, `contamination` and `n50`.
        pairs: Row numbers in `first` and `second`, with `ani` and `aligned_fraction`.

    Returns:
        A row per genome: `species_cluster`, `representative`, and `ani_to_representative`.
    """
    quality = pl.col("completeness") - CONTAMINATION_POINTS * pl.col("contamination")
    merit = quality + CONTIGUITY_POINTS * pl.col("n50").log10()
    ranked = genomes.with_row_index().sort(
        merit, "n50", "genome", descending=[True, True, False], nulls_last=True
    )
    matches: list[dict[int, float]] = [{} for _ in range(len(genomes))]
    close = pairs.filter(pl.col("ani") >= least_ani, pl.col("aligned_fraction") >= LEAST_ALIGNED)
    for first, second, ani in close.select("first", "second", "ani").iter_rows():
        matches[first][second] = matches[second][first] = ani
    species: dict[int, str] = {}
    for genome in ranked["index"]:
        if not matches[genome].keys() & species.keys():
            species[genome] = f"species_{len(species) + 1}"
    rows = []
    for genome, near in enumerate(matches):
        near = (
            {genome: 100.0}
            if genome in species
            else {other: near[other] for other in near if other in species}
        )
        closest = max(sorted(near), key=near.__getitem__)
        rows.append((species[closest], closest == genome, near[closest]))
    schema = {"species_cluster": pl.String, "representative": pl.Boolean, "ani_to_representative": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def closest_references(pairs: pl.DataFrame, references: list[Genome], count: int) -> pl.DataFrame:
    """A row for each of `count` genomes, which are the pairs' `second`. It is null where none is close."""
    close = pairs.filter(pl.col("aligned_fraction") >= LEAST_ALIGNED / 2).sort(
        "ani", "aligned_fraction", -pl.col("first")
    )
    best = pl.DataFrame({"second": range(count)}).join(
        close.unique("second", keep="last"), "second", "left", maintain_order="left"
    )
    return pl.DataFrame(
        {
            "closest_reference": pl.Series([each.name for each in references], dtype=pl.String).gather(
                best["first"]
            ),
            "reference_ani": best["ani"],
            "reference_aligned_fraction": best["aligned_fraction"],
        }
    )


def species_table(genomes: pl.DataFrame) -> pl.DataFrame:
    """A row per species, best first: its representative, and how many of its genomes have each verdict."""
    ages = {f"{age}_genomes": (pl.col("damage_class") == age).sum() for age in (ANCIENT, MIXED, MODERN)}
    counts = genomes.group_by("species_cluster").agg(genomes=pl.len(), **ages)
    about = pl.selectors.by_name(
        "species_cluster", "genome", "mimag", "taxonomy", "closest_reference", require_all=False
    )
    chosen = genomes.filter("representative").select(about)
    return chosen.join(counts, "species_cluster").sort(
        pl.col("species_cluster").str.len_chars(), "species_cluster"
    )
