"""Tables as people save them: any separator, quotes, a title above the header, decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from amber.core.arrays import Floats
from amber.core.files import unpacked
from amber.core.names import tidy
from amber.core.progress import log
from amber.errors import AmberError

LINES_ABOVE_HEADER, LINES_TO_JUDGE = 50, 200
# Separators, each with whether quotes are special.
USUAL_DIALECTS = ("\t", True), (";", True), (",", True)
THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.\s]\d{3})+")
# A line, or several if a quoted cell spans them. A stray quote cannot swallow the lines below.
ROW = re.compile(r'(?:[^"\n]++|(?<![^\t;,\n])"(?:[^"\t]++|"")*+"(?=[\t;,\n])|")*+\n')
CONTIG_HEADING = re.compile(r"(contig|scaffold|sequence)[ _]?(id|name)?", re.IGNORECASE)
NOT_A_FORMULA = re.compile("^'('*=)")  # the mark before a name that starts with =
COMMENT = re.compile(r"#([#\s].*|)|```.*")
YES, NO = {"true", "yes", "y", "1"}, {"false", "no", "n", "0"}
NO_VALUE = {"", "na", "n/a", "-"}
csv.field_size_limit(2**31 - 1)


def read_text(path: Path) -> str:
    try:
        with unpacked(path) as handle:
            return io.TextIOWrapper(handle, "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise AmberError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def split_rows(text: str, delimiter: str, quoted: bool = True) -> Iterator[list[str]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    lines = (row[0][:-1].replace("\n", " ") for row in ROW.finditer(text + "\n"))
    for line in lines:
        cells = next(csv.reader([line], delimiter=delimiter, quoting=quoting, skipinitialspace=True), [])
        yield [NOT_A_FORMULA.sub(r"\1", cell.strip()) if "'" in cell else cell.strip() for cell in cells]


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
    delimiter: str = "\t"

    @classmethod
    def whole(
        cls,
        path: Path,
        text: str,
        fit: Callable[[list[list[str]]], Any],
        dialects: Sequence[tuple[str, bool]] = USUAL_DIALECTS,
    ) -> Self | None:
        """Every line that has a cell, in the dialect whose first lines have the best `fit`."""
        fits = {each: fit(list(islice(split_rows(text, *each), LINES_TO_JUDGE))) for each in dialects}
        if not (fitting := [each for each in dialects if fits[each]]):
            return None
        delimiter, quoted = max(fitting, key=fits.__getitem__)
        rows = {line: row for line, row in enumerate(split_rows(text, delimiter, quoted), 1) if any(row)}
        return cls(path, [], rows, delimiter)

    @classmethod
    def find(
        cls, path: Path, text: str, is_header: Callable[[list[str]], bool], is_data: bool = False
    ) -> Self | None:
        """The rows below the first line that passes `is_header`; with `is_data`, from that line on."""

        def rank(line: int, row: list[str]) -> tuple[bool, int, int]:
            return len(row) > 1, -line, len(row)

        def best_header(rows: Iterable[tuple[int, list[str]]]) -> tuple[bool, int, int] | None:
            above = islice(rows, LINES_ABOVE_HEADER)
            return max((rank(*each) for each in above if any(each[1]) and is_header(each[1])), default=None)

        sheet = cls.whole(path, text, lambda rows: best_header(enumerate(rows, 1)))
        if not (sheet and (best := best_header(sheet.rows.items()))):
            return None
        header = sheet.rows[top := -best[1]]
        rows = {
            line: row + [""] * (len(header) - len(row))
            for line, row in sheet.rows.items()
            if line > top - is_data and not _is_comment(row, header) and (is_data or row != header)
        }
        return replace(sheet, header=header, rows=rows)

    @classmethod
    def headed(cls, path: Path, text: str, *headings: str) -> Self | None:
        """The rows below the first line that has all these headings."""
        return cls.find(path, text, lambda row: set(headings) <= set(map(heading, row)))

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

    def required(self, *names: str) -> int:
        if (column := self.column(*names)) is None:
            raise AmberError(f"{self.path}: it has no column {names[0]}")
        return column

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
    sheet = Sheet.headed(path, read_text(path), *required)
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
        if empty := [name for name in required if name not in row]:
            raise AmberError(f"{place}, column {empty[0]}: it is empty")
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
