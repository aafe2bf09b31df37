"""AMBER's own tables, read back. Users may have saved them from a spreadsheet meanwhile."""

from pathlib import Path

import polars as pl

from amber.errors import AmberError
from amber.formats.spreadsheets import Sheet, heading, read_text

NAMES = "bin", "library", "contig", "sample", "genome", "assembly", "run_bin", "species_cluster"
WORDS = (
    "reason",
    "kind",
    "damage_class",
    "tier",
    "domain",
    "end",
    "mimag",
    "quality_source",
    "taxonomy",
    "closest_reference",
)
FLAGS = "anomalous", "control", "reduced", "representative", "present"


def read_table(path: Path) -> pl.DataFrame:
    """Names stay text, even 007 or NA. Any column that is no name, word or flag holds numbers."""
    sheet = Sheet.find(path, read_text(path), lambda row: bool(set(NAMES) & set(map(heading, row))))
    if sheet is None:
        raise AmberError(f"{path}: not a table as AMBER writes it")
    cells = {heading(title): sheet.cells(at) for at, title in enumerate(sheet.header) if title}
    return pl.DataFrame(cells, dict.fromkeys(cells, pl.String)).select(map(_typed, cells))


def _typed(name: str) -> pl.Expr:
    if name in NAMES:
        return pl.col(name)
    if name in WORDS:
        return pl.col(name).replace("NA", None)
    if name in FLAGS:
        return pl.col(name).str.to_lowercase().replace("na", None) == "true"
    return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
