"""contig_map.tsv: a sample of the contigs, laid out in two dimensions so that similar ones lie together."""

import random
from pathlib import Path

import igraph
import numpy as np

from amber.core.arrays import Floats, Ints, groups
from amber.core.tables import write_table
from amber.features.composition import tetramer_frequencies
from amber.sequence.bins import UNBINNED_NAME, Bins

MOST_CONTIGS = 12_000
LANDMARKS_PER_BIN, FEWEST_LANDMARKS, MOST_LANDMARKS = 12, 1000, 4000
NEIGHBOURS = 10
SHORTEST = 1500


def write_contig_map(
    folder: Path, bins: Bins, depth: Floats, embedded: tuple[Ints, Floats] | None = None
) -> None:
    """From some contigs and their vectors or, without any, from tetramers and depth."""
    contigs, labels = bins.contigs, bins.labels
    candidates = embedded[0] if embedded else np.flatnonzero(contigs.lengths >= SHORTEST)
    picked = _fair_sample(labels[candidates])
    rows = candidates[picked]
    if embedded:
        vectors = embedded[1][picked]
    else:
        vectors = np.sqrt(tetramer_frequencies(contigs.text, contigs.starts[rows], contigs.lengths[rows]))
        vectors = np.column_stack([vectors, 0.1 * np.log1p(np.nan_to_num(depth[rows]))])
        vectors -= vectors.sum(axis=0) / max(1, len(rows))
    x, y = _layout(vectors, min(max(LANDMARKS_PER_BIN * len(bins.names), FEWEST_LANDMARKS), MOST_LANDMARKS)).T
    names = [*bins.names, UNBINNED_NAME]
    columns = {"contig": contigs.take(rows).names, "bin": [names[label] for label in labels[rows]]}
    values = {"length": contigs.lengths[rows], "gc": contigs.gc[rows], "depth": depth[rows], "x": x, "y": y}
    write_table(folder / "contig_map.tsv", columns | values, decimals=3)


def _fair_sample(labels: Ints) -> Ints:
    """In an order that gives every bin its share of any leading part, small bins a little more."""
    rng, turn = np.random.default_rng(0), np.empty(len(labels))
    for members in groups(labels + 1):
        turn[members] = rng.permutation(len(members)) / max(1, len(members)) ** 0.5
    return np.argsort(turn, kind="stable")[:MOST_CONTIGS]


def _layout(vectors: Floats, landmarks: int) -> Floats:
    """The first few are placed by their neighbour graph, and the others among their nearest of those."""
    if len(vectors) <= NEIGHBOURS + 1:
        return np.column_stack([np.arange(len(vectors)), np.zeros(len(vectors))])
    unit = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)).astype(np.float32)
    nearest, similarity = np.empty((len(unit), NEIGHBOURS + 1), int), np.empty((len(unit), NEIGHBOURS + 1))
    for start in range(0, len(unit), 1000):
        block, rows = unit[start : start + 1000] @ unit[:landmarks].T, slice(start, start + 1000)
        nearest[rows] = np.argpartition(-block, NEIGHBOURS, axis=1)[:, : NEIGHBOURS + 1]
        similarity[rows] = np.take_along_axis(block, nearest[rows], axis=1)
    pairs = [(node, other) for node, near in enumerate(nearest[:landmarks].tolist()) for other in near]
    igraph.set_random_number_generator(random.Random(0))
    graph = igraph.Graph(min(landmarks, len(unit)), pairs).simplify()
    places = np.array(graph.layout_umap(min_dist=0.3, epochs=100).coords)
    weights = np.exp((similarity - similarity.max(axis=1, keepdims=True)) / 0.03)
    blended = np.einsum("cn,cnd->cd", weights / weights.sum(axis=1, keepdims=True), places[nearest])
    return np.vstack([places, blended[len(places) :]])
