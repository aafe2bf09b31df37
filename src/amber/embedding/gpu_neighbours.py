"""Exact nearest neighbours of unit vectors on a GPU."""

import faiss
import torch

from amber.core.arrays import Floats, Ints

SIMILARITIES_AT_ONCE = 1 << 30
BLOCK = 32
ALIGNMENT = 8  # tensor cores need every side of a product to be a multiple of this


def nearest_on_gpu(vectors: Floats, k: int) -> tuple[Floats, Ints]:
    if not faiss.get_num_gpus():
        return _exact_in_torch(torch.from_numpy(vectors).cuda(), k)
    return faiss.knn_gpu(faiss.StandardGpuResources(), vectors, vectors, k, metric=faiss.METRIC_INNER_PRODUCT)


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
