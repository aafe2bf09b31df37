"""The clustering stage: a sweep of resolutions, then contamination splitting, then near-HQ rescue.

Within it, contigs are nodes: `markers` covers the graph's anchors alone.
"""

import heapq
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from amber.clustering.leiden import Network
from amber.core.arrays import UNBINNED, Floats, Ints, groups, labels_of, ratio
from amber.core.parallel import in_processes
from amber.core.progress import progress
from amber.embedding.results import Graph
from amber.markers.quality import Markers, Quality
from amber.sequence.binning import Binning
from amber.sequence.contigs import Contigs
from amber.settings import Settings

PUBLISHED_RESOLUTIONS = np.geomspace(0.5, 5, 6)
RESOLUTIONS_PER_GENOME = np.geomspace(0.02, 1.0, 6)
SPLIT_FACTOR = 3
RESCUE_RANGE = (75, 90)
CONTAMINATION_COST = 2
# Smaller clusters are too weak to judge by markers or to fit a model to.
MIN_CLUSTER = 50_000
# igraph holds the GIL, so several seeds need processes, which pay off only for this much work.
MIN_EDGE_VISITS_FOR_PROCESSES = 1_500_000


def cluster(
    contigs: Contigs,
    graph: Graph,
    markers: Markers,
    settings: Settings,
    threads: int = 1,
    given: Sequence[Ints] = (),
) -> Binning:
    """Partition the graph with Leiden at several resolutions, and keep what the markers favour.

    Args:
        contigs: Those that may be binned.
        graph: From `consensus_graph`.
        markers: The hits on `contigs`.
        given: Other binners' labels, each of shape (contigs,), which compete with Leiden's.

    Returns:
        Arrays of shape (contigs,): each one's cluster or UNBINNED, and the share of its edge weight
        that stays there.
    """
    labels, confidence = np.full(len(contigs), UNBINNED, np.int32), np.zeros(len(contigs), np.float32)
    if len(graph.anchors):
        markers = markers.of(graph.anchors)
        network = penalised(graph, contigs.lengths[graph.anchors], markers, settings.marker_penalty)
        found, resolution = sweep(
            network, markers, settings, threads, [each[graph.anchors] for each in given]
        )
        if settings.split:
            found = split_contaminated(found, network, markers, resolution, settings)
        if settings.rescue:
            found = rescue_nearly_complete(found, network, markers)
        labels[graph.anchors], confidence[graph.anchors] = found, _weight_at_home(found, network)
    return Binning(
        contigs.digest, labels, confidence, graph.anchors.astype(np.int32)[graph.edges], graph.weights
    )


def penalised(graph: Graph, lengths: Ints, markers: Markers, penalty: float) -> Network:
    first, second = graph.edges.T
    weights = graph.weights * np.exp(-penalty * markers.shared(first, second)) if penalty else graph.weights
    upper = csr_array((weights, (first, second)), shape=(len(lengths), len(lengths)))
    return Network(upper + upper.T, lengths)


def tiered_score(quality: Quality) -> tuple[int, int, int, float]:
    tiers = quality.high, quality.nearly_high, quality.medium
    high, nearly_high, medium = (int(tier.sum()) for tier in tiers)
    return high, nearly_high, medium, float(quality.completeness.sum())


def sweep(
    network: Network, markers: Markers, settings: Settings, threads: int = 1, given: Sequence[Ints] = ()
) -> tuple[Ints, float]:
    """The best clusters of all resolutions, seeds and `given` partitions, and the best resolution."""
    resolutions = PUBLISHED_RESOLUTIONS
    if settings.resolution:
        resolutions = np.array([settings.resolution])
    elif settings.scale_resolution:
        resolutions = RESOLUTIONS_PER_GENOME * markers.genomes
    seeds = range(settings.random_seed, settings.random_seed + settings.leiden_restarts)
    heavy = network.adjacency.nnz * len(seeds) > MIN_EDGE_VISITS_FOR_PROCESSES
    of_seed = partial(network.partitions, resolutions, library=settings.leiden, coarsen=settings.coarsen)
    partitions = []
    with progress("Clustering", len(seeds)) as advance:
        for found in in_processes(of_seed, seeds, min(threads, len(seeds)) if heavy else 1):
            partitions += [without_small(partition, network.sizes, settings) for partition in found]
            advance(1)
    partitions += [without_small(each, network.sizes, settings) for each in given]
    scores = [tiered_score(markers.quality(each)) for each in partitions]
    resolution = float(resolutions[scores.index(max(scores[: len(scores) - len(given)])) % len(resolutions)])
    if settings.pool_partitions:
        return pool(partitions, network.sizes, markers, settings), resolution
    return partitions[scores.index(max(scores))], resolution


