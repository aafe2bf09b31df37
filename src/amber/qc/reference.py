"""The normal samples' sketches together, and how another's reads fall among them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from amber.core.arrays import Floats, Ints, groups, k_means, offsets_of, ratio, sum_by
from amber.core.storage import Part
from amber.qc.sketch import Sketch
from amber.sequence.kmers import gc_shares

# Reads are classed by the most subjects that have any one of their k-mers. The first class is the new reads.
CLASS_STARTS = np.array([0, 1, 2, 3, 5, 9])
CELLS, DIMENSIONS, BLUR = 32, 10, 2.0
TRAINING_READS, ROUNDS = 50_000, 15


class SharingCounts(NamedTuple):
    shares: Floats  # of the reads, by cell and class; the last cell is all of them together
    # Errors and damage make new k-mers in known reads too, and short reads have fewer to be known by.
    error_covariates: Floats


@dataclass(frozen=True, eq=False)
class Cells(Part):
    """Overlapping groups of reads of like composition. One genome's reads fill only a few."""

    slopes: Floats
    levels: Floats
    gc: Floats

    @classmethod
    def of(cls, sketches: list[Sketch]) -> Self:
        reads = _roots(
            np.concatenate([each.trimers[: 1 + TRAINING_READS // len(sketches)] for each in sketches])
        )
        mean = reads.mean(axis=0)
        axes = np.linalg.eigh(np.cov(reads.T))[1][:, -DIMENSIONS:]
        points = (reads - mean) @ axes
        centres, cell = k_means(points, np.random.default_rng(0).choice(points, CELLS), ROUNDS)
        variance, centres = BLUR * np.mean((points - centres[cell]) ** 2) + 1e-9, centres @ axes.T
        usage = (centres + mean) ** 2
        levels = -(centres @ mean + (centres**2).sum(axis=1) / 2) / variance
        return cls(centres.T / variance, levels, usage @ gc_shares(3) / usage.sum(axis=1))

    def weights(self, trimers: Ints) -> Floats:
        return softmax((_roots(trimers) @ self.slopes + self.levels).astype(np.float32), axis=1)


def _roots(trimers: Ints) -> Floats:
    return np.sqrt(ratio(trimers, trimers.sum(axis=1, keepdims=True), empty=0))


def _distinct(values: Ints) -> tuple[Ints, Ints]:
    """As np.unique with counts, in less memory. Sorts `values`."""
    values.sort()
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]]).astype(np.uint32)
    return values[starts], np.diff(starts, append=np.uint32(len(values)))


@dataclass(frozen=True, eq=False)
class Reference(Part):
    sketches: list[Sketch]
    subjects: Ints
    cells: Cells

    @cached_property
    def has_tails(self) -> bool:
        return all(sketch.tails is not None for sketch in self.sketches)

    @cached_property
    def table(self) -> tuple[Ints, Ints]:
        return self._table(self.has_tails)

    @cached_property
    def _table_without_tails(self) -> tuple[Ints, Ints]:
        return self._table(is_long=False) if self.has_tails else self.table

    def _table(self, is_long: bool) -> tuple[Ints, Ints]:
        """Every hash, and the number of subjects that have it."""
        own = ([self.sketches[at].keys(is_long) for at in members] for members in groups(self.subjects))
        return _distinct(np.concatenate([_distinct(np.concatenate(each))[0] for each in own]))

    def sharing_counts(self, sketch: Sketch) -> SharingCounts:
        """Against all subjects but one: its own, if it is among them."""
        is_long, offsets = self.has_tails and sketch.tails is not None, offsets_of(sketch.sizes)
        known, subjects = self.table if is_long else self._table_without_tails
        keys = sketch.keys(is_long, offsets[-1])
        is_member, order = sketch in self.sketches, np.argsort(keys)
        wanted, counts = keys[order], np.empty(len(order), np.int32)
        at = np.searchsorted(known, wanted).clip(max=len(known) - 1)
        counts[order] = np.where(known[at] == wanted, subjects[at] - is_member, 0)
        most = np.maximum.reduceat(counts, offsets[:-1])
        shares = sum_by(
            most, self.cells.weights(sketch.trimers), max(most.max(), CLASS_STARTS[-1]) + 1
        ) / len(most)
        if not is_member:
            # What leaving out a random subject would do, so that members and others are measured alike.
            lost = shares * np.arange(len(shares))[:, None] / (self.subjects.max() + 1)
            shares += np.roll(lost, -1, axis=0) - lost
        shares = np.add.reduceat(shares, CLASS_STARTS).T
        in_known = np.repeat(most > 0, sketch.sizes)
        spoilt = np.count_nonzero(in_known & (counts == 0)) / max(1, in_known.sum())
        return SharingCounts(
            np.vstack([shares, shares.sum(axis=0)]), np.array([spoilt, (1 / sketch.sizes).mean()])
        )
