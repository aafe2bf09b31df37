"""Nearest neighbours of unit vectors, by cosine."""

import faiss
import numpy as np
import torch

from amber.arrays import Floats, Ints

MAX_EXACT_ON_CPU = 12_000
HNSW_LINKS = 16
SIMILARITIES_AT_ONCE = 1 << 29


def nearest(vectors: Floats, k: int, device: torch.device) -> tuple[Floats, Ints]:
    """Each vector's k most similar, as a rule itself among them. A missing neighbour is -1."""
    count, width = vectors.shape
    if device.type == "cuda":
        if not faiss.get_num_gpus():
            return _exact_in_torch(torch.from_numpy(vectors).to(device), k)
        return faiss.knn_gpu(
            faiss.StandardGpuResources(), vectors, vectors, k, metric=faiss.METRIC_INNER_PRODUCT
        )
    # Several threads would build a different HNSW graph each time.
    faiss.omp_set_num_threads(1)
    if count <= MAX_EXACT_ON_CPU:
        return faiss.knn(vectors, vectors, k, metric=faiss.METRIC_INNER_PRODUCT)
    index = faiss.IndexHNSWFlat(width, HNSW_LINKS, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efSearch = 2 * k
    index.add(vectors)
    return index.search(vectors, k)


def _exact_in_torch(vectors: torch.Tensor, k: int) -> tuple[Floats, Ints]:
    """For a GPU without faiss-gpu. Half precision shortlists, and full precision ranks."""
    coarse, similarities, neighbours = vectors.half(), [], []
    for rows in vectors.split(max(1, SIMILARITIES_AT_ONCE // len(vectors))):
        shortlist = (
            (rows.half() @ coarse.T).topk(min(2 * k, len(vectors)), sorted=False).indices.sort().values
        )
        best = torch.einsum("rd,rkd->rk", rows, vectors[shortlist]).topk(k)
        similarities.append(best.values)
        neighbours.append(shortlist.gather(1, best.indices))
    return torch.cat(similarities).cpu().numpy(), torch.cat(neighbours).cpu().numpy().astype(np.int64)
