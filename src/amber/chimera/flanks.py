"""Sums over the stretches on either side of a point, and how much two such stretches differ."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Floats, Ints, ratio
from amber.features.composition import tetramer_frequencies
from amber.reads import layout
from amber.reads.evidence import ReadEvidence, first_cells
from amber.sequence.contigs import Contigs
from amber.sequence.kmers import gc_shares

SHORTEST_FLANK, LONGEST_FLANK = 6, 32  # windows
EVIDENCE = "composition", "depth", "library_shares", "damage", "fragment_length"
_TETRAMER_GC = gc_shares(4).astype(np.float32)


class Flanks(NamedTuple):
    windows: Floats
    tetramers: Floats  # frequencies
    reads: Floats  # library, window count

    def take(self, rows: Ints) -> "Flanks":
        return Flanks(*(table[rows] for table in self))


class Points(NamedTuple):
    """The places between two windows at which a join is looked for."""

    contig: Ints
    window: Ints  # the first one after it
    left: Flanks
    right: Flanks


def points_of(contigs: Contigs, libraries: list[ReadEvidence], rows: Ints) -> Points:
    counts = contigs.lengths[rows] // layout.WINDOW
    owner = np.repeat(np.arange(len(rows)), counts)
    window = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    sites = contigs.starts[rows][owner] + layout.WINDOW * window
    tetramers = tetramer_frequencies(contigs.text, sites, np.full(len(sites), layout.WINDOW))
    cells = first_cells(contigs.lengths, layout.WINDOW)[rows][owner] + window
    reads = np.stack([library.windows[cells] for library in libraries], axis=1)
    running = [
        np.cumsum(np.insert(table, 0, 0, axis=0), axis=0, dtype=np.float64) for table in (tetramers, reads)
    ]

    behind, ahead = window, counts[owner] - window
    point = np.flatnonzero(np.minimum(behind, ahead) >= SHORTEST_FLANK)

    def flanks(start: Ints, stop: Ints) -> Flanks:
        composition, counted = ((table[stop] - table[start]).astype(np.float32) for table in running)
        size = (stop - start).astype(np.float32)
        return Flanks(size, composition.clip(0) / size[:, None], counted)

    left = flanks(point - behind[point].clip(max=LONGEST_FLANK), point)
    return Points(
        rows[owner[point]], window[point], left, flanks(point, point + ahead[point].clip(max=LONGEST_FLANK))
    )


class Contrast(NamedTuple):
    """By pair of flanks and kind of EVIDENCE."""

    jump: Floats
    sampling: Floats  # the variance that chance alone gives the jump
    gc_jump: Floats
    windows: Floats  # the harmonic mean of the flanks'


def contrast(left: Flanks, right: Flanks) -> Contrast:
    sides = np.stack([left.reads, right.reads])
    molecules, log_length = (
        sides[..., layout.WINDOW_HALF_FRAGMENTS] / 2,
        sides[..., layout.WINDOW_LOG_LENGTH] / 2 / layout.LOG_SCALE,
    )
    ends, hits = sides[..., layout.WINDOW_ENDS], sides[..., layout.WINDOW_DAMAGED_ENDS]
    total, windows = molecules.sum(axis=2) + 1, np.stack([left.windows, right.windows])
    inverse_windows, inverse_total = (1 / windows).sum(axis=0), (1 / total).sum(axis=0)

    def pooled(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
        """The libraries' jumps, each weighted by its precision."""
        weight = ratio(counts[0] * counts[1], counts[0] + counts[1], empty=0)
        precision = weight.sum(axis=1) + 1
        return (weight * (values[0] - values[1])).sum(axis=1) / precision, 1 / precision

    def distance(first: Floats, second: Floats) -> Floats:
        return np.linalg.norm(np.sqrt(first) - np.sqrt(second), axis=1)

    shares = molecules / total[..., None]
    jumps, sampling = zip(
        (distance(left.tetramers, right.tetramers), inverse_windows),
        (np.log(total[0] / windows[0]) - np.log(total[1] / windows[1]), inverse_total),
        (distance(*shares) * (shares.shape[2] > 1), inverse_total),
        pooled(np.sqrt(ratio(hits + 3 / 8, ends + 1)), ends),
        pooled(ratio(log_length, molecules, empty=0), molecules),
        strict=True,
    )
    gc_jump = (left.tetramers - right.tetramers) @ _TETRAMER_GC
    return Contrast(np.column_stack(jumps), np.column_stack(sampling), gc_jump, 2 / inverse_windows)
