"""Nearest neighbours of unit vectors, by cosine."""

import math

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned, search_preassigned

from amber.core.arrays import Floats, Ints

MAX_EXACT_ON_CPU = 12_000
# Beyond that, vectors are grouped into cells, and each is compared with those of the nearest cells.
CELLS_PER_ROOT, LEAST_CELLS = 2.5, 8
LEAST_COMPARED, COMPARED_PER_NEIGHBOUR = 1000, 10
QUERIES_AT_ONCE = 10_000


def nearest(vectors: Floats, k: int, device: str) -> tuple[Floats, Ints]:
    """Each vector's k most similar, as a rule itself among them. A missing neighbour is -1."""
    if device == "cuda":
        from amber.embedding.gpu_neighbours import nearest_on_gpu

        return nearest_on_gpu(vectors, k)
    faiss.omp_set_num_threads(1)
    if len(vectors) <= MAX_EXACT_ON_CPU:
        return faiss.knn(vectors, vectors, k, metric=faiss.METRIC_INNER_PRODUCT)
    return _in_cells(vectors, k)


def _in_cells(vectors: Floats, k: int) -> tuple[Floats, Ints]:
    count, width = vectors.shape
    cells = round(CELLS_PER_ROOT * math.sqrt(count))
    index = faiss.IndexIVFFlat(faiss.IndexFlatIP(width), width, cells, faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 6, 1, 40
    index.nprobe = max(
        LEAST_CELLS, math.ceil(max(LEAST_COMPARED, COMPARED_PER_NEIGHBOUR * k) * cells / count)
    )
    index.train(vectors)
    closeness, near = index.quantizer.search(vectors, index.nprobe)
    add_preassigned(index, vectors, own := near[:, 0].copy())
    similarities, neighbours = np.empty((count, k), np.float32), np.empty((count, k), np.int32)
    # Cell by cell, so that the cache holds what the next query needs.
    for rows in np.array_split(np.argsort(own, kind="stable"), 1 + count // QUERIES_AT_ONCE):
        found = search_preassigned(index, vectors[rows], k, near[rows], closeness[rows])
        similarities[rows], neighbours[rows] = found
    return similarities, neighbours
