"""InfoNCE over several views per contig, with weighted negatives."""

import torch
from torch import Tensor

from amber.settings import Settings

ATTENUATION = 0.5
DAMAGE_SCALE = 0.2
VARIANCE_FLOOR = 0.001


def pair_weights(owner: Tensor, markers: Tensor, damage: Tensor, settings: Settings) -> Tensor:
    """The weight of each example in each other's denominator.

    `markers` has a 1 for each marker that an example's contig carries; `damage` is its damage summary.
    """
    weights = torch.ones(len(owner), len(owner), device=owner.device)
    if settings.damage_infonce:
        confidence, rate, share, variance = damage.T
        z_squared = (share[:, None] - share) ** 2 / (variance[:, None] + variance + VARIANCE_FLOOR)
        alike = (torch.exp(-(rate[:, None] - rate).abs() / DAMAGE_SCALE) + torch.exp(-z_squared / 2)) / 2
        weights = 1 - ATTENUATION * confidence[:, None] * confidence * (1 - alike)
    if settings.scg_infonce:
        weights = weights.masked_fill(markers @ markers.T > 0, settings.scg_boost)
    # Another example of the same contig is no negative; an example's own views always count once.
    return weights.masked_fill(owner[:, None] == owner, 0) + torch.eye(len(owner), device=owner.device)


def info_nce_gradient(vectors: Tensor, weights: Tensor, temperature: float) -> Tensor:
    """`vectors` is (view, example, dimension), of unit length. An example's other views are its positives.

    `weights` is symmetric, which saves a product of matrices that autograd would not know to save.
    """
    views, examples, _ = vectors.shape
    flat = vectors.flatten(0, 1)
    affinity = ((flat / temperature) @ flat.T).float().exp_()
    affinity.view(views, examples, views, examples).mul_(weights[:, None])
    shares = 1 / affinity.fill_diagonal_(0).sum(1)
    push = (affinity.mul_(shares[:, None] + shares) @ flat).view_as(vectors)
    pull = 2 * (vectors.sum(0) - vectors) / (views - 1)
    return (push - pull) / (temperature * len(flat))
