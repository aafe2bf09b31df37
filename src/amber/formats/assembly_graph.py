"""Links between contigs from an assembler's graph, in GFA 1 or FASTG.

Assemblers name segments and contigs differently, so the two are matched by the bases at their ends.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from amber.core.arrays import Ints
from amber.errors import AmberError
from amber.formats.spreadsheets import read_text
from amber.sequence.contigs import Contigs
from amber.sequence.overlaps import MAX_PARTNERS, distinct_pairs

END = 50  # bases by which a contig's end is recognised
MAX_STEPS = 4  # along the graph, through segments that start no contig
COMPLEMENT = str.maketrans("ACGT", "TGCA")

# A segment as it is read in one direction: its name, and whether that is against its written strand.
Strand = tuple[str, bool]


def _reverse_complement(bases: str) -> str:
    return bases.translate(COMPLEMENT)[::-1]


def _gfa(text: str) -> Iterator[tuple[Strand, str, list[Strand]]]:
    for line in text.splitlines():
        kind, *fields = line.split("\t")
        if kind == "S" and len(fields) >= 2:
            yield (fields[0], False), fields[1], []
        elif kind == "L" and len(fields) >= 4:
            yield (fields[0], fields[1] == "-"), "", [(fields[2], fields[3] == "-")]


def _fastg(text: str) -> Iterator[tuple[Strand, str, list[Strand]]]:
    for header, bases in re.findall(r"^>(.*?);?\n([^>]*)", text, re.MULTILINE):
        own, *following = ((name.rstrip("'"), name.endswith("'")) for name in re.split("[:,]", header))
        yield own, "".join(bases.split()), following


def read_assembly_graph(path: Path, contigs: Contigs) -> Ints:
    """Pairs of contigs that follow each other in the graph."""
    text = read_text(path)
    following: dict[Strand, set[Strand]] = defaultdict(set)
    ending: dict[str, list[Strand]] = defaultdict(list)
    for (name, reverse), bases, after in (_fastg if text.startswith(">") else _gfa)(text):
        if len(bases) >= END and not reverse:
            ending[bases[-END:].upper()].append((name, False))
            ending[_reverse_complement(bases[:END].upper())].append((name, True))
        for other in after:
            following[name, reverse].add(other)
            following[other[0], not other[1]].add((name, not reverse))
    if not following:
        raise AmberError(f"{path}: not an assembly graph: it has no link in GFA or FASTG")

    leaving: list[tuple[int, Strand]] = []
    for contig in range(len(contigs)):
        bases = contigs.sequence(contig).decode().upper()
        for end in (bases[-END:], _reverse_complement(bases[:END])):
            leaving += [(contig, strand) for strand in ending.get(end, ())]
    if 5 * len({contig for contig, _ in leaving}) < len(contigs):
        raise AmberError(
            f"{path}: the graph of another assembly: most contigs end where none of its segments do"
        )
    return distinct_pairs(np.array(list(_joined(leaving, following)), np.int64).reshape(-1, 2))


def _joined(
    leaving: list[tuple[int, Strand]], following: dict[Strand, set[Strand]]
) -> Iterator[tuple[int, int]]:
    entering = defaultdict(list)
    for contig, (name, reverse) in leaving:
        entering[name, not reverse].append(contig)
    for contig, strand in leaving:
        reached, front = set(), {strand}
        for _ in range(MAX_STEPS):
            front = {after for each in front for after in following.get(each, ())}
            reached |= {other for each in front for other in entering.get(each, ())}
            front = {each for each in front if each not in entering}
            if len(front) > MAX_PARTNERS:
                break
        if len(reached) <= MAX_PARTNERS:
            yield from ((contig, other) for other in reached)
