"""Taxonomic profiles: PanGIA, Kraken 2, Bracken and MetaPhlAn reports, and merged tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from amber.core.arrays import Floats
from amber.core.names import tidy
from amber.core.progress import log
from amber.core.storage import Part
from amber.errors import AmberError
from amber.formats.spreadsheets import Sheet, read_text

RANKS = {"s": "species", "g": "genus"}
PANGIA_LEVELS = {"str": "strain", "spe": "species", "gen": "genus"}
KRAKEN_RANK = re.compile(r"[URDKPCOFGS]\d*|-|")
KRAKEN_RANKS = RANKS | {"species": "species", "genus": "genus"}
LINEAGE = re.compile(r"[a-z]__")
# Bracken heads a merged table's counts with the name of each sample's file, and _num.
MERGED_SUFFIXES = [
    f"{ending}_num" for ending in (".bracken.tsv", ".bracken.txt", ".bracken", "_bracken", ".tsv", ".txt", "")
] + [""]
SUMS = {"total", "sum", "grand total"}
MOST_PERCENT = 101  # whole numbers that add up to more are counts

# A block is a rank or a measure, within which the taxa's amounts are shares of one whole.
Key = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Profile(Part):
    source: str  # profiles can be compared only if they have the same
    taxa: list[str]  # as BLOCK:NAME
    shares: Floats
    reads: int  # that it rests on; 0 if it does not say


def _profile(source: str, keys: Iterable[Key | None], amounts: Floats, reads: float | None = None) -> Profile:
    blocks: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for key, amount in zip(keys, amounts.tolist(), strict=True):
        if key and amount and key[1].lower() not in SUMS:
            blocks[key[0]][tidy(key[1].replace("_", " "))] += amount
    totals = {block: sum(taxa.values()) for block, taxa in blocks.items()}
    shares = {
        f"{block}:{name}": amount / totals[block]
        for block in sorted(blocks)
        for name, amount in sorted(blocks[block].items())
    }
    if reads is None:
        most = max(totals.values(), default=0)
        reads = most if most > MOST_PERCENT and (amounts % 1 == 0).all() else 0
    return Profile(source, list(shares), np.array(list(shares.values())), round(reads))


def _named(names: list[str]) -> tuple[str, list[Key | None]]:
    """The source and keys of lineages such as k__Bacteria|…|g__Rothia, or of plain names."""
    if not any(map(LINEAGE.match, names)):
        return "a table of taxa", [("taxon", name) for name in names]
    leaves = list(map(_leaf, names))
    ranks = RANKS if any(rank in RANKS for rank, _ in leaves) else {rank: rank for rank, _ in leaves}
    return "MetaPhlAn", [(ranks[rank], name) if name and rank in ranks else None for rank, name in leaves]


def _leaf(lineage: str) -> Key:
    """Its last rank, and its last name, which in g__Rothia;s__ is the genus's."""
    steps = [step.strip().partition("__") for step in re.split(r"[|;]", lineage)]
    return steps[-1][0], next((name for _, _, name in reversed(steps) if name), "")


def _or_taxids(sheet: Sheet, names: list[str]) -> list[str]:
    """A taxon without a name goes by its number."""
    numbers = sheet.cells(sheet.column("taxonomy_id", "taxid", "tax_id", "ncbi_tax_id"))
    found = [name or (number and f"taxid {number}") for name, number in zip(names, numbers, strict=True)]
    if found and not any(found):
        raise AmberError(f"{sheet.path}: its taxa have neither names nor numbers")
    return found


def _pangia(sheet: Sheet) -> Profile:
    """Each species' reads that were placed at three levels, normalised by reference and by identity."""
    level = sheet.required("level")
    sheet = sheet.where(lambda row: row[level].lower() == "species")
    columns = {
        (measure.upper(), rank): sheet.required(
            f"{prefix}_{measure}", f"{prefix}_{measure.replace('rni', 'ri')}"
        )
        for measure in ("rnr", "rni")
        for prefix, rank in PANGIA_LEVELS.items()
    }
    names = _or_taxids(sheet, sheet.cells(sheet.required("name")))
    keys = [(measure, f"{name} at {rank} level") for name in names for measure, rank in columns]
    reads = sheet.amounts([sheet.required("read_count")], are_counts=True).sum()
    return _profile("PanGIA", keys, sheet.amounts(list(columns.values())).ravel(), reads)


def _bracken(sheet: Sheet) -> Profile:
    level = sheet.required("taxonomy_lvl")
    sheet = sheet.where(lambda row: bool(row[level]))
    levels, names = (sheet.cells(sheet.required(name)) for name in ("taxonomy_lvl", "name"))
    names = _or_taxids(sheet, names)
    keys = [(RANKS.get(level.lower(), level), name) for level, name in zip(levels, names, strict=True)]
    reads = sheet.amounts([sheet.required("new_est_reads")], are_counts=True)[:, 0]
    return _profile("Bracken", keys, reads, reads.sum())


def _kraken_rank(row: list[str]) -> int | None:
    """Its column, which is further right in a report with minimizer counts."""
    return next((at for at in (5, 3) if len(row) > at + 1 and _is_kraken_row(row, at)), None)


