"""Contigs that point to each other: by a link in the assembly, or as neighbours in the embedding."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from amber.core.arrays import UNBINNED, Floats, Ints, labels_of
from amber.core.compiled import inlined, kernel
from amber.refine.shortlist import ONE, quick_log
from amber.refine.terms import Scores, Weight


@dataclass(frozen=True)
class Neighbours:
    adjacency: csr_array  # symmetric, in votes
    weight: Weight
    is_physical: bool  # whether a vote also speaks against "no bin"

    @classmethod
    def of(cls, pairs: Ints, votes: Floats, contigs: int, weight: Weight, is_physical: bool = False) -> Self:
        """Each pair is given once, in either order."""
        directed = csr_array((votes.astype(np.float32), tuple(pairs.T)), shape=(contigs, contigs))
        return cls(directed + directed.T, weight, is_physical)

    def learn(self, genomes: list[Ints]) -> Self:
        return self

    def fit(self, members: list[Ints]) -> "Votes":
        return Votes(self, labels_of(members, self.adjacency.shape[0]), len(members))


@inlined
def _worth(votes: float) -> float:
    """Neighbours are not independent witnesses, so each further one adds less."""
    return quick_log(ONE + votes)


@kernel
def _votes(
    first: Ints, others: Ints, votes: Floats, labels: Ints, contigs: Ints, candidates: Ints, components: int
) -> Floats:
    found, totals = np.zeros(candidates.shape, np.float32), np.zeros(components + 1, np.float32)
    for row, contig in enumerate(contigs):
        for edge in range(first[contig], first[contig + 1]):
            totals[labels[others[edge]]] += votes[edge]
        for column in range(candidates.shape[1] * (first[contig] < first[contig + 1])):
            found[row, column] = _worth(totals[candidates[row, column]])
        for edge in range(first[contig], first[contig + 1]):
            totals[labels[others[edge]]] = 0
    return found


@kernel
def _add_votes(
    first: Ints, others: Ints, votes: Floats, labels: Ints, contigs: Ints, weights: Floats, rank: Floats
) -> None:
    totals = np.zeros(rank.shape[1] + 1, np.float32)  # the last is that of UNBINNED
    for row, contig in enumerate(contigs):
        for edge in range(first[contig], first[contig + 1]):
            totals[labels[others[edge]]] += votes[edge]
        for edge in range(first[contig], first[contig + 1]):
            label = labels[others[edge]]
            if label != UNBINNED and totals[label]:
                rank[row, label] += weights[row] * _worth(totals[label])
                totals[label] = 0


@dataclass(frozen=True)
class Votes:
    term: Neighbours
    labels: Ints
    components: int

    def propose(self, contigs: Ints, weights: Floats, rank: Floats) -> None:
        graph = self.term.adjacency
        _add_votes(graph.indptr, graph.indices, graph.data, self.labels, contigs, weights, rank)

    def score(self, contigs: Ints, candidates: Ints, home: Ints) -> Scores:
        graph = self.term.adjacency
        found = _votes(
            graph.indptr, graph.indices, graph.data, self.labels, contigs, candidates, self.components
        )
        return Scores(found, np.zeros(len(contigs), np.float32) if self.term.is_physical else None)
