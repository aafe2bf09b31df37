"""Leiden on a weighted graph whose nodes have sizes."""

import random
from dataclasses import dataclass

import igraph
import numpy as np
from scipy.sparse import csr_array, triu

from amber.arrays import Ints

ITERATIONS = 2


@dataclass(frozen=True)
class Network:
    adjacency: csr_array  # symmetric
    sizes: Ints

    def induced(self, nodes: Ints) -> "Network":
        return Network(self.adjacency[nodes][:, nodes], self.sizes[nodes])

    def partitions(self, resolution: float, seeds: range) -> list[Ints]:
        """One partition per seed, by the RBER objective.

        That is the constant Potts model at `resolution` times the graph's density, which igraph optimises
        many times faster than leidenalg does RBER.
        """
        edges = triu(self.adjacency, k=1, format="coo")
        # igraph reads pairs of plain integers several times faster than an array.
        graph = igraph.Graph(len(self.sizes), zip(edges.row.data, edges.col.data, strict=True))
        # Sizes that add up to 1 leave the density's denominator at a half.
        weights, sizes = edges.data.tolist(), (self.sizes / self.sizes.sum()).tolist()
        found: list[Ints] = []
        for seed in seeds:
            igraph.set_random_number_generator(random.Random(seed))
            communities = graph.community_leiden(
                "CPM", weights, 2 * resolution * edges.data.sum(), n_iterations=ITERATIONS, node_weights=sizes
            )
            found.append(np.array(communities.membership, np.int32))
        return found
