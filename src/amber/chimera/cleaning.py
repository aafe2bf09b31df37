"""Contigs without their joins."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amber.core.arrays import Ints
from amber.sequence.contigs import Contigs

ACTIONS = "split", "remove", "keep"


class Piece(NamedTuple):
    header: str
    source: int  # its contig
    start: int
    length: int
    is_longest: bool  # of that contig's pieces


def cleaned(contigs: Contigs, cuts: dict[str, list[int]], action: str) -> tuple[Contigs, Ints, Ints]:
    """The contigs after the action, which contig each comes from, and whether it is its longest piece."""
    taken, pieces = set(contigs.names), []
    for number, (name, length) in enumerate(zip(contigs.names, contigs.lengths.tolist(), strict=True)):
        if name not in cuts or action == "keep":
            pieces.append(Piece(contigs.headers[number], number, 0, length, True))
        elif action == "split":
            spans = [range(*ends) for ends in pairwise([0, *cuts[name], length])]
            for span in spans:
                header = f"{name}_{span.start + 1}-{span.stop}"
                while header in taken:
                    header += "_"
                taken.add(header)
                pieces.append(Piece(header, number, span.start, len(span), span == max(spans, key=len)))
    source, start, lengths, is_longest = np.array([each[1:] for each in pieces], np.int64).reshape(-1, 4).T
    headers = [each.header for each in pieces]
    return Contigs(headers, contigs.text, contigs.starts[source] + start, lengths), source, is_longest
