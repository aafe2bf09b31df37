"""Contigs that point to each other: by a link in the assembly, or as neighbours in the embedding."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csr_array

from amber.core.arrays import Floats, Ints, labels_of
from amber.core.compiled import kernel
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


@kernel
def _votes(first: Ints, others: Ints, votes: Floats, labels: Ints, contigs: Ints, candidates: Ints) -> Floats:
    found = np.zeros(candidates.shape, np.float32)
    for row, contig in enumerate(contigs):
        for edge in range(first[contig], first[contig + 1]):
            label = labels[others[edge]]
            for column in range(candidates.shape[1]):
                found[row, column] += votes[edge] * (candidates[row, column] == label)
    return found


@dataclass(frozen=True)
class Votes:
    term: Neighbours
    labels: Ints
    components: int

    def propose(self, contigs: Ints) -> coo_array:
        edges = self.term.adjacency[contigs].tocoo()
        cells = edges.row, self.labels[edges.col] + 1
        found = csr_array((edges.data, cells), shape=(len(contigs), self.components + 1))[:, 1:]
        return found.log1p().tocoo()

    def score(self, contigs: Ints, candidates: Ints, home: Ints) -> Scores:
        graph = self.term.adjacency
        # Neighbours are not independent witnesses, so each further one adds less.
        found = np.log1p(_votes(graph.indptr, graph.indices, graph.data, self.labels, contigs, candidates))
        return Scores(found, np.zeros(len(contigs), np.float32) if self.term.is_physical else None)
