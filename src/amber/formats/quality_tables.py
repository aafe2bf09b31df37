"""What CheckM 1 and 2, GUNC and GTDB-Tk say of genomes: their own tables, and nf-core/mag's merged ones."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from amber.errors import AmberError
from amber.formats.spreadsheets import NO_VALUE, YES, Sheet, heading, read_text
from amber.sequence.contigs import FASTA_NAME

NAME_HEADINGS = "bin", "bin_id", "name", "genome", "user_genome"
SIZE_HEADINGS = "genome_size", "genome_size_(bp)", "checkm.genome_size", "total_length_(>=_0_bp)_quast"
# For each tool, the columns that are taken, and the headings that each may have. The first must be there.
COLUMNS: dict[str, dict[str, tuple[str, ...]]] = {
    "checkm": {
        "completeness": (
            "completeness_checkm2",
            "completeness_checkm",
            "checkm.completeness",
            "completeness",
        ),
        "contamination": (
            "contamination_checkm2",
            "contamination_checkm",
            "checkm.contamination",
            "contamination",
        ),
    },
    "gunc": {
        "gunc_css": ("clade_separation_score", "gunc.css", "clade_separation_score_gunc"),
        "gunc_contamination": (
            "contamination_portion",
            "gunc.contamination_portion",
            "contamination_portion_gunc",
        ),
        "gunc_pass": ("pass.gunc", "pass.gunc_gunc"),
    },
    "gtdbtk": {"taxonomy": ("classification", "classification_gtdbtk")},
}
SCHEMAS: dict[str, Any] = {"gunc_pass": pl.Boolean, "taxonomy": pl.String}
MISSING = {*NO_VALUE, "nan"}
CHECKM2_HEADINGS = "completeness_checkm2", "completeness_model_used"


def read_quality_table(path: Path, tool: str) -> pl.DataFrame:
    """A row per line: `name` without a FASTA ending, `size` if the table has it, and the tool's COLUMNS."""
    text, wanted = read_text(path), COLUMNS[tool]
    main, *_ = wanted.values()
    if "\t" not in text and re.search(r"^-{20}", text, re.MULTILINE):
        # CheckM 1 aligns its columns with spaces unless it is given --tab_table.
        text = re.sub(r" {2,}", "\t", re.sub(r"^ +|^-+$| +$", "", text, flags=re.MULTILINE))
    sheet = Sheet.find(path, text, lambda row: bool(set(main) & set(map(heading, row))))
    if sheet is None:
        raise AmberError(
            f"{path}: not a table for --{tool}: it has no column {main[-1 if tool == 'checkm' else 0]}"
        )
    key = sheet.required(*NAME_HEADINGS)
    # A merged table has empty cells for the genomes that the tool was not given.
    value = sheet.required(*main)
    sheet = sheet.where(lambda row: bool(row[key]) and row[value].lower() not in MISSING)
    names = [named[1] if (named := FASTA_NAME.fullmatch(name)) else name for name in sheet.cells(key)]
    columns = {"name": pl.Series(names, dtype=pl.String), "size": _column(sheet, "size", SIZE_HEADINGS)}
    table = pl.DataFrame(
        columns | {name: _column(sheet, name, headings) for name, headings in wanted.items()}
    )
    if tool == "checkm":
        sheet.required(*wanted["contamination"])
        is_second = sheet.column(*CHECKM2_HEADINGS) is not None
        return table.with_columns(quality_source=pl.lit("CheckM2" if is_second else "CheckM"))
    if tool == "gunc":
        # With a row per taxonomic level, the highest score decides.
        return table.sort("gunc_css", maintain_order=True).unique("name", keep="last", maintain_order=True)
    return table


def _column(sheet: Sheet, name: str, headings: tuple[str, ...]) -> pl.Series:
    at, kind = sheet.column(*headings), SCHEMAS.get(name, pl.Float64)
    cells = sheet.cells(at)
    values: list[Any] = cells
    if kind == pl.Boolean:
        values = [cell.lower() in YES for cell in cells]
    elif kind == pl.Float64 and at is not None:
        known = sheet.where(lambda row: row[at].lower() != "nan")
        numbers = dict(zip(known.rows, known.amounts([at], name == "size")[:, 0], strict=True))
        values = [numbers.get(line) for line in sheet.rows]
    is_missing = (cell.lower() in MISSING for cell in cells)
    return pl.Series(
        [None if missing else value for value, missing in zip(values, is_missing, strict=True)], dtype=kind
    )