def pool(partitions: list[Ints], sizes: Ints, markers: Markers, settings: Settings) -> Ints:
    """Take the best cluster of any partition, strike its contigs from the others, and repeat."""

    def entry(nodes: Ints) -> tuple[float, int, int, Ints]:
        quality = markers.assess(markers.hits_in([nodes]))
        score = quality.completeness[0] - CONTAMINATION_COST * quality.contamination[0]
        return -score, -sizes[nodes].sum(), next(serial), nodes

    serial = iter(range(1 << 62))
    distinct = {nodes.tobytes(): nodes for partition in partitions for nodes in groups(partition)}
    queue = sorted(map(entry, distinct.values()))
    free, chosen = np.ones(len(sizes), bool), []
    while queue:
        nodes = heapq.heappop(queue)[-1]
        left = nodes[free[nodes]]
        if len(left) == len(nodes):
            chosen.append(nodes)
            free[nodes] = False
        elif sizes[left].sum() >= _least_size(settings):
            heapq.heappush(queue, entry(left))
    return labels_of(chosen, len(sizes))


def split_contaminated(
    labels: Ints, network: Network, markers: Markers, resolution: float, settings: Settings
) -> Ints:
    """Cluster each bin with duplicated markers on its own; keep the parts if they have fewer duplicates."""
    quality, members = markers.quality(labels), []
    for label, nodes in enumerate(groups(labels)):
        parts = [nodes]
        if quality.excess[label]:
            subgraph = network.induced(nodes)
            # A resolution is relative to its graph's density: keep that of the whole graph.
            density = [
                float(net.adjacency.sum()) / float(net.sizes.sum()) ** 2 for net in (network, subgraph)
            ]
            finer = SPLIT_FACTOR * resolution * density[0] / max(density[1], 1e-300)
            found = subgraph.partition(finer, settings.random_seed, settings.leiden)
            trial = [nodes[part] for part in groups(without_small(found, subgraph.sizes, settings))]
            after = markers.assess(markers.hits_in(trial))
            # Shattering a good genome also lowers the excess.
            harmless = after.high.sum() >= quality.high[label] and after.medium.sum() >= quality.medium[label]
            if trial and after.excess.sum() < quality.excess[label] and harmless:
                parts = trial
        members += parts
    return labels_of(members, len(labels))


def rescue_nearly_complete(labels: Ints, network: Network, markers: Markers) -> Ints:
    """Let each nearly complete bin take the neighbours all of whose markers it lacks, closest first."""
    labels, hits = labels.copy(), markers.hits(labels)
    completeness, present = markers.assess(hits).completeness, hits.sum(axis=2) > 0
    # No bin loses a contig to one that is less complete. The last entry stands for the unbinned.
    standing = np.append(completeness, 0)
    carries = markers.presence.sum(axis=1) > 0
    for label in np.flatnonzero((completeness >= RESCUE_RANGE[0]) & (completeness < RESCUE_RANGE[1])):
        pull = network.adjacency[np.flatnonzero(labels == label)].sum(axis=0)
        near = np.flatnonzero((pull > 0) & carries & (standing[labels] < completeness[label]))
        for node in near[np.argsort(-pull[near], kind="stable")]:
            carried = markers.presence[[node]].indices
            if not present[label, carried].any():
                present[label, carried] = True
                labels[node] = label
    return labels


def _least_size(settings: Settings) -> int:
    return max(1, min(MIN_CLUSTER, settings.min_bin_size))


def without_small(partition: Ints, sizes: Ints, settings: Settings) -> Ints:
    large = np.bincount(partition + 1, sizes)[1:] >= _least_size(settings)
    return np.append(np.where(large, np.cumsum(large) - 1, UNBINNED), UNBINNED)[partition]


def _weight_at_home(labels: Ints, network: Network) -> Floats:
    """The share of each node's edge weight that stays in its cluster."""
    edges = network.adjacency.tocoo()
    inside = edges.data * (labels[edges.row] == labels[edges.col])
    at_home, total = (np.bincount(edges.row, weights, len(labels)) for weights in (inside, edges.data))
    return ratio(at_home, total, empty=1)
