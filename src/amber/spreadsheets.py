"""Tables as people save them: any separator, quotes, a title above the header, decimal commas."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from amber.arrays import Floats
from amber.errors import AmberError
from amber.files import check_file
from amber.progress import log

LINES_ABOVE_HEADER = 50
THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.\s]\d{3})+")
# A line, or several if a quoted cell spans them. A stray quote cannot swallow the lines below.
ROW = re.compile(r'(?:[^"\n]++|(?<![^\t;,\n])"(?:[^"\t]++|"")*+"(?=[\t;,\n])|")*+\n')
CONTIG_HEADING = re.compile(r"(contig|scaffold|sequence)[ _]?(id|name)?", re.IGNORECASE)
NOT_A_FORMULA = re.compile("^'(?='*=)")  # the mark before a name that starts with =
COMMENT = re.compile(r"#([#\s].*|)|```.*")
YES, NO = {"true", "yes", "y", "1"}, {"false", "no", "n", "0"}
NO_VALUE = {"", "na", "n/a", "-"}
csv.field_size_limit(2**31 - 1)


def read_text(path: Path) -> str:
    check_file(path, readable=("gzip",) if path.suffix == ".gz" else ())
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as handle:
            return handle.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise AmberError(f"{path}: truncated, or not gzip") from error
    except UnicodeDecodeError as error:
        raise AmberError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def split_rows(text: str, delimiter: str, quoted: bool = True) -> Iterator[list[str]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    for row in ROW.finditer(text + "\n"):
        line = row[0][:-1].replace("\n", " ")
        reader = csv.reader([line], delimiter=delimiter, quoting=quoting, skipinitialspace=True)
        yield [
            NOT_A_FORMULA.sub("", cell.strip()) if "'" in cell else cell.strip() for cell in next(reader, [])
        ]


def tidy(name: str) -> str:
    """One spelling of its accents, and single spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def first_word(cell: str) -> str:
    return next(iter(cell.split()), "")


def heading(cell: str) -> str:
    return "_".join(cell.lstrip("#").lower().replace("-", " ").split())


def _is_comment(row: list[str], header: list[str]) -> bool:
    """A name like #7 has no space after the #, and its line has the table's columns."""
    return not any(row[1:]) and bool(
        COMMENT.fullmatch(row[0]) or (row[0].startswith("#") and len(row) < len(header))
    )


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]  # as typed
    rows: dict[int, list[str]]  # by line number, each at least as long as the header

    @classmethod
    def find(
        cls, path: Path, text: str, is_header: Callable[[list[str]], bool], is_data: bool = False
    ) -> Self | None:
        """The rows below the first line that passes `is_header`; with `is_data`, from that line on."""
        candidates = [
            (len(row), -number, mark, row)
            for mark in "\t;,"
            for number, row in enumerate(islice(split_rows(text, mark), LINES_ABOVE_HEADER))
            if is_header(row)
        ]
        if not candidates:
            return None
        _, above, mark, header = max(candidates, key=lambda found: (found[0] > 1, found[1], found[0]))
        rows = {
            number: row + [""] * (len(header) - len(row))
            for number, row in islice(enumerate(split_rows(text, mark), 1), 1 - above - is_data, None)
            if any(row) and not _is_comment(row, header) and (is_data or row != header)
        }
        return cls(path, header, rows)

    def where(self, keep: Callable[[list[str]], bool]) -> "Sheet":
        return Sheet(self.path, self.header, {line: row for line, row in self.rows.items() if keep(row)})

    def column(self, *names: str) -> int | None:
        """The first of these headings that the sheet has."""
        headings = list(map(heading, self.header))
        for name in names:
            if headings.count(name) > 1:
                raise AmberError(f"{self.path}: two columns are named {name}")
            if name in headings:
                return headings.index(name)
        return None

    def cells(self, column: int | None) -> list[str]:
        return ["" if column is None else row[column] for row in self.rows.values()]

    def amounts(self, columns: Sequence[int], are_counts: bool = False) -> Floats:
        """Numbers from 0 up, by row and column. An empty cell is 0."""
        commas = [row[at] for row in self.rows.values() for at in columns if "," in row[at]]
        are_decimal = not all(map(THOUSANDS.fullmatch, commas))

        def amount(cell: str, line: int) -> float:
            if are_counts and THOUSANDS.fullmatch(cell):
                return float(re.sub(r"\D", "", cell))
            if ("." if are_decimal else ",") in cell and THOUSANDS.fullmatch(cell):
                raise AmberError(
                    f"{self.path}, line {line}: {cell} is ambiguous; save it without separators of thousands"
                )
            try:
                value = 0 if cell.lower() in NO_VALUE else float(cell.replace(",", ".").removesuffix("%"))
            except ValueError:
                value = np.nan
            if not 0 <= value < np.inf:
                raise AmberError(f"{self.path}, line {line}: {cell} is not a number from 0 up")
            return value

        table = [[amount(row[at], line) for at in columns] for line, row in self.rows.items()]
        return np.array(table, np.float64).reshape(len(self.rows), len(columns))


def read_records(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    flags: Sequence[str] = (),
    paths: Sequence[str] = (),
) -> dict[str, dict[str, str]]:
    """Each row's cells, by its place for messages. Empty or NA cells and false flags are left out.

    A relative path starts at the sheet's folder or, if nothing is there, at the working folder.
    """
    sheet = Sheet.find(path, read_text(path), lambda row: set(required) <= set(map(heading, row)))
    if sheet is None or not sheet.rows:
        raise AmberError(f"{path}: it needs a header that has {', '.join(required)}, and rows below it")
    columns = {name: at for name in (*required, *optional, *flags) if (at := sheet.column(name)) is not None}
    for at, name in enumerate(sheet.header):
        if name and at not in columns.values():
            log.warning("%s: the column %s is not used", path, name)
    records = {}
    for line, cells in sheet.rows.items():
        place, row = f"{path}, line {line}", {name: cells[at] for name, at in columns.items() if cells[at]}
        if any(cells[len(sheet.header) :]):
            raise AmberError(f"{place}: it has more cells than the header")
        for name in (name for name in required if name not in row):
            raise AmberError(f"{place}, column {name}: it is empty")
        for name, cell in list(row.items()):
            if cell == "NA" and name not in required:
                del row[name]
            elif name in paths:
                if not (found := next(filter(Path.exists, (path.parent / cell, Path(cell))), None)):
                    raise AmberError(f"{place}, column {name}: {cell}: no such file")
                row[name] = str(found.resolve())
            elif name not in flags:
                row[name] = tidy(cell)
            elif cell.lower() in NO:
                del row[name]
            elif cell.lower() not in YES:
                raise AmberError(f"{place}, column {name}: {cell} is neither true nor false")
        records[place] = row
    return records
