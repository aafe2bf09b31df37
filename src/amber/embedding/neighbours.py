"""Nearest neighbours of unit vectors, by cosine."""

import math

import faiss
import numpy as np
import torch
from faiss.contrib.ivf_tools import add_preassigned, search_preassigned

from amber.core.arrays import Floats, Ints

MAX_EXACT_ON_CPU = 12_000
# Beyond that, vectors are grouped into cells, and each is compared with those of the nearest cells.
CELLS_PER_ROOT, LEAST_CELLS = 2.5, 8
LEAST_COMPARED, COMPARED_PER_NEIGHBOUR = 1000, 10
QUERIES_AT_ONCE, SIMILARITIES_AT_ONCE = 10_000, 1 << 30
BLOCK = 32
ALIGNMENT = 8  # tensor cores need every side of a product to be a multiple of this


def nearest(vectors: Floats, k: int, device: torch.device) -> tuple[Floats, Ints]:
    """Each vector's k most similar, as a rule itself among them. A missing neighbour is -1."""
    if device.type == "cuda":
        if not faiss.get_num_gpus():
            return _exact_in_torch(torch.from_numpy(vectors).to(device), k)
        return faiss.knn_gpu(
            faiss.StandardGpuResources(), vectors, vectors, k, metric=faiss.METRIC_INNER_PRODUCT
        )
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


def _exact_in_torch(vectors: torch.Tensor, k: int) -> tuple[Floats, Ints]:
    """For a GPU without faiss-gpu. Half precision shortlists, and full precision ranks."""
    count, width = vectors.shape
    coarse = torch.nn.functional.pad(vectors.half(), (0, -width % ALIGNMENT, 0, -count % (ALIGNMENT * BLOCK)))
    step, similarities, neighbours = ALIGNMENT * max(1, SIMILARITIES_AT_ONCE // count // ALIGNMENT), [], []
    for rows, coarse_rows in zip(vectors.split(step), coarse[:count].split(step), strict=True):
        products = coarse_rows @ coarse.T
        products[:, count:] = -torch.inf
        shortlist = _highest_columns(products, min(2 * k, count)).sort().values
        best = torch.einsum("rd,rkd->rk", rows, vectors[shortlist]).topk(k)
        similarities.append(best.values)
        neighbours.append(shortlist.gather(1, best.indices).int())
    return torch.cat(similarities).cpu().numpy(), torch.cat(neighbours).cpu().numpy()


def _highest_columns(products: torch.Tensor, count: int) -> torch.Tensor:
    """Selection costs more than the products do, and the best n lie in the n blocks of highest maximum."""
    # Block b holds every column that is b modulo the number of blocks, which is quickest to reduce.
    maxima = products.unflatten(1, (BLOCK, -1)).amax(1)
    blocks = maxima.topk(min(count, maxima.shape[1]), sorted=False).indices
    columns = (
        blocks[:, None] + maxima.shape[1] * torch.arange(BLOCK, device=blocks.device)[:, None]
    ).flatten(1)
    return columns.gather(1, products.gather(1, columns).topk(count, sorted=False).indices)
