"""Marker hits, and what they say of a set of contigs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from amber.core.arrays import Bools, Floats, Ints, Numbers, groups, offsets_of
from amber.core.storage import Stage

# Two parts of one genome share about this much of the markers that two genomes would.
SAME_GENOME_OVERLAP = 0.05
WHOLE, LACKS_START, LACKS_END, LACKS_BOTH = range(4)
PARTS = 4
HIGH, MEDIUM = (90, 5), (50, 10)  # the least completeness, and the limit of contamination


def tiers(completeness: Floats, contamination: Floats) -> Numbers:
    """The names that bin_stats.tsv gives them."""
    meets = [(completeness >= least) & (contamination < most) for least, most in (HIGH, MEDIUM)]
    return np.select(meets, ["high", "medium"], "low")


class Quality(NamedTuple):
    """One value per bin. Completeness and contamination are percentages."""

    completeness: Floats
    contamination: Floats
    excess: Ints  # marker copies beyond the first
    domain: Ints  # index into `Markers.sets`

    def meets(self, completeness: float, contamination: float) -> Bools:
        return (self.completeness >= completeness) & (self.contamination < contamination)

    @property
    def high(self) -> Bools:
        return self.meets(*HIGH)

    @property
    def nearly_high(self) -> Bools:
        return self.meets(72, 5)

    @property
    def medium(self) -> Bools:
        return self.meets(*MEDIUM)


@dataclass(frozen=True, eq=False)
class Markers(Stage):
    contigs: int
    names: list[str]
    sets: dict[str, list[list[int]]]  # per domain, the collocated sets
    hit_contig: Ints
    hit_marker: Ints
    hit_part: Ints  # WHOLE, or which ends of the profile the gene has no room for

    @cached_property
    def weights(self) -> Floats:
        """Each marker's share of each domain's completeness, in percent."""
        weights = np.zeros((len(self.sets), len(self.names)))
        for domain, sets in enumerate(self.sets.values()):
            for collocated in sets:
                weights[domain, collocated] = 100 / len(collocated) / len(sets)
        return weights

    @cached_property
    def presence(self) -> csr_array:
        """1 where a contig carries a marker."""
        hits = np.ones(len(self.hit_contig), np.int32), (self.hit_contig, self.hit_marker)
        return csr_array(hits, shape=(self.contigs, len(self.names))).sign()

    @property
    def genomes(self) -> float:
        """About how many genomes the contigs hold, and at least 1."""
        copies = np.bincount(self.hit_marker, minlength=len(self.names))
        universal = (self.weights > 0).all(axis=0)
        return max(1.0, float(np.median(copies[universal]))) if universal.any() else 1.0

    def of(self, contigs: Ints) -> "Markers":
        """The hits of some contigs, renumbered in that order."""
        number = np.full(self.contigs, -1)
        number[contigs] = np.arange(len(contigs))
        kept = number[self.hit_contig] >= 0
        hits = number[self.hit_contig[kept]], self.hit_marker[kept], self.hit_part[kept]
        return Markers(self.digest, len(contigs), self.names, self.sets, *hits)

    def shared(self, first: Ints, second: Ints) -> Ints:
        """The number of markers that each pair of contigs has in common."""
        return self.presence[first].multiply(self.presence[second]).sum(axis=1)

    @cached_property
    def _hits_by_contig(self) -> tuple[Ints, Ints]:
        """Where each contig's hits start, and each hit's marker and part as one number."""
        first = offsets_of(np.bincount(self.hit_contig, minlength=self.contigs))
        return first, (self.hit_marker * PARTS + self.hit_part)[np.argsort(self.hit_contig)]

    def hits_in(self, members: list[Ints]) -> Ints:
        """Counts by set of contigs, marker and part. Those of two sets add up to those of their union."""
        (first, cells), size = self._hits_by_contig, len(self.names) * PARTS
        counts = np.empty((len(members), size), np.int32)
        for row, contigs in enumerate(members):
            starts, hits = first[contigs], first[contigs + 1] - first[contigs]
            found = np.repeat(starts - offsets_of(hits)[:-1], hits) + np.arange(hits.sum())
            counts[row] = np.bincount(cells[found], minlength=size)
        return counts.reshape(len(members), len(self.names), PARTS)

    def hits(self, labels: Ints) -> Ints:
        return self.hits_in(groups(labels))

    def assess(self, hits: Ints) -> Quality:
        copies = _copies(hits)
        # Rounded, so that nine sets of ten are 90% and no less.
        completeness = ((copies > 0) @ self.weights.T).round(6)
        domain = completeness.argmax(axis=1)
        weights, extra = self.weights[domain], (copies - 1).clip(0)
        excess = (extra * (weights > 0)).sum(axis=1)
        return Quality(completeness.max(axis=1), (extra * weights).sum(axis=1).round(6), excess, domain)

    def two_genome_odds(self, first: Ints, second: Ints) -> float:
        """Log odds that two sets of contigs, with these `hits`, are two genomes and not one."""
        expected = self.weights[self.assess((first + second)[None]).domain[0]] > 0
        one, other, union = (_copies(hits[expected]) for hits in (first, second, first + second))
        fewer, more = sorted((np.count_nonzero(one), np.count_nonzero(other)))
        apart = np.clip(more / max(1, len(union)), 0.02, 0.85)
        together = SAME_GENOME_OVERLAP * apart
        shared = (union > np.maximum(one, other)).sum()
        lacking = fewer - shared
        odds = shared * np.log(apart / together) + lacking * np.log((1 - apart) / (1 - together))
        # Markers lie in clusters, so they are not independent witnesses.
        return float(odds / 2)

    def quality(self, labels: Ints) -> Quality:
        return self.assess(self.hits(labels))


def _copies(hits: Ints) -> Ints:
    """Different parts of a marker are taken for one gene that the assembly broke."""
    return hits[..., WHOLE] + hits[..., LACKS_START:].max(axis=-1)
