"""Bins as other tools write them: a folder of FASTA files, a contig-to-bin table, or a run.abin."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from amber.arrays import Ints
from amber.contigs import Contigs
from amber.errors import AmberError
from amber.output.abin import MAGIC, read_abin
from amber.spreadsheets import CONTIG_HEADING, first_word, read_text, split_rows

FASTA = re.compile(r"(.+)\.(fa|fna|fas|fasta)(\.b?gz)?", re.IGNORECASE)
NO_BIN = re.compile(r"|NA|-1|(.*[._-])?(unbinned|noclass|lowDepth|tooShort)(\..*)?", re.IGNORECASE)
BIN_HEADING = re.compile(r"(bin|cluster)[ _]?(id|name)?", re.IGNORECASE)
LINES_TO_JUDGE = 200

# A contig's name, its bin's, its length if the source has it, and where it was read.
Entry = tuple[str, str, int | None, str]


def read_assignments(path: Path, contigs: Contigs) -> dict[str, Ints]:
    """Each bin's contigs."""
    index = {name: number for number, name in enumerate(contigs.names)}
    bin_of: dict[int, str] = {}
    for contig, name, length, place in _entries(path, index):
        name = " ".join(name.split())
        if NO_BIN.fullmatch(name):
            continue
        if contig not in index:
            raise AmberError(f"{place}: {contig} is not among the contigs")
        if length not in (None, contigs.lengths[index[contig]]):
            raise AmberError(
                f"{place}: {contig} has {length} bp, but {contigs.lengths[index[contig]]} in the FASTA"
            )
        if bin_of.setdefault(index[contig], name) != name:
            raise AmberError(f"{place}: {contig} is in two bins, {bin_of[index[contig]]} and {name}")
    members: dict[str, list[int]] = {}
    for number, name in sorted(bin_of.items()):
        members.setdefault(name, []).append(number)
    return {name: np.array(members[name]) for name in sorted(members, key=_natural_order)}


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _entries(path: Path, index: dict[str, int]) -> Iterator[Entry]:
    if path.is_dir():
        return _from_folder(path / "bins" if (path / "bins").is_dir() else path)
    if not path.is_file():
        raise AmberError(f"{path}: no such file or folder")
    with open(path, "rb") as handle:
        return _from_run(path) if handle.read(4) == MAGIC[:4] else _from_table(path, index)


def _from_folder(folder: Path) -> Iterator[Entry]:
    files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    fastas = [(file, named[1]) for file in files if (named := FASTA.fullmatch(file.name))]
    if files and not fastas:
        raise AmberError(f"{folder}: holds no .fa, .fna or .fasta file")
    for file, name in fastas:
        if not NO_BIN.fullmatch(name):
            found = Contigs.from_fasta(file)
            yield from (
                (contig, name, int(n), str(file))
                for contig, n in zip(found.names, found.lengths, strict=True)
            )


def _from_run(path: Path) -> Iterator[Entry]:
    for header, length, label in zip(*read_abin(path), strict=True):
        yield first_word(header), f"bin_{label + 1}" if label >= 0 else "", int(length), str(path)


def _from_table(path: Path, index: dict[str, int]) -> Iterator[Entry]:
    text = read_text(path)
    rows = partial(split_rows, text)

    def named(reading: tuple[str, bool, int]) -> int:
        delimiter, quoted, column = reading
        head = (row for row, _ in zip(rows(delimiter, quoted), range(LINES_TO_JUDGE), strict=False))
        return len({first_word(row[column]) for row in head if len(row) > max(1, column)} & index.keys())

    if not text.strip():
        return
    # The right reading is the one that names the most contigs.
    best = max(
        ((mark, quoted, column) for mark in "\t;, " for quoted in (True, False) for column in range(3)),
        key=named,
    )
    if not named(best):
        raise AmberError(f"{path}: no line has one of the contigs and its bin")
    delimiter, quoted, contig_column = best
    bin_column, started = None, False
    for number, row in enumerate(rows(delimiter, quoted), 1):
        contig = first_word(row[contig_column]) if len(row) > contig_column else ""
        if contig not in index and not started:
            # A title or a header. After a header that is understood, every row must name a contig.
            contig_heading, bin_column = (_column(row, heading) for heading in (CONTIG_HEADING, BIN_HEADING))
            if contig_heading is not None and bin_column is not None:
                contig_column, started = contig_heading, True
        elif contig in index or (any(row) and not row[0].startswith("#")):
            if bin_column is None:
                others = (column for column, cell in enumerate(row) if cell and column != contig_column)
                bin_column = next(others, contig_column + 1)
            started = True
            yield contig, row[bin_column] if len(row) > bin_column else "", None, f"{path}, line {number}"


def _column(row: list[str], heading: re.Pattern[str]) -> int | None:
    return next((column for column, cell in enumerate(row) if heading.fullmatch(cell)), None)
