"""Tab-separated tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from amber.arrays import Floats
from amber.contigs import Contigs
from amber.embedding.results import Embedding
from amber.features.composition import CHAOS_COLUMNS
from amber.features.table import Features
from amber.reads.depths import Libraries


def _escaped(text: pl.Expr) -> pl.Expr:
    """Names hold no tab or line break, so only one that would start a formula or a quotation is changed."""
    quoted = text.str.replace_all('"', '""', literal=True).str.replace("^(.*)$", '"${1}"')
    return (
        pl.when(text.str.starts_with('"'))
        .then(quoted)
        .otherwise(text.str.replace("^('*=)", "'${1}"))
        .name.keep()
    )


def unescaped(text: pl.Expr) -> pl.Expr:
    inner = text.str.replace('^"(.*)"$', "${1}").str.replace_all('""', '"', literal=True)
    return (
        pl.when(text.str.contains('^""".*"$'))
        .then(inner)
        .otherwise(text.str.replace("^'('*=)", "${1}"))
        .name.keep()
    )


def write_table(
    path: Path, columns: Mapping[str, Any] | pl.DataFrame, header: bool = True, decimals: int = 4
) -> None:
    """Adds the rows to the file if it is there already."""
    table = pl.DataFrame(columns).with_columns(pl.selectors.float().fill_nan(None))
    table = table.with_columns(_escaped(pl.selectors.string()))
    table.columns = pl.DataFrame({"name": table.columns}).select(_escaped(pl.col("name")))["name"].to_list()
    with open(path, "ab") as handle:
        table.write_csv(
            handle,
            separator="\t",
            include_header=header and not handle.tell(),
            null_value="NA",
            quote_style="never",
            float_precision=decimals,
        )


def library_names(libraries: Libraries) -> list[str]:
    """Their file names, numbered if any two are the same."""
    names = [" ".join(library.name.split()) for library in libraries]
    return names if len(set(names)) == len(names) else [f"{n + 1}_{name}" for n, name in enumerate(names)]


def depth_table(contigs: Contigs, libraries: Libraries) -> dict[str, Any]:
    """In the layout of MetaBAT's jgi_summarize_bam_contig_depths."""
    total = np.sum([library.depth for library in libraries], axis=0)
    columns = {"contigName": contigs.names, "contigLen": contigs.lengths, "totalAvgDepth": total}
    for name, library in zip(library_names(libraries), libraries, strict=True):
        columns |= {name: library.depth, f"{name}-var": library.depth_variance}
    return columns


def feature_values(features: Features, embedding: Embedding) -> tuple[list[str], Floats]:
    """The 157 values of each embedded contig (20 more per further library), and their names."""
    names = [f"embedding_{number + 1}" for number in range(embedding.vectors.shape[1])]
    return [*names, *features.damage_columns, *CHAOS_COLUMNS], np.hstack(
        [embedding.vectors, features.damage, features.chaos]
    )
