"""Bins as other tools write them: a folder of FASTA files, a contig-to-bin table, or a run.abin."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amber.core.arrays import Ints
from amber.core.files import check_file
from amber.core.names import tidy
from amber.core.progress import log
from amber.core.publishing import RECORD, check_finished
from amber.errors import AmberError
from amber.formats.abin import MAGIC, read_abin
from amber.formats.spreadsheets import (
    CONTIG_HEADING,
    LINES_TO_JUDGE,
    Sheet,
    first_word,
    heading,
    read_text,
)
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs, fasta_files

NO_BIN = re.compile(r"|NA|-1|.*unbinned.*|(.*[._-])?(noclass|lowDepth|tooShort)(\..*)?", re.IGNORECASE)
BIN_HEADING = re.compile(r"(bin|cluster|mag|genome)_?(id|name)?")
PIECE = re.compile(r"(.+)\.(concoct_part_)?\d+")
METABAT_SHORTEST = 1500
DIALECTS = [(delimiter, quoted) for delimiter in "\t;, " for quoted in (True, False)]


class Entry(NamedTuple):
    contig: str
    bin: str
    length: int | None  # if the source has it
    place: str


def read_bins(path: Path | None, contigs: Contigs) -> Bins:
    """Any binner's bins, in the natural order of their names; none without a path."""
    found = read_bin_members(path, contigs) if path else {}
    return Bins(contigs, list(found), list(found.values()))


def read_labels(path: Path, assembly: Contigs, min_length: int) -> Ints:
    """The bin of each contig of that length or more."""
    return read_bins(path, assembly).labels[assembly.lengths >= min_length]


def read_bin_members(path: Path, contigs: Contigs) -> dict[str, Ints]:
    """Each bin's contigs."""
    index = contigs.numbers
    lengths = dict(zip(contigs.names, contigs.lengths.tolist(), strict=True))
    bin_of: dict[int, str] = {}
    for contig, name, length, place in _entries(path, lengths):
        name = tidy(name)
        if NO_BIN.fullmatch(name):
            continue
        if contig not in index:
            hint = "; it is a piece of one, so merge the pieces first" * _is_piece(contig, lengths)
            raise AmberError(f"{place}: {contig} is not among the contigs{hint}")
        if length not in (None, lengths[contig]):
            raise AmberError(f"{place}: {contig} has {length} bp, but {lengths[contig]} in the FASTA")
        if bin_of.setdefault(index[contig], name) != name:
            raise AmberError(f"{place}: {contig} is in two bins, {bin_of[index[contig]]} and {name}")
    members: dict[str, list[int]] = {}
    for number, name in sorted(bin_of.items()):
        members.setdefault(name, []).append(number)
    return {name: np.array(members[name]) for name in sorted(members, key=_natural_order)}


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _is_piece(name: str, lengths: dict[str, int]) -> bool:
    return bool((piece := PIECE.fullmatch(name)) and piece[1] in lengths)


def _entries(path: Path, lengths: dict[str, int]) -> Iterator[Entry]:
    # A finished run may have found no bin. Anything else that is empty has gone wrong.
    folder = path if path.is_dir() else path.resolve().parent
    if path.is_dir() or path.name in ("contig_bins.tsv", "run.abin"):
        check_finished(folder.parent if folder.name == "bins" else folder)
    may_be_empty = any(map(_found_no_bin, (folder, folder.parent)[: 1 + (folder.name == "bins")]))
    if path.is_dir():
        return _from_folder(path / "bins" if (path / "bins").is_dir() else path, lengths, may_be_empty)
    check_file(path)
    with open(path, "rb") as handle:
        if handle.read(4) == MAGIC[:4]:
            return _from_run(path)
    text = read_text(path)
    return iter(_from_table(path, text, lengths) if text.strip() or not may_be_empty else ())


def _found_no_bin(run: Path) -> bool:
    table = run / "contig_bins.tsv"
    return (run / RECORD).exists() and not (table.exists() and table.stat().st_size)


def _from_folder(folder: Path, lengths: dict[str, int], may_be_empty: bool) -> Iterator[Entry]:
    fastas = fasta_files(folder).items()
    if not fastas and (any(folder.glob("[!.]*")) or not may_be_empty):
        raise AmberError(f"{folder}: holds no .fa, .fna or .fasta file")
    ours: list[list[Entry]] = []
    others: list[list[Entry]] = []
    for file, name in (each for each in fastas if not NO_BIN.fullmatch(each[1])):
        found = Contigs.from_fasta(file)
        entries = [
            Entry(contig, name, int(n), str(file))
            for contig, n in zip(found.names, found.lengths, strict=True)
        ]
        # Assemblers reuse names, and some corrections change lengths: a stranger's contigs differ widely.
        theirs = np.array([lengths.get(contig, np.inf) for contig in found.names])
        alike = np.abs(theirs - found.lengths) < 0.01 * found.lengths + 2
        alike |= [_is_piece(contig, lengths) for contig in found.names]
        (ours if 2 * alike.sum() >= len(entries) else others).append(entries)
    if ours and others:
        log.warning("%s: %d bins are of other assemblies, such as %s", folder, len(others), others[0][0].bin)
    return (entry for entries in ours or others for entry in entries)


