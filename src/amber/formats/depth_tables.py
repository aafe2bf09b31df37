"""Depth tables as MetaBAT, CoverM and strobealign write them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amber.core.arrays import Floats, Ints
from amber.core.files import check_distinct, repeated
from amber.core.progress import log
from amber.errors import AmberError
from amber.formats.depths import DepthTable
from amber.formats.spreadsheets import CONTIG_HEADING, Sheet, first_word, heading, read_text
from amber.sequence.contigs import Contigs
from amber.sequence.kmers import count_kmers, merge_strands
from amber.settings import MAX_LIBRARIES

# CoverM names a column for its sample and its method.
COVERM_COLUMN = re.compile(
    r"(?:(.*?) )??(Trimmed Mean|Mean|Variance|Length|Covered (?:Fraction|Bases)|Read Count"
    r"|Reads per base|RPKM|TPM|Relative Abundance \(%\)|ANIr)",
    re.IGNORECASE,
)
NUMBER = re.compile(r"[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
DEPTH, TRIMMED, VARIANCE, LENGTH = "mean", "trimmed_mean", "variance", "length"
# Contigs that are looked at to tell whether a table without lengths is of this assembly.
FEWEST_CHECKED, MOST_CHECKED = 300, 1000
VARIED_DEPTH, LEAST_CORRELATION = 0.5, 0.15


class Column(NamedTuple):
    name: str
    depth: Floats
    variance: Floats


def read_depths(paths: Sequence[Path], assembly: Contigs, min_length: int) -> DepthTable:
    """Every library of some tables, or of the tables in some folders, for the contigs that may be binned."""
    files = [file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]
    check_distinct(files)
    columns = [column for file in files for column in _read(file, assembly, min_length)]
    if not 1 <= len(columns) <= MAX_LIBRARIES:
        raise AmberError(f"{paths[0]}: {len(columns)} libraries; there must be from 1 to {MAX_LIBRARIES}")
    kept, (names, depth, variance) = assembly.lengths >= min_length, zip(*columns, strict=True)
    tables = (np.array(table, np.float32)[:, kept] for table in (depth, variance))
    return DepthTable(assembly.at_least(min_length).digest, list(names), assembly.lengths[kept], *tables)


def _files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))


def _read(path: Path, assembly: Contigs, min_length: int) -> list[Column]:
    text = read_text(path)
    sheet = Sheet.find(path, text, lambda row: len(row) > 1 and any(map(_names_contigs, row[:2])))
    if sheet is None:
        sheet = Sheet.find(
            path, text, lambda row: len(row) > 1 and bool(NUMBER.fullmatch(row[1])), is_data=True
        )
        if sheet is None or any(any(row[2:]) for row in sheet.rows.values()):
            raise AmberError(
                f"{path}: not a depth table: it needs a header that starts with contigName or Contig, "
                "or just two columns, the contig and its depth"
            )
        sheet = Sheet(path, ["contig", path.name.removesuffix(".gz").rsplit(".", 1)[0]], sheet.rows)
    if _names_contigs(sheet.header[0]):
        return _columns(sheet, 0, "", assembly, min_length)
    # CoverM's sparse form has a row per sample and contig.
    samples: dict[str, dict[int, list[str]]] = {}
    for line, row in sheet.rows.items():
        samples.setdefault(row[0], {})[line] = row
    parts = ((sample, Sheet(path, sheet.header, rows)) for sample, rows in samples.items())
    return [column for sample, part in parts for column in _columns(part, 1, sample, assembly, min_length)]


def _names_contigs(cell: str) -> bool:
    return bool(CONTIG_HEADING.fullmatch(heading(cell)))


def _meaning(title: str) -> tuple[str, str]:
    """A column's sample, and what it measures."""
    if (plain := heading(title).replace("_", "")) in ("contiglen", "totalavgdepth", ""):
        return "", LENGTH if plain == "contiglen" else "other"
    if title.lower().endswith("-var"):
        return title[: -len("-var")], VARIANCE
    found = COVERM_COLUMN.fullmatch(title)
    return (found[1] or "", heading(found[2])) if found else (title, DEPTH)


