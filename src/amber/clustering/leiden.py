"""Leiden on a weighted graph whose nodes have sizes."""

import random
from dataclasses import dataclass
from functools import cached_property

import igraph
import numpy as np
from scipy.sparse import csr_array, triu

from amber.core.arrays import Floats, Ints

ITERATIONS = 2


@dataclass(frozen=True)
class Network:
    adjacency: csr_array  # symmetric
    sizes: Ints

    def induced(self, nodes: Ints) -> "Network":
        return Network(self.adjacency[nodes][:, nodes], self.sizes[nodes])

    @cached_property
    def _graph(self) -> tuple[igraph.Graph, Floats]:
        edges = triu(self.adjacency, k=1, format="coo")
        # igraph reads pairs of plain integers several times faster than an array.
        return igraph.Graph(len(self.sizes), zip(edges.row.data, edges.col.data, strict=True)), edges.data

    def partitions(self, resolution: float, seeds: range, library: str = "igraph") -> list[Ints]:
        """One partition per seed, by the RBER objective, as `Settings.leiden` optimises it."""
        optimise = _by_igraph if library == "igraph" else _by_leidenalg
        return [np.array(optimise(*self._graph, self.sizes, resolution, seed), np.int32) for seed in seeds]


def _by_igraph(graph: igraph.Graph, weights: Floats, sizes: Ints, resolution: float, seed: int) -> list[int]:
    """RBER is the constant Potts model at `resolution` times the graph's density."""
    igraph.set_random_number_generator(random.Random(seed))
    # Sizes that add up to 1 leave the density's denominator at a half.
    shares, scaled = (sizes / sizes.sum()).tolist(), 2 * resolution * weights.sum()
    found = graph.community_leiden("CPM", weights.data, scaled, n_iterations=ITERATIONS, node_weights=shares)
    return found.membership


def _by_leidenalg(
    graph: igraph.Graph, weights: Floats, sizes: Ints, resolution: float, seed: int
) -> list[int]:
    import leidenalg

    found = leidenalg.find_partition(
        graph,
        leidenalg.RBERVertexPartition,
        weights=weights.tolist(),
        node_sizes=sizes.tolist(),
        resolution_parameter=resolution,
        n_iterations=ITERATIONS,
        seed=seed,
    )
    return found.membership
