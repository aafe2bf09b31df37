"""All that binning needs from one library, in memory that does not depend on its number of reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np
from scipy.ndimage import median_filter

from amber.core.arrays import Bools, Bytes, Floats, Ints, Numbers, offsets_of, ratio
from amber.core.files import StrPath
from amber.core.packed import PackedRows
from amber.core.parallel import each_locked, gather, stream
from amber.core.storage import Stage
from amber.reads import layout
from amber.reads.alignments import Alignments
from amber.reads.mates import counted, split_pairs
from amber.reads.molecules import open_ended
from amber.reads.tally import ContigTables, Counts, count_single_read_lengths, tally
from amber.sequence.contigs import Contigs
from amber.settings import Settings

SHORTEST_RUN = 35  # cycles
MAX_STRIPES = 31
TABLES = "substitution_counts", "classes", "totals", "windows", "probes"


def first_cells(lengths: Ints, width: int) -> Ints:
    """Each contig's first row in a table with one row per `width` bases."""
    return offsets_of((lengths + width - 1) // width)


@dataclass(frozen=True, eq=False)
class ReadEvidence(Stage):
    """Counts from one alignment file. `layout` names their axes."""

    name: str
    lengths: Ints  # of the contigs
    cycles: list[int]  # read lengths at which sequencing stopped short of the molecule's end
    substitution_counts: PackedRows  # contig, end, position, pairing
    classes: PackedRows  # contig, length class, count
    totals: PackedRows  # contig, sum
    windows: PackedRows  # window, count
    probes: PackedRows  # depth at each probe
    # Rows of two contigs, and the number of reads near an end of one whose mate is on the other.
    mates: Ints = field(default_factory=lambda: np.empty((0, 3), np.int64))
    number_in_file: int = 0  # among the libraries that share it

    @classmethod
    def from_file(cls, path: StrPath, contigs: Contigs, settings: Settings, threads: int = 1) -> Self:
        """Count depth, damage and fragment lengths in one pass.

        Args:
            path: A BAM, CRAM or SAM file, in any order. All its read groups count as one library.
            contigs: Those that may be binned.

        Returns:
            Tables that have a row per contig, window or probe.
        """
        return cls.from_alignments(Alignments.open(Path(path), contigs), settings, threads)

    @classmethod
    def from_alignments(cls, alignments: Alignments, settings: Settings, threads: int = 1) -> Self:
        counts, mates, assumed, cycles = _count(alignments, None, settings.min_mapq, threads)
        if assumed != cycles:
            counts, *_ = _count(alignments, cycles, settings.min_mapq, threads)
        contigs = alignments.contigs
        counts.totals[:, layout.DISTINCT] = _distinct_reads(counts.places, contigs.lengths)
        covered = np.bitwise_count(counts.covered.view(np.uint64))
        counts.totals[:, layout.COVERED] = np.add.reduceat(
            covered, first_cells(contigs.lengths, 64)[:-1], dtype=int
        )
        unpacked = [getattr(counts, name) for name in TABLES]
        del counts, covered
        tables = gather(PackedRows.of, unpacked, threads)
        packed: dict[str, Any] = dict(zip(TABLES, tables, strict=True))
        about = contigs.digest, alignments.name, contigs.lengths, cycles
        return cls(*about, **packed, mates=mates, number_in_file=alignments.number_in_file)

    @classmethod
    def migrated(cls, values: dict[str, Any], version: int) -> dict[str, Any]:
        """Format 1 lacks some counts. Each gets its most cautious guess, and RECORDS stays 0 to show that."""
        if version > 1:
            return values
        substitutions, classes, totals = (values.pop(name) for name in ("pairings", "classes", "totals"))
        look_alikes = substitutions[..., [layout.OTHER] * 2]
        five_prime = classes[..., [layout.ENDS, layout.DAMAGED_ENDS]] / np.float32(2)
        values |= {
            "substitution_counts": np.concatenate([substitutions, look_alikes], axis=-1),
            "classes": np.concatenate([classes, five_prime], axis=-1),
            "totals": np.pad(totals, ((0, 0), (0, layout.TOTALS - totals.shape[1]))),
        }
        return values | {name: PackedRows.of(values[name]) for name in TABLES}

    @property
    def depth(self) -> Floats:
        return self.totals[:][:, layout.BASES] / self.lengths

    @property
    def depth_variance(self) -> Floats:
        first, probes = first_cells(self.lengths, layout.PROBE), self.probes[:]
        count = np.diff(first)
        total = np.add.reduceat(probes, first[:-1], dtype=np.float64)
        squares = np.add.reduceat(np.square(probes, dtype=np.float64), first[:-1])
        return ratio(squares - total**2 / count, count - 1, empty=0).clip(0)

    @property
    def molecules(self) -> Floats:
        return self.classes[:][:, :, layout.HALF_FRAGMENTS].sum(axis=1) / 2


@dataclass(frozen=True, eq=False)
class Pool(ReadEvidence):
    """The counts of several libraries that were prepared alike."""

    preparation: tuple[str, str] = ("auto", "auto")  # the library type and UDG treatment, as given
    members: list[int] = field(default_factory=list)  # their numbers among all libraries

    @classmethod
    def of(cls, name: str, every: list[ReadEvidence], members: Ints, library_type: str, udg: str) -> Self:
        libraries = [every[number] for number in members]
        first, mates = libraries[0], np.concatenate([each.mates for each in libraries])
        tables: dict[str, Any] = {
            table: PackedRows.sum_of([getattr(each, table) for each in libraries]) for table in TABLES
        }
        about = first.digest, name, first.lengths, list[int]()
        return cls(*about, **tables, mates=mates, preparation=(library_type, udg), members=members.tolist())


def coverage(totals: Numbers, lengths: Numbers) -> tuple[Floats, Floats]:
    """Depth and breadth in each row. Stage files of format 1 do not know the breadth."""
    bases, covered = totals[..., layout.BASES], totals[..., layout.COVERED]
    return ratio(bases, lengths), np.where((bases > 0) & (covered == 0), np.nan, ratio(covered, lengths))


def fragment_lengths(classes: Numbers, totals: Numbers) -> tuple[Floats, Floats]:
    """Their mean and standard deviation in each row."""
    halves = classes[:, : layout.UNSIZED, layout.HALF_FRAGMENTS].sum(axis=1)
    mean = ratio(totals[:, layout.LENGTH_SUM], halves)
    return mean, np.sqrt((ratio(totals[:, layout.LENGTH_SQUARES], halves) - mean**2).clip(0))


@dataclass(frozen=True, eq=False)
class MergedLibraries(Stage):
    """The libraries of a file that holds several."""

    libraries: list[ReadEvidence]


def _distinct_reads(places: Bytes, lengths: Ints) -> Floats:
    """By contig, from the bits that its reads have set (linear counting)."""
    by_bits_set = -layout.WINDOW_BITS * np.log1p(
        -np.arange(layout.WINDOW_BITS + 1).clip(max=layout.WINDOW_BITS - 0.5) / layout.WINDOW_BITS
    )
    bits = np.bitwise_count(places.view(np.uint64)).sum(axis=1, dtype=np.uint16)
    return np.add.reduceat(by_bits_set[bits], first_cells(lengths, layout.WINDOW)[:-1]).round()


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
    first_cell = [first_cells(contigs.lengths, width) for width in (layout.WINDOW, layout.PROBE, 64)]
    where = contigs.text, contigs.starts, contigs.lengths, alignments.contig_of_reference
    reference, (first_window, first_probe, first_word) = ContigTables(*where, *first_cell), first_cell
    counts = Counts(
        np.zeros((len(contigs), 2, layout.POSITIONS, layout.SUBSTITUTION_COLUMNS), np.uint32),
        np.zeros((len(contigs), layout.UNSIZED + 1, layout.CLASS_COUNTS), np.uint32),
        np.zeros((len(contigs), layout.TOTALS), np.int64),
        np.zeros((first_window[-1], 4), np.uint32),
        np.zeros(first_probe[-1], np.uint32),
        np.zeros((first_window[-1], layout.WINDOW_BITS // 8), np.uint8),
        np.zeros(first_word[-1], np.int64),
    )
    histogram = np.zeros(layout.LONGEST_FRAGMENT + 1, np.int64)
    mates: list[Ints] = [np.empty((0, 3), np.int64)]
    locks = [Lock() for _ in range(min(2 * threads - 1, MAX_STRIPES))]

    def batches() -> Iterator[tuple[Bytes, Ints, Bools]]:
        nonlocal cycles
        for data, records in alignments.batches(threads):
            if len(records):
                count_single_read_lengths(data, records, histogram)
                cycles = cycle_counts(histogram) if cycles is None else cycles
                yield data, records, open_ended(cycles)

    def count_batch(batch: tuple[Bytes, Ints, Bools]) -> Ints:
        data, records, cut_off = batch
        for stripe in each_locked(locks):
            tally(data, records, reference, counts, cut_off, min_mapq, stripe, len(locks))
        return split_pairs(data, records, alignments.contig_of_reference, contigs.lengths)

    for pairs in stream(count_batch, batches(), threads):
        if len(pairs):
            mates.append(counted(np.column_stack([pairs, np.ones(len(pairs), np.int64)])))
    found = cycle_counts(histogram)
    return counts, counted(np.concatenate(mates)), found if cycles is None else cycles, found
