"""Each genome's quality: AMBER's own or an imported one, and what MIMAG makes of it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from amber.catalogue.genomes import Genome
from amber.catalogue.rna import PRESENT
from amber.core.files import repeated
from amber.core.progress import log
from amber.errors import AmberError
from amber.formats.quality_tables import read_quality_table
from amber.markers.quality import tiers

FEWEST_TRNA_TYPES = 18
SIZE_TOLERANCE = 0.01
INTERVALS = "completeness_low", "completeness_high", "contamination_low", "contamination_high"


def imported_columns(tool: str, paths: Sequence[Path], genomes: list[Genome]) -> pl.DataFrame:
    """A row per genome, null where no table has it. Any unique name of a genome will do."""
    own = Counter(each.own_name for each in genomes)
    index = {each.own_name: row for row, each in enumerate(genomes) if own[each.own_name] == 1}
    index |= {name: row for row, each in enumerate(genomes) for name in (each.stem, each.name)}
    tables = []
    for path in paths:
        whole = read_quality_table(path, tool)
        table = whole.with_columns(
            row=pl.col("name").replace_strict(index, default=None, return_dtype=pl.Int64)
        )
        if (table := table.drop_nulls("row")).is_empty():
            hint = f"; these have names such as {genomes[0].name}" if genomes else ""
            raise AmberError(f"{path}: a table of other genomes{hint}")
        if len(table) < len(whole):
            log.warning(
                "%s: %d of its %d genomes are not in the catalogue", path, len(whole) - len(table), len(whole)
            )
        tables.append(table.with_columns(table=pl.lit(str(path))))
    found = pl.concat(tables)
    if twice := repeated(found["row"]):
        raise AmberError(f"--{tool}: {genomes[twice[0]].name} is listed {twice[1]} times")
    return (
        pl.DataFrame({"row": range(len(genomes))})
        .join(found, "row", "left", maintain_order="left")
        .drop("row")
    )


def with_imported(table: pl.DataFrame, imported: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """`imported` has each tool's `imported_columns`."""
    table = table.with_columns(
        quality_source=pl.when(pl.col("completeness").is_not_null()).then(pl.lit("AMBER"))
    )
    for tool, theirs in imported.items():
        # Binners reuse names such as bin_1, so a name alone does not show that the genome is the same.
        sized = theirs.with_columns(ours=table["total_bp"])
        if len(wrong := sized.filter((pl.col("size") / pl.col("ours") - 1).abs() > SIZE_TOLERANCE)):
            path, name, size, ours = wrong.select("table", "name", "size", "ours").row(0)
            raise AmberError(
                f"{path}: a table of other genomes: {name} has {size:.0f} bp there, but {ours} here"
            )
        theirs = theirs.drop("name", "size", "table")
        if tool == "checkm":
            is_given = theirs["completeness"].is_not_null()
            table = table.with_columns(pl.when(~is_given).then(pl.col(*INTERVALS)))
            theirs = pl.DataFrame([column.zip_with(is_given, table[column.name]) for column in theirs])
        table = table.with_columns(theirs)
    completeness, contamination = (table[name].to_numpy() for name in ("completeness", "contamination"))
    return table.with_columns(
        tier=pl.when(pl.col("completeness").is_not_null()).then(pl.Series(tiers(completeness, contamination)))
    )


def mimag() -> pl.Expr:
    """Bowers et al. 2017, table 1. A draft with 10% contamination or more meets none of its standards."""
    completeness, contamination = pl.col("completeness"), pl.col("contamination")
    genes = (pl.col(gene) >= least for gene, least in PRESENT.items())
    has_rna = pl.all_horizontal(*genes, pl.col("trna_types") >= FEWEST_TRNA_TYPES)
    return (
        pl.when(contamination >= 10)
        .then(pl.lit("none"))
        .when(completeness > 90, contamination < 5, has_rna)
        .then(pl.lit("high"))
        .when(completeness >= 50)
        .then(pl.lit("medium"))
        .when(completeness < 50)
        .then(pl.lit("low"))
    )
