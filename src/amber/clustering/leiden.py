"""Leiden on a weighted graph whose nodes have sizes."""

import random
from dataclasses import dataclass, replace
from functools import cached_property

import igraph
import numpy as np
from scipy.sparse import csr_array, triu

from amber.core.arrays import Floats, Ints

ITERATIONS = 2
FINER = 4  # times the highest resolution


@dataclass(frozen=True)
class Network:
    adjacency: csr_array  # symmetric
    sizes: Ints

    def induced(self, nodes: Ints) -> "Network":
        return Network(self.adjacency[nodes][:, nodes], self.sizes[nodes])

    def merged(self, labels: Ints) -> "Network":
        """With a node for each cluster, whose inner edges become a loop."""
        member = csr_array((np.ones(len(labels), np.float32), (np.arange(len(labels)), labels)))
        return Network(member.T @ (self.adjacency @ member), np.bincount(labels, self.sizes).astype(np.int64))

    @cached_property
    def _graph(self) -> tuple[igraph.Graph, Floats]:
        edges = triu(self.adjacency, format="coo").astype(np.float64)
        edges.data[edges.row == edges.col] /= 2
        # igraph reads pairs of plain integers several times faster than an array.
        return igraph.Graph(len(self.sizes), zip(edges.row.data, edges.col.data, strict=True)), edges.data

    def partition(
        self, resolution: float, seed: int, library: str = "igraph", iterations: int = ITERATIONS
    ) -> Ints:
        """By the RBER objective, as `Settings.leiden` optimises it."""
        optimise = _by_igraph if library == "igraph" else _by_leidenalg
        return np.array(optimise(*self._graph, self.sizes, resolution, seed, iterations), np.int32)

    def partitions(self, resolutions: Floats, seed: int, library: str, coarsen: bool) -> list[Ints]:
        """To `coarsen` is to find much finer clusters first, and from then on to move those as wholes."""
        if not coarsen or len(resolutions) == 1:
            return [self.partition(resolution, seed, library) for resolution in resolutions]
        # On a copy, so that igraph's large graph is freed at once.
        fine = replace(self).partition(FINER * resolutions.max(), seed, library, iterations=1)
        return [each[fine] for each in self.merged(fine).partitions(resolutions, seed, library, False)]


def _by_igraph(
    graph: igraph.Graph, weights: Floats, sizes: Ints, resolution: float, seed: int, iterations: int
) -> list[int]:
    """RBER is the constant Potts model at `resolution` times the graph's density."""
    igraph.set_random_number_generator(random.Random(seed))
    # Sizes that add up to 1 leave the density's denominator at a half.
    shares, scaled = (sizes / sizes.sum()).tolist(), 2 * resolution * weights.sum()
    found = graph.community_leiden("CPM", weights.data, scaled, n_iterations=iterations, node_weights=shares)
    return found.membership


def _by_leidenalg(
    graph: igraph.Graph, weights: Floats, sizes: Ints, resolution: float, seed: int, iterations: int
) -> list[int]:
    import leidenalg

    found = leidenalg.find_partition(
        graph,
        leidenalg.RBERVertexPartition,
        weights=weights.tolist(),
        node_sizes=sizes.tolist(),
        resolution_parameter=resolution,
        n_iterations=iterations,
        seed=seed,
    )
    return found.membership
