"""AMBER's own tables, read back. Users may have saved them from a spreadsheet meanwhile."""

import re
from pathlib import Path

import polars as pl

from amber.errors import AmberError
from amber.formats.spreadsheets import NOT_A_FORMULA, Sheet, heading, read_text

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
LARGE, OWN_HEADER = 1_000_000, re.compile(rf"({'|'.join(NAMES)})(\t[a-z0-9_]+)+\n")


def read_table(path: Path) -> pl.DataFrame:
    """Names stay text, even 007 or NA. Any column that is no name, word or flag holds numbers."""
    text = read_text(path)
    if len(text) > LARGE and '"' not in text and OWN_HEADER.match(text):
        # Row by row, the curves of a large study would take minutes.
        rows = pl.scan_csv(text.encode(), separator="\t", infer_schema=False, truncate_ragged_lines=True)
        names = rows.collect_schema().names()
        is_data = pl.any_horizontal(pl.col(name) != name for name in names[1:])
        rows = rows.filter(is_data).fill_null("")
        plain = pl.all().str.strip_chars().str.replace(NOT_A_FORMULA.pattern, "${1}")
        return rows.select(plain).select(map(_typed, names)).collect(engine="streaming")
    sheet = Sheet.find(path, text, lambda row: bool(set(NAMES) & set(map(heading, row))))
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