def _columns(
    sheet: Sheet, contig_column: int, sample: str, assembly: Contigs, min_length: int
) -> list[Column]:
    meanings = {at: _meaning(title) for at, title in enumerate(sheet.header) if at > contig_column}

    def measuring(what: str) -> list[int]:
        return [at for at, (_, measure) in meanings.items() if measure == what]

    if not (depths := measuring(DEPTH) or measuring(TRIMMED)):
        raise AmberError(f"{sheet.path}: no column holds a mean depth; CoverM gives one with --methods mean")
    for line, row in sheet.rows.items():
        if not all(row[at] for at in depths) or any(row[len(sheet.header) :]):
            raise AmberError(f"{sheet.path}, line {line}: its cells do not match the header")
    lengths = sheet.amounts(measuring(LENGTH)[:1], are_counts=True)
    rows = _rows_of_contigs(sheet, contig_column, lengths, assembly, min_length)

    def values(at: int) -> Floats:
        return np.append(sheet.amounts([at]), 0)[rows]

    columns = []
    for at in depths:
        name = meanings[at][0]
        spread = [other for other in measuring(VARIANCE) if other > at and meanings[other][0] == name]
        variance = values(spread[0]) if spread else np.full(len(rows), np.nan)
        columns.append(Column(name or sample or sheet.path.stem, values(at), variance))
    if not lengths.size and not _follows_composition(
        assembly, np.sum([each.depth for each in columns], axis=0)
    ):
        raise AmberError(
            f"{sheet.path}: made from other contigs: its depths have no relation to these sequences"
        )
    return columns


def _rows_of_contigs(sheet: Sheet, column: int, lengths: Floats, assembly: Contigs, min_length: int) -> Ints:
    """Each contig's row, or -1. Either side may lack contigs, as after a filter by length."""
    names = list(map(first_word, sheet.cells(column)))
    if twice := repeated(names):
        raise AmberError(f"{sheet.path}: the contig {twice[0]} has {twice[1]} rows")
    index = {name: row for row, name in enumerate(names)}
    rows = np.array([index.get(name, -1) for name in assembly.names])
    listed = rows >= 0
    if not listed.any():
        raise AmberError(f"{sheet.path}: no contig in common with the FASTA")
    if (differs := listed & (lengths[rows] != assembly.lengths[:, None]).any(axis=1)).any():
        wrong = differs.argmax()
        name, theirs, ours = assembly.names[wrong], lengths[rows[wrong], 0], assembly.lengths[wrong]
        raise AmberError(f"{sheet.path}: {name} has {theirs:.0f} bp, but {ours} in the FASTA")
    # Assemblers reuse names, so without lengths to compare, only a filter by length excuses a gap.
    missing = np.flatnonzero(~listed & (assembly.lengths > max(min_length, assembly.lengths[listed].min())))
    if len(missing) and not lengths.size:
        raise AmberError(
            f"{sheet.path}: made from other contigs, or cut short: it lacks {assembly.names[missing[0]]}"
        )
    if not len(names) == listed.sum() == len(rows):
        counts = len(names), len(rows), listed.sum()
        log.info("%s has %d contigs, and the FASTA %d; %d are in both", sheet.path.name, *counts)
    return rows


def _follows_composition(assembly: Contigs, depth: Floats) -> bool:
    """Where depths differ between genomes, long contigs that look alike have like depths."""
    longest = np.argsort(-assembly.lengths, kind="stable")[:MOST_CHECKED]
    longest = longest[depth[longest] > 0]
    levels = np.log(depth[longest])
    if len(longest) < FEWEST_CHECKED or levels.std() < VARIED_DEPTH:
        return True
    counts = count_kmers(assembly.text, assembly.starts[longest], assembly.lengths[longest], 4)
    words = merge_strands(counts, 4) + 1
    words = np.sqrt(words / words.sum(axis=1, keepdims=True))
    nearest = (words @ words.T - np.eye(len(words))).argmax(axis=1)
    return bool(np.corrcoef(levels, levels[nearest])[0, 1] > LEAST_CORRELATION)
