"""The prior: each component's share of the contigs of each length. Deep genomes have few short ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amber.core.arrays import Bools, Floats, Ints
from amber.markers.quality import Markers
from amber.refine.shortlist import add_rows
from amber.refine.terms import Scores, Weight
from amber.sequence.binning import which_fragmentary

LENGTH_EDGES = 500 * 1.5 ** np.arange(1, 11)
LENGTH_CLASSES = len(LENGTH_EDGES) + 1
_NEARNESS = 0.1 ** np.abs(np.arange(LENGTH_CLASSES)[:, None] - np.arange(LENGTH_CLASSES))
# A prokaryote has 10 to 100% of the markers per Mbp. A component with fewer is mobile DNA, a part of some
# genome, or no prokaryote, so it yields to a genome that fits nearly as well.
FEWEST_MARKERS_PER_BASE, ENOUGH_MARKERS = 8e-6, 30
MARKER_POOR_COST = 2.0


def length_class(lengths: Floats) -> Ints:
    return np.searchsorted(LENGTH_EDGES, lengths)


@dataclass(frozen=True)
class Sizes:
    lengths: Floats
    markers: Markers

    weight = Weight(0.8, is_learned=False, guides_splits=False)

    def learn(self, genomes: list[Ints]) -> Self:
        return self

    def is_marker_poor(self, members: list[Ints]) -> Bools:
        """Fragments of rare genomes do not count, since they are too short to show their markers."""
        bases = np.array([self.lengths[contigs].sum() for contigs in members])
        found = self.markers.assess(self.markers.hits_in(members)).completeness
        poor = found < np.minimum(ENOUGH_MARKERS, FEWEST_MARKERS_PER_BASE * bases)
        return poor & ~which_fragmentary(members, self.lengths)

    def fit(self, members: list[Ints]) -> "Shares":
        counts = [np.bincount(length_class(self.lengths[some]), minlength=LENGTH_CLASSES) for some in members]
        log_counts = np.log(_NEARNESS @ np.transpose(counts) + 0.2)
        return Shares(
            self, (log_counts - MARKER_POOR_COST * self.is_marker_poor(members)).astype(np.float32, "C")
        )


@dataclass(frozen=True)
class Shares:
    term: Sizes
    log_counts: Floats  # length class, component

    def propose(self, contigs: Ints, weights: Floats, rank: Floats) -> None:
        add_rows(rank, weights, self.log_counts, length_class(self.term.lengths[contigs]))

    def score(self, contigs: Ints, candidates: Ints, home: Ints) -> Scores:
        return Scores(self.log_counts[length_class(self.term.lengths[contigs])[:, None], candidates])