def _from_run(path: Path) -> Iterator[Entry]:
    for header, length, label in zip(*read_abin(path), strict=True):
        yield Entry(first_word(header), f"bin_{label + 1}" if label >= 0 else "", int(length), str(path))


def _from_table(path: Path, text: str, lengths: dict[str, int]) -> list[Entry]:
    sheet = Sheet.whole(path, text, lambda rows: _contig_column(rows, lengths), DIALECTS)
    if not (sheet and (found := _contig_column(list(sheet.rows.values())[:LINES_TO_JUDGE], lengths))):
        raise AmberError(f"{path}: no line has one of the contigs and its bin")
    rows, column = sheet.rows, -found[-1]

    def cell(row: list[str], at: int) -> str:
        return row[at] if at < len(row) else ""

    for line, row in rows.items():
        if (name := first_word(cell(row, column))) not in lengths and _is_piece(name, lengths):
            raise AmberError(f"{path}, line {line}: {name} is a piece of a contig; merge the pieces first")
    known = {line: row for line, row in rows.items() if first_word(cell(row, column)) in lengths}
    first = min(known)
    above = {line: row for line, row in rows.items() if line < first}
    headers = [line for line, row in above.items() if CONTIG_HEADING.fullmatch(_title(cell(row, column)))]
    titles = [_title(each) for each in rows[headers[-1]]] if headers else []
    bins = _bin_column(path, titles, list(known.values()), column, lengths)
    # Above the first contig there may be a title or a header, but no row that is like the contigs' own.
    shapes = {(at, _shape(cell(row, at))) for row in known.values() for at in (column, bins)}
    strays = (
        line
        for line, row in above.items()
        if cell(row, bins) and {(at, _shape(cell(row, at))) for at in (column, bins)} & shapes
    )
    start = headers[-1] + 1 if headers else min(strays, default=first)
    entries = [
        Entry(first_word(cell(row, column)), cell(row, bins), None, f"{path}, line {line}")
        for line, row in rows.items()
        if line >= start and (line in known or not row[0].startswith("#"))
    ]
    if not any(entry.bin for entry in entries):
        raise AmberError(f"{path}: no line has one of the contigs and its bin")
    if sheet.delimiter == "\t" and _has_metabat_leftovers(path, titles, entries, lengths):
        log.info("%s: cluster 0 holds the contigs that MetaBAT did not bin", path)
        return [entry for entry in entries if entry.bin != "0"]
    return entries


def _title(cell: str) -> str:
    return heading(cell.lstrip("@"))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _contig_column(rows: list[list[str]], lengths: dict[str, int]) -> tuple[int, int, int] | None:
    """For the column that names the most contigs: how many, how many pieces of them, and minus its number."""

    def named(column: int) -> tuple[int, int, int]:
        names = {first_word(row[column]) for row in rows if len(row) > max(1, column)}
        return len(names & lengths.keys()), sum(_is_piece(name, lengths) for name in names), -column

    return best if any((best := max(map(named, range(3))))[:2]) else None


def _bin_column(
    path: Path, titles: list[str], rows: list[list[str]], contigs: int, lengths: dict[str, int]
) -> int:
    """The one that the header names, or else the only one besides the contigs and their lengths."""
    candidates = [at for at, title in enumerate(titles) if BIN_HEADING.fullmatch(title)]
    if not candidates:
        cells = ((at, cell, row) for row in rows for at, cell in enumerate(row) if cell and at != contigs)
        candidates = sorted({at for at, cell, row in cells if cell != str(lengths[first_word(row[contigs])])})
    if len(candidates) > 1:
        numbers = " and ".join(str(at + 1) for at in candidates)
        raise AmberError(
            f"{path}: columns {numbers} could each be the bin; head one `bin`, and the contigs `contig`"
        )
    return candidates[0] if candidates else contigs + 1


def _has_metabat_leftovers(
    path: Path, titles: list[str], entries: list[Entry], lengths: dict[str, int]
) -> bool:
    """Its --saveCls lists every contig, with 0 for no bin. Other binners' 0 is a bin like any other."""
    if titles:
        return titles == ["contigname", "clusterid"]
    bins = {entry.bin for entry in entries}
    if (
        "0" not in bins
        or not all(map(str.isdecimal, bins))
        or {entry.contig for entry in entries} != lengths.keys()
    ):
        return False
    with_short = {entry.bin for entry in entries if lengths[entry.contig] < METABAT_SHORTEST}
    if not with_short and len(bins) > 1:
        raise AmberError(
            f"{path}: cluster 0 may be a bin or MetaBAT's leftovers; add the header "
            "`contig, bin` if it is a bin, or else delete its rows"
        )
    return with_short == {"0"} and len(bins) > 1
