"""All that binning needs from one library, in memory that does not depend on its number of reads."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.ndimage import median_filter

from amber.arrays import Bytes, Floats, Ints, Numbers, offsets_of, ratio
from amber.contigs import Contigs
from amber.parallel import gather
from amber.reads import layout as at
from amber.reads.alignments import Alignments
from amber.reads.mates import counted, split_pairs
from amber.reads.molecules import open_ended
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
    number_in_file: int = 0  # among the libraries that share it

    @classmethod
    def from_file(cls, path: Path, contigs: Contigs, settings: Settings, threads: int = 1) -> Self:
        return cls.from_alignments(Alignments.open(path, contigs), settings, threads)

    @classmethod
    def from_alignments(cls, alignments: Alignments, settings: Settings, threads: int = 1) -> Self:
        counts, mates, assumed, cycles = _count(alignments, None, settings.min_mapq, threads)
        if assumed != cycles:
            counts, *_ = _count(alignments, cycles, settings.min_mapq, threads)
        contigs = alignments.contigs
        counts.totals[:, at.DISTINCT] = _distinct_reads(counts.places, contigs.lengths)
        tables = counts._asdict()
        del tables["places"]
        narrowed = {
            name: table.astype(np.min_scalar_type(table.max(initial=0))) for name, table in tables.items()
        }
        about = contigs.digest, alignments.name, contigs.lengths, cycles
        return cls(*about, **narrowed, mates=mates, number_in_file=alignments.number_in_file)

    @classmethod
    def migrated(cls, values: dict[str, Any], version: int) -> dict[str, Any]:
        """Format 1 lacks some counts. Each gets its most cautious guess, and RECORDS stays 0 to show that."""
        if version > 1:
            return values
        pairings, classes, totals = (values[name] for name in ("pairings", "classes", "totals"))
        return values | {
            "pairings": np.concatenate([pairings, pairings[..., [at.OTHER] * 2]], axis=-1),
            "classes": np.concatenate([classes, classes[..., [at.ENDS, at.HITS]] / np.float32(2)], axis=-1),
            "totals": np.pad(totals, ((0, 0), (0, at.TOTALS - totals.shape[1]))),
        }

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


@dataclass(frozen=True, eq=False)
class MergedLibraries(Stage):
    """The libraries of a file that holds several."""

    libraries: list[ReadEvidence]


def _distinct_reads(places: Bytes, lengths: Ints) -> Floats:
    """By contig, from the bits that its reads have set (linear counting)."""
    by_bits_set = -at.WINDOW_BITS * np.log1p(
        -np.arange(at.WINDOW_BITS + 1).clip(max=at.WINDOW_BITS - 0.5) / at.WINDOW_BITS
    )
    bits = np.bitwise_count(places.view(np.uint64)).sum(axis=1, dtype=np.uint16)
    return np.add.reduceat(by_bits_set[bits], first_cells(lengths, at.WINDOW)[:-1]).round()


def cycle_counts(histogram: Ints) -> list[int]:
    """Spikes among the lengths of single reads: molecules have none, but a run's cycle count makes one."""
    # The median, since a trimmer spreads some of a spike over the lengths below it.
    usual = median_filter(histogram, 11, mode="nearest")
    spikes = (histogram > 5 * usual + 20) & (histogram > 0.01 * histogram.sum())
    spikes[:SHORTEST_RUN] = False
    spikes[:-1] &= ~spikes[1:]
    return np.flatnonzero(spikes).tolist()


def _count(
    alignments: Alignments, cycles: list[int] | None, min_mapq: int, threads: int
) -> tuple[Counts, Ints, list[int], list[int]]:
    """The counts, the mates, the cycle counts that they assume, and those that the whole file shows.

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
        np.zeros((len(contigs), at.TOTALS), np.int64),
        np.zeros((first_window[-1], 4), np.uint32),
        np.zeros(first_probe[-1], np.uint32),
        np.zeros((first_window[-1], at.WINDOW_BITS // 8), np.uint8),
    )
    histogram = np.zeros(at.LONGEST_FRAGMENT + 1, np.int64)
    mates: list[Ints] = [np.empty((0, 3), np.int64)]
    for data, records in alignments.batches(threads):
        if not len(records):
            continue
        count_single_read_lengths(data, records, histogram)
        cycles = cycle_counts(histogram) if cycles is None else cycles
        cut_off = open_ended(cycles)
        count_stripe = partial(tally, data, records, reference, counts, cut_off, min_mapq, stripes=threads)
        gather(count_stripe, range(threads), threads)
        pairs = split_pairs(data, records, alignments.contig_of_reference, contigs.lengths)
        if len(pairs):
            mates.append(counted(np.column_stack([pairs, np.ones(len(pairs), np.int64)])))
    found = cycle_counts(histogram)
    return counts, counted(np.concatenate(mates)), found if cycles is None else cycles, found
