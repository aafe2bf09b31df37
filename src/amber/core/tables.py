"""Writing tab-separated tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from amber.core.arrays import Floats, slices

CELLS_AT_ONCE = 4_000_000
Columns = Mapping[str, Any] | pl.DataFrame


def write_table(path: Path, columns: Columns, header: bool = True, decimals: int = 4) -> None:
    """NaN and null are written as NA, and names stay text."""
    path.unlink(missing_ok=True)
    append_table(path, columns, header, decimals)


def append_table(path: Path, columns: Columns, header: bool = True, decimals: int = 4) -> None:
    """As `write_table`, but below the rows that the file has already."""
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


def write_matrix(path: Path, keys: Columns, names: list[str], values: Floats, decimals: int = 4) -> None:
    """Some `keys`, and beside them the columns of a table that is too large to copy."""
    path.unlink(missing_ok=True)
    keys = pl.DataFrame(keys)
    for rows in slices(len(values), 1 + CELLS_AT_ONCE // len(names)) or [slice(0)]:
        append_table(
            path, keys[rows].hstack(pl.from_numpy(values[rows], names, orient="row")), True, decimals
        )


def _escaped(text: pl.Expr) -> pl.Expr:
    """Names hold no tab or line break, so only one that would start a formula or a quotation is changed."""
    quoted = text.str.replace_all('"', '""', literal=True).str.replace("^(.*)$", '"${1}"')
    return (
        pl.when(text.str.starts_with('"'))
        .then(quoted)
        .otherwise(text.str.replace("^('*=)", "'${1}"))
        .name.keep()
    )
