"""Samples as points: by their short k-mers, their taxa, or their damage and fragment lengths.

A point's sampling variance is at most 1 / (4 × its depth) in any direction.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from amber.core.arrays import Floats, Ints, ratio, robust_spread
from amber.core.storage import Part
from amber.qc.depth import root_shortfall
from amber.qc.samples import Sample
from amber.reads.evidence import cycle_counts
from amber.reads.layout import FIVE_PRIME, THREE_PRIME
from amber.reads.molecules import open_ended
from amber.sequence.contigs import A, C, G, T
from amber.sequence.kmers import canonical_kmers

FEWEST_READS = 100
TRUNCATIONS = 40, 60, 120
PRESENT = 1e-4  # share
NAMED = 3
MOST_CUT_OFF = 0.1  # of the reads


@dataclass(frozen=True, eq=False)
class Axes(Part, ABC):
    detectors: ClassVar[dict[str, float]]  # and their weights

    @classmethod
    def of(cls, normal: list[Sample]) -> Self:
        return cls()

    @staticmethod
    def has(sample: Sample) -> bool:
        return sample.reads is not None and sample.reads.reads >= FEWEST_READS

    @abstractmethod
    def place(self, sample: Sample) -> tuple[Floats, float]:
        """Its point and its depth."""

    @abstractmethod
    def units(self, normal: Floats, depth: float) -> Floats:
        """What counts as one step along each axis."""

    @abstractmethod
    def describe(self, sample: Sample, point: Floats, usual: Floats, units: Floats) -> str: ...

    def views(self, normal: Floats) -> list[Ints]:
        """The sets of axes that DeepSVDD may read."""
        return []

    def shortfall(self, usual: Floats, depths: Floats) -> Floats:
        """By depth and axis, how far the usual point falls short on average when its reads are counted."""
        return np.zeros((len(depths), len(usual)))


def _furthest(steps: Floats) -> Ints:
    order = np.argsort(-np.abs(steps), kind="stable")[:NAMED]
    return order[np.abs(steps[order]) >= np.abs(steps).max() / 3]


@dataclass(frozen=True, eq=False)
class KmerAxes(Axes):
    detectors: ClassVar = {"neighbours": 0.5, "svdd": 0.5}

    def place(self, sample: Sample) -> tuple[Floats, float]:
        assert sample.reads
        shares = [
            ratio(counts, counts.sum(), empty=0) for counts in (sample.reads.trimers, sample.reads.tetramers)
        ]
        return np.sqrt(np.concatenate(shares)), sample.reads.reads

    def units(self, normal: Floats, depth: float) -> Floats:
        return normal.std(axis=0).clip(1e-6)

    def views(self, normal: Floats) -> list[Ints]:
        return np.split(np.arange(normal.shape[1]), [len(canonical_kmers(3))])

    def describe(self, sample: Sample, point: Floats, usual: Floats, units: Floats) -> str:
        words, change = canonical_kmers(3) + canonical_kmers(4), ratio(point, usual, empty=1) ** 2 - 1
        return "k-mers: " + ", ".join(
            f"{words[at]} {change[at]:+.1%}" for at in _furthest((point - usual) / units)
        )


@dataclass(frozen=True, eq=False)
class DamageAxes(Axes):
    """Deamination shows without a reference, as T taking C's place towards the end of the reads."""

    detectors: ClassVar = {"neighbours": 1.0}
    # Each axis: its name, and the least difference that matters.
    AXES: ClassVar = {
        "C>T at the first base": 0.02,
        "C>T at bases 2 to 4": 0.02,
        "G>A at the last base": 0.02,
        "C>T at the last base": 0.02,
        "fragment length": 0.03,
        "spread of fragment lengths": 0.02,
    }

    def place(self, sample: Sample) -> tuple[Floats, float]:
        assert sample.reads
        ends, fragments = sample.reads.ends, sample.reads.fragments[1:] + 1e-12

        def lost(end: int, positions: slice, base: int, into: int) -> float:
            near, far = (
                ends[end, where][:, [base, into]].sum(axis=0) + 1 for where in (positions, slice(10, None))
            )
            return 1 - (near[0] / near.sum()) / (far[0] / far.sum())

        logs = np.log(np.arange(len(fragments)) + 1)
        mean = np.average(logs, weights=fragments)
        point = [
            lost(FIVE_PRIME, slice(1), C, T),
            lost(FIVE_PRIME, slice(1, 4), C, T),
            lost(THREE_PRIME, slice(1), G, A),
            lost(THREE_PRIME, slice(1), C, T),
            mean,
            np.sqrt(np.average((logs - mean) ** 2, weights=fragments)),
        ]
        return np.array(point), max(1, ends[0, 0].sum()) / 16

    @staticmethod
    def has(sample: Sample) -> bool:
        """Unmerged reads stop at the run's last cycle, and show neither a fragment's length nor its end."""
        if sample.reads is None:
            return False
        sized = sample.reads.fragments[1:].sum()
        cut_off = sample.reads.fragments[open_ended(cycle_counts(sample.reads.fragments))].sum()
        return min(sample.reads.ends[0, 0].sum(), sized) >= FEWEST_READS and cut_off < MOST_CUT_OFF * sized

    def units(self, normal: Floats, depth: float) -> Floats:
        # In shallow samples, the rates differ mostly by chance.
        chance = np.array([1.5 / depth**0.5] * 4 + [0, 0])
        return np.maximum(robust_spread(normal), np.maximum(list(self.AXES.values()), chance))

    def describe(self, sample: Sample, point: Floats, usual: Floats, units: Floats) -> str:
        def shown(values: Floats) -> list[str]:
            return [
                *(f"{max(0, rate):.1%}" for rate in values[:4]),
                f"{np.exp(values[4]):.0f} bp",
                f"{values[5]:.0%}",
            ]

        names, found, usually = list(self.AXES), shown(point), shown(usual)
        return ", ".join(
            f"{names[at]} {found[at]} (usually {usually[at]})" for at in _furthest((point - usual) / units)
        )


