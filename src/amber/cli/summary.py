"""What the terminal shows at the end of a run."""

from pathlib import Path

import polars as pl
from rich.console import Console
from rich.table import Column, Table

SHOWN_BINS = 15


def print_bins(bins: pl.DataFrame, output: Path) -> None:
    numbers = (Column(title, justify="right") for title in ("Mbp", "complete %", "contaminated %"))
    table = Table("bin", *numbers, "tier", "damage", box=None)
    best_first = bins.sort(
        pl.col("completeness") - 5 * pl.col("contamination"), descending=True, maintain_order=True
    )
    for row in best_first.head(SHOWN_BINS).iter_rows(named=True):
        figures = f"{row['total_bp'] / 1e6:.2f}", f"{row['completeness']:.1f}", f"{row['contamination']:.1f}"
        table.add_row(row["bin"], *figures, row["tier"], row.get("damage_class", ""))
    if len(bins):
        Console().print(table)
    high, medium = ((bins["tier"] == tier).sum() for tier in ("high", "medium"))
    print(f"{len(bins)} bins ({high} of high quality, {medium} of medium) in {output}")