def _is_kraken_row(row: list[str], rank: int) -> bool:
    counted = all(re.fullmatch(r"[\d.,\s]+%?", cell) for cell in (*row[:rank], row[rank + 1]))
    return counted and bool(KRAKEN_RANK.fullmatch(row[rank]))


def _kraken(sheet: Sheet, source: str, rank: int, taxid: int, name: int) -> Profile:
    """By the reads of each species and genus or, without such ranks, by those placed on each taxon itself."""
    classified = sheet.where(lambda row: row[taxid] not in ("0", ""))
    ranked = classified.where(lambda row: row[rank].lower() in KRAKEN_RANKS)
    used = ranked if ranked.rows else classified
    blocks = [KRAKEN_RANKS.get(cell.lower(), "taxon") for cell in used.cells(rank)]
    names = [row[name] if len(row) > name else "" for row in used.rows.values()]
    source += " without ranks" * (not ranked.rows) + " without names" * (not any(names))
    keys = [
        (block, name or f"taxid {number}")
        for block, name, number in zip(blocks, names, used.cells(taxid), strict=True)
    ]
    counts = used.amounts([1 if ranked.rows else 2], are_counts=True)[:, 0]
    return _profile(source, keys, counts, counts[np.array(blocks, str) != "genus"].sum())


def _metaphlan(sheet: Sheet, clades: int, amounts: int) -> Profile:
    sheet = sheet.where(lambda row: bool(LINEAGE.match(row[clades])))
    return _profile("MetaPhlAn", _named(sheet.cells(clades))[1], sheet.amounts([amounts])[:, 0])


def read_profile(path: Path) -> Profile:
    text = read_text(path)
    headed = partial(Sheet.headed, path, text)
    if sheet := headed("level", "taxid"):
        return _pangia(sheet)
    if sheet := headed("taxonomy_lvl"):
        return _bracken(sheet)
    if sheet := headed("taxreads", "taxid", "rank"):
        return _kraken(sheet, "KrakenUniq", *(sheet.required(name) for name in ("rank", "taxid", "taxname")))
    if sheet := headed("clade_name", "relative_abundance"):
        return _metaphlan(sheet, sheet.required("clade_name"), sheet.required("relative_abundance"))
    if sheet := Sheet.find(path, text, lambda row: _kraken_rank(row) is not None, is_data=True):
        rank = _kraken_rank(sheet.header) or 0
        return _kraken(sheet, "Kraken", rank, rank + 1, rank + 2)

    def is_clade(row: list[str]) -> bool:
        return sum(map(bool, row)) == 2 and bool(LINEAGE.match(row[0]) or row[0].lower() == "unclassified")

    if sheet := Sheet.find(path, text, is_clade, is_data=True):
        return _metaphlan(sheet, 0, 1)
    raise AmberError(f"{path}: not one sample's PanGIA, Kraken 2, KrakenUniq, Bracken or MetaPhlAn report")


@contextmanager
def noting(faults: dict[str, str] | None, sample: str) -> Iterator[None]:
    """If `faults` is given, a profile that cannot be read is noted there, and costs only its own sample."""
    try:
        yield
    except AmberError as error:
        if faults is None:
            raise
        log.warning("%s", error)
        faults[sample] = str(error)


def read_merged(
    path: Path, samples: Sequence[str], faults: dict[str, str] | None = None
) -> dict[str, Profile]:
    """The profiles of those samples that a table has a column for."""
    wanted = {f"{name}{suffix}": name for suffix in MERGED_SUFFIXES for name in samples}
    sheet = Sheet.find(
        path, read_text(path), lambda row: len(row) > 1 and any(tidy(cell) in wanted for cell in row)
    )
    if sheet is None:
        raise AmberError(f"{path}: no column is named for a sample of the sheet, such as {samples[0]}")
    widths = {len(row) - len(sheet.header) for row in sheet.rows.values() if any(row[len(sheet.header) :])}
    if widths == {1} and all(len(row) > len(sheet.header) for row in sheet.rows.values()):
        # R writes no heading above its row names.
        sheet = Sheet(path, ["", *sheet.header], sheet.rows)
    elif widths:
        raise AmberError(f"{path}: its rows have more cells than its header")
    taxa = sheet.column("clade_name", "id", "name", "taxon") or 0
    if not sheet.rows or tidy(sheet.header[taxa]) in wanted:
        raise AmberError(f"{path}: its first column must name the taxa, one a row")
    sheet = sheet.where(lambda row: not row[taxa].startswith("#"))
    columns: dict[str, int] = {}
    for column, cell in enumerate(map(tidy, sheet.header)):
        if cell in wanted and columns.setdefault(wanted[cell], column) != column:
            raise AmberError(f"{path}: two columns are named {cell}")
    source, keys = _named(_or_taxids(sheet, sheet.cells(taxa)))
    try:
        amounts = sheet.amounts(list(columns.values()))
    except AmberError:
        for name, column in columns.items():
            with noting(faults, name):
                sheet.amounts([column])
        columns = {name: column for name, column in columns.items() if name not in (faults or ())}
        amounts = sheet.amounts(list(columns.values()))
    return {name: _profile(source, keys, values) for name, values in zip(columns, amounts.T, strict=True)}
