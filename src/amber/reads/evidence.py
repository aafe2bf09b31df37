"""All that binning needs from one library, in memory that does not depend on its number of reads."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from amber.arrays import Bools, Floats, Ints, Numbers, offsets_of, ratio
from amber.contigs import Contigs
from amber.parallel import gather
from amber.reads import layout as at
from amber.reads.alignments import Alignments
from amber.reads.mates import counted, split_pairs
from amber.reads.tally import Counts, Reference, count_single_read_lengths, tally
from amber.settings import Settings
from amber.storage import Stage

SHORTEST_RUN = 35  # cycles


def first_cells(lengths: Ints, width: int) -> Ints:
    """Each contig's first row in a table with one row per `width` bases."""
    return offsets_of((lengths + width - 1) // width)


@dataclass(frozen=True, eq=False)
class ReadEvidence(Stage):
    """Counts from one alignment file. `layout` names their axes."""

    name: str
    lengths: Ints  # of the contigs
    cycles: list[int]  # read lengths at which sequencing stopped short of the molecule's end
    pairings: Ints  # contig, end, position, pairing
    classes: Ints  # contig, length class, count
    totals: Ints  # contig, sum
    windows: Ints  # window, count
    probes: Ints  # depth at each probe
    # Rows of two contigs, and the number of reads near an end of one whose mate is on the other.
    mates: Ints = field(default_factory=lambda: np.empty((0, 3), np.int64))

    @classmethod
    def from_file(cls, path: Path, contigs: Contigs, settings: Settings, threads: int = 1) -> Self:
        return cls.from_alignments(Alignments.open(path, contigs), settings, threads)

    @classmethod
    def from_alignments(cls, alignments: Alignments, settings: Settings, threads: int = 1) -> Self:
        counts, mates, assumed, found = _count(alignments, None, settings.min_mapq, threads)
        if (assumed != found).any():
            counts, *_ = _count(alignments, found, settings.min_mapq, threads)
        narrowed = Counts(*(table.astype(np.min_scalar_type(table.max(initial=0))) for table in counts))
        contigs, cycles = alignments.contigs, np.flatnonzero(found).tolist()
        return cls(contigs.digest, alignments.path.name, contigs.lengths, cycles, *narrowed, mates)

    @cached_property
    def depth(self) -> Floats:
        return self.totals[:, at.BASES] / self.lengths

    @cached_property
    def depth_variance(self) -> Floats:
        first = first_cells(self.lengths, at.PROBE)
        count = np.diff(first)
        total = np.add.reduceat(self.probes, first[:-1], dtype=np.float64)
        squares = np.add.reduceat(np.square(self.probes, dtype=np.float64), first[:-1])
        return ratio(squares - total**2 / count, count - 1, empty=0).clip(0)

    @cached_property
    def molecules(self) -> Floats:
        return self.classes[:, :, at.HALVES].sum(axis=1) / 2


def fragment_lengths(classes: Numbers, totals: Numbers) -> tuple[Floats, Floats]:
    """Their mean and standard deviation in each row."""
    halves = classes[:, : at.UNSIZED, at.HALVES].sum(axis=1)
    mean = ratio(totals[:, at.LENGTH_SUM], halves)
    return mean, np.sqrt((ratio(totals[:, at.LENGTH_SQUARES], halves) - mean**2).clip(0))


def _cut_off_lengths(histogram: Ints) -> Bools:
    """Spikes among the lengths of single reads: molecules have none, but a run's cycle count makes one."""
    neighbours = np.convolve(histogram, np.array([1, 1, 1, 0, 1, 1, 1]) / 6, "same")
    spikes = (histogram > 5 * neighbours + 20) & (histogram > 0.01 * histogram.sum())
    spikes[:SHORTEST_RUN] = False
    return spikes


def _count(
    alignments: Alignments, cut_off: Bools | None, min_mapq: int, threads: int
) -> tuple[Counts, Ints, Bools, Bools]:
    """The counts, the mates, the cut-off lengths that they assume, and those that the whole file shows.

    Unless they are given, the first batch stands for the file.
    """
    contigs = alignments.contigs
    first_window, first_probe = (first_cells(contigs.lengths, width) for width in (at.WINDOW, at.PROBE))
    reference = Reference(
        contigs.text,
        contigs.starts,
        contigs.lengths,
        alignments.contig_of_reference,
        first_window,
        first_probe,
    )
    counts = Counts(
        np.zeros((len(contigs), 2, at.POSITIONS, at.PAIRINGS), np.uint32),
        np.zeros((len(contigs), at.UNSIZED + 1, at.CLASS_COUNTS), np.uint32),
        np.zeros((len(contigs), 3), np.int64),
        np.zeros((first_window[-1], 4), np.uint32),
        np.zeros(first_probe[-1], np.uint32),
    )
    histogram = np.zeros(at.LONGEST_FRAGMENT + 1, np.int64)
    mates: list[Ints] = [np.empty((0, 3), np.int64)]
    for data, records in alignments.batches(threads):
        if not len(records):
            continue
        count_single_read_lengths(data, records, histogram)
        if cut_off is None:
            cut_off = _cut_off_lengths(histogram)
        count_stripe = partial(tally, data, records, reference, counts, cut_off, min_mapq, stripes=threads)
        gather(count_stripe, range(threads), threads)
        pairs = split_pairs(data, records, alignments.contig_of_reference, contigs.lengths)
        if len(pairs):
            mates.append(counted(np.column_stack([pairs, np.ones(len(pairs), np.int64)])))
    found = _cut_off_lengths(histogram)
    return counts, counted(np.concatenate(mates)), found if cut_off is None else cut_off, found
