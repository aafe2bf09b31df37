import math
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from helpers import markers_of

from amber.clustering import phases
from amber.core.arrays import groups
from amber.embedding.results import Graph
from amber.markers.quality import Quality
from amber.settings import Settings


def graph_of(blocks, links=None):
    """Cliques of ten contigs, with every pair between some of them joined at a given weight."""
    weights = {
        pair: 1.0 for block in range(blocks) for pair in combinations(range(10 * block, 10 * block + 10), 2)
    }
    for (first, second), weight in (links or {}).items():
        weights |= {(10 * first + i, 10 * second + j): weight for i, j in product(range(10), repeat=2)}
    return Graph("", np.arange(10 * blocks), np.array(list(weights)), np.array(list(weights.values())))


def network_of(graph, markers, penalty=0):
    return phases.penalised(graph, np.full(markers.contigs, 30_000), markers, penalty)


def blocks_of(labels):
    return sorted(sorted(set((nodes // 10).tolist())) for nodes in groups(labels))


GENOME = [[marker, marker + 10] for marker in range(10)]
FIRST_HALF, SECOND_HALF = [[marker] for marker in range(10)], [[marker + 10] for marker in range(10)]


def test_penalty_per_shared_marker():
    markers = markers_of([[0, 1], [0, 1, 2], [2], *[[]] * 7], 3)
    adjacency = network_of(graph_of(1), markers, penalty=3).adjacency
    assert [adjacency[0, 1], adjacency[2, 1], adjacency[0, 2]] == pytest.approx(
        [math.exp(-6), math.exp(-3), 1]
    )


def test_penalty_parts_what_the_graph_does_not():
    # Each contig of one genome shares a marker with each of the other.
    grid = np.arange(100).reshape(10, 10)
    markers, graph = markers_of([*grid, *grid.T], 100), graph_of(2, {(0, 1): 1})
    plain, penalised = (network_of(graph, markers, penalty).partition(0.5, 0) for penalty in (0, 3))
    assert (blocks_of(plain), blocks_of(penalised)) == ([[0, 1]], [[0], [1]])


@pytest.mark.parametrize("resolution", [0.3, 1.5, 3])
def test_objective_is_leidenalgs_rber(resolution):
    graph = graph_of(6, {(0, 1): 0.5, (2, 3): 0.2, (4, 5): 0.02})
    sizes = np.random.default_rng(0).integers(20_000, 30_000, 60)
    network = phases.penalised(graph, sizes, markers_of([[]] * 60, 1), 0)
    found, expected = (network.partition(resolution, 0, name) for name in ("igraph", "leidenalg"))
    assert blocks_of(found) == blocks_of(expected)


def test_coarsening_finds_the_same_clusters_at_each_resolution():
    graph = graph_of(12, {(0, 1): 0.5, (2, 3): 0.2, (4, 5): 0.02})
    network, resolutions = network_of(graph, markers_of([[]] * 120, 1)), np.array([0.1, 0.6, 3])
    found, expected = (
        list(map(blocks_of, network.partitions(resolutions, 0, "igraph", coarsen)))
        for coarsen in (True, False)
    )
    assert found == expected
    assert list(map(len, found)) == [9, 10, 11]


def test_splitting_leaves_a_contig_that_has_no_edge_within_its_bin():
    markers, graph = markers_of([[0, 0], *[[]] * 9], 1), graph_of(1)
    network = network_of(replace(graph, weights=graph.weights.astype(np.float32)), markers)
    labels = np.array([0] + [1] * 9)
    assert phases.split_contaminated(labels, network, markers, 1, Settings()).tolist() == labels.tolist()


def test_tiers_rank_in_order():
    def score(*bins):
        return phases.tiered_score(Quality(*np.array(bins).T, None, None))

    ranked = [
        score((90, 4.9)),
        score((89, 0), (72, 4)),
        score((95, 5), (71, 0), (50, 9)),
        score((60, 0), (49, 0)),
        score((60, 0)),
    ]
    assert ranked == sorted(ranked, reverse=True)
    assert [found[:3] for found in ranked[:3]] == [(1, 1, 1), (0, 2, 2), (0, 0, 3)]


def test_sweep_picks_the_resolution_that_the_markers_favour():
    markers = markers_of(GENOME + GENOME + FIRST_HALF + SECOND_HALF, 20)
    network = network_of(graph_of(4, {(0, 1): 0.4, (2, 3): 0.8}), markers)
    settings = Settings.of("published", leiden_restarts=2)
    assert blocks_of(phases.sweep(network, markers, settings)[0]) == [[0], [1], [2, 3]]
    assert blocks_of(phases.sweep(network, markers, Settings(resolution=0.5))[0]) == [[0, 1], [2, 3]]


def test_sweep_is_the_same_in_processes(monkeypatch):
    markers = markers_of(GENOME * 3, 20)
    network = network_of(graph_of(3, {(0, 1): 0.5}), markers)
    monkeypatch.setattr(phases, "MIN_EDGE_VISITS_FOR_PROCESSES", 0)
    np.testing.assert_array_equal(
        *(phases.sweep(network, markers, Settings(leiden_restarts=2), threads)[0] for threads in (1, 2))
    )


def test_pool_takes_each_genome_from_the_partition_that_has_it():
    markers = markers_of(GENOME + GENOME + FIRST_HALF + SECOND_HALF, 20)
    coarse, fine = np.repeat([0, 0, 1, 1], 10), np.repeat([0, 1, 2, 3], 10)
    assert blocks_of(phases.pool([coarse, fine], np.full(40, 30_000), markers, Settings())) == [
        [0],
        [1],
        [2, 3],
    ]


def test_split_parts_two_genomes_and_spares_one():
    one_duplicate = [[0, 10], *SECOND_HALF[1:]]
    markers = markers_of(GENOME + GENOME + [[m, m + 20, m + 30] for m in range(10)] + one_duplicate, 40)
    network = network_of(graph_of(4, {(0, 1): 0.3, (2, 3): 0.3}), markers)
    found = phases.split_contaminated(np.repeat([0, 1], 20), network, markers, 0.7, Settings())
    assert blocks_of(found) == [[0], [1], [2, 3]]


def test_rescue_takes_only_neighbours_with_missing_markers():
    nearly = [[marker, marker + 10] for marker in range(8)] + [[], []]
    loose = [[8], [9, 0], [], [8], [18, 19], *[[]] * 5]
    markers = markers_of(nearly + loose + [[9], *[[]] * 9], 20)
    found = phases.rescue_nearly_complete(
        np.repeat([0, -1, -1], 10), network_of(graph_of(3, {(0, 1): 0.1}), markers), markers
    )
    assert np.flatnonzero(found == 0).tolist() == [*range(10), 10, 14]


def test_rescue_leaves_bins_outside_its_range():
    markers = markers_of(FIRST_HALF + SECOND_HALF, 20)
    labels = np.repeat([0, -1], 10)
    found = phases.rescue_nearly_complete(labels, network_of(graph_of(2, {(0, 1): 0.1}), markers), markers)
    np.testing.assert_array_equal(found, labels)
