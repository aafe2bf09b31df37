"""What the terminal shows at the end of a run."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from amber.qc.model import AnomalyModel

SHOWN_ROWS = 15
# Names are text, whatever brackets or colons they have.
console = Console(markup=False, emoji=False, highlight=False)


def print_bins(bins: pl.DataFrame, output: Path) -> None:
    numbers = (Column(title, justify="right") for title in ("Mbp", "complete %", "contaminated %"))
    table = Table("bin", *numbers, "tier", "damage", box=None)
    best_first = bins.sort(
        pl.col("completeness") - 5 * pl.col("contamination"),
        descending=True,
        nulls_last=True,
        maintain_order=True,
    )
    for row in best_first.head(SHOWN_ROWS).iter_rows(named=True):
        quality = (f"{row[name]:.1f}" if row["tier"] else "" for name in ("completeness", "contamination"))
        size, age = f"{row['total_bp'] / 1e6:.2f}", row.get("damage_class") or ""
        table.add_row(row["bin"], size, *quality, row["tier"] or row["domain"], age)
    if len(bins):
        console.print(table)
    high, medium = ((bins["tier"] == tier).sum() for tier in ("high", "medium"))
    print(f"{len(bins)} bins ({high} of high quality, {medium} of medium); see {output / 'report.html'}")


def print_anomalies(anomalies: pl.DataFrame, output: Path) -> None:
    flagged = anomalies.filter("anomalous").sort("score", descending=True)
    table = Table("sample", "p", "reason", box=None)
    for name, p_value, reason in flagged.select("sample", "p_value", "reason").head(SHOWN_ROWS).iter_rows():
        table.add_row(name, f"{p_value:.3f}", reason)
    if len(flagged):
        console.print(table)
    print(f"{len(flagged)} of {len(anomalies)} samples are anomalous; see {output / 'anomalies.tsv'}")
    if len(open_cases := anomalies.filter(pl.col("anomalous").is_null())):
        print(f"{len(open_cases)} were {open_cases['reason'][0].partition(';')[0]}")


def print_model(model: "AnomalyModel", path: Path) -> None:
    spaces = ", ".join(space.name for space in model.spaces)
    print(f"{path} has learned from {len(model.samples)} normal samples: {spaces}")
