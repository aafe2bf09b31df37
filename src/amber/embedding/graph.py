"""The graph stage: each restart's neighbour graph, and their mean."""

import numpy as np
from scipy.sparse import csr_array, triu

from amber.core.arrays import Floats, offsets_of
from amber.core.parallel import stream
from amber.embedding.neighbours import nearest
from amber.embedding.results import Embedding, Graph
from amber.features.table import Features
from amber.settings import Settings

# The usual length of each block of values that is appended to the unit-length embedding.
DAMAGE_NORM, CHAOS_NORM = 0.3, 0.15


def consensus_graph(
    features: Features, embeddings: list[Embedding], settings: Settings, threads: int = 1
) -> Graph:
    """Join each anchor to its nearest neighbours, and average the restarts' graphs.

    Args:
        features: From `extract_features`.
        embeddings: One per restart, in any order.

    Returns:
        Edges of shape (edges, 2) between anchors, and their weights from 0 to 1.
    """
    nodes, device = len(features.anchors), _device(embeddings, settings)
    if nodes < 2:
        return Graph(features.digest, features.anchors, np.empty((0, 2), np.int32), np.empty(0, np.float32))
    extras = [_scaled(features.damage, DAMAGE_NORM)] if settings.damage_features else []
    extras += [_scaled(features.chaos, CHAOS_NORM)] if settings.chaos_features else []

    def neighbour_graph(embedding: Embedding) -> csr_array:
        vectors = np.hstack([embedding.vectors, *extras], dtype=np.float32)
        vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None].clip(1e-9)
        similarity, neighbour = nearest(vectors, min(settings.k + 1, nodes), device)
        del vectors
        found = neighbour >= 0
        weight = np.exp((similarity[found] - 1) / settings.bandwidth)
        rows = offsets_of(found.sum(axis=1)).astype(np.int32)
        directed = csr_array((weight, neighbour[found].astype(np.int32), rows), shape=(nodes, nodes))
        graph = triu(directed.maximum(directed.T), k=1, format="csr")
        graph.data[graph.data < np.percentile(graph.data, 100 - settings.partgraph_ratio)] = 0
        return graph

    ordered = sorted(embeddings, key=lambda embedding: embedding.restart)
    total = sum(
        stream(neighbour_graph, ordered, threads if device == "cpu" else 1), csr_array((nodes, nodes))
    )
    total.eliminate_zeros()
    total.sort_indices()
    mean = total.tocoo()
    edges = np.column_stack([mean.row, mean.col]).astype(np.int32)
    return Graph(features.digest, features.anchors, edges, (mean.data / len(embeddings)).astype(np.float32))


def _device(embeddings: list[Embedding], settings: Settings) -> str:
    """Where the encoders found no GPU, loading PyTorch to look again would take longer than most graphs."""
    if settings.device != "cuda" and all(embedding.device == "cpu" for embedding in embeddings):
        return "cpu"
    from amber.embedding.device import choose_device

    return choose_device(settings).type


def _scaled(block: Floats, norm: float) -> Floats:
    """Standardised columns, in which a missing value is the mean."""
    known = np.isfinite(block)
    centred = np.where(known, block - np.nansum(block, axis=0) / known.sum(axis=0).clip(1), 0)
    return (centred / centred.std(axis=0).clip(1e-6)).clip(-4, 4) * norm / np.sqrt(block.shape[1])