@dataclass(frozen=True, eq=False)
class TaxonAxes(Axes):
    """Square roots of shares. A last axis holds all that the normal samples lack."""

    detectors: ClassVar = {"neighbours": 0.4, "rarity": 0.4, "svdd": 0.2}
    taxa: list[str]

    @classmethod
    def of(cls, normal: list[Sample]) -> Self:
        return cls(sorted({taxon for sample in normal if sample.profile for taxon in sample.profile.taxa}))

    @staticmethod
    def has(sample: Sample) -> bool:
        return sample.profile is not None

    @cached_property
    def _index(self) -> dict[str, int]:
        return {taxon: number for number, taxon in enumerate(self.taxa)}

    def place(self, sample: Sample) -> tuple[Floats, float]:
        assert sample.profile
        profile, unseen = sample.profile, len(self.taxa)
        if not profile.taxa:
            return np.r_[np.zeros(unseen), 1], np.inf
        shares = np.bincount(
            [self._index.get(taxon, unseen) for taxon in profile.taxa], profile.shares, unseen + 1
        )
        return np.sqrt(shares / shares.sum()), profile.reads or np.inf

    def units(self, normal: Floats, depth: float) -> Floats:
        return np.full(normal.shape[1], 0.1)

    def views(self, normal: Floats) -> list[Ints]:
        commonest = np.argsort(-normal[:, :-1].mean(axis=0), kind="stable")
        return [np.r_[commonest[:count], len(self.taxa)] for count in TRUNCATIONS]

    def shortfall(self, usual: Floats, depths: Floats) -> Floats:
        # A read counts once at each rank.
        ranks = len({taxon.partition(":")[0] for taxon in self.taxa})
        return root_shortfall(usual, depths * max(1, ranks))

    def describe(self, sample: Sample, point: Floats, usual: Floats, units: Floats) -> str:
        assert sample.profile
        if not sample.profile.taxa:
            return "no taxon was found"
        found = dict(zip(sample.profile.taxa, sample.profile.shares, strict=True))
        # One rank is enough to name, and the last in the alphabet is the finest: species after genus.
        block = max(found).partition(":")[0] + ":"
        usually = {taxon: usual[at] ** 2 for taxon, at in self._index.items() if taxon.startswith(block)}
        whole = round(sample.profile.shares.sum())
        taxa = sorted(taxon for taxon in found.keys() | usually.keys() if taxon.startswith(block))
        here, there = (np.array([shares.get(taxon, 0) for taxon in taxa]) for shares in (found, usually))
        named = [
            f"{taxa[at].removeprefix(block)} {here[at]:.1%} "
            + (f"(usually {whole * there[at]:.1%})" if taxa[at] in usually else "(in no normal sample)")
            for at in _furthest(np.sqrt(here) - np.sqrt(whole * there))
        ]
        return "taxa: " + ", ".join(named)


def rarity(points: Floats, normal: Floats) -> Floats:
    """How seldom normal samples have the taxon of a random read, in nats."""
    prevalence = ((normal**2 >= PRESENT).sum(axis=0) + 0.5) / (len(normal) + 1)
    return points**2 @ -np.log(prevalence)
