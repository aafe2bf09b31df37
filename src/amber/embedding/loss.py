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


def info_nce(vectors: Tensor, weights: Tensor, temperature: float) -> Tensor:
    """`vectors` is (view, example, dimension), of unit length. An example's other views are its positives."""
    views, examples, _ = vectors.shape
    flat = vectors.flatten(0, 1)
    log_weights = weights.log().repeat(views, views).fill_diagonal_(-torch.inf)
    logits = torch.addmm(log_weights, flat, flat.T, alpha=1 / temperature).float()
    # The sum over ordered pairs of views, without building them.
    positives = (vectors.sum(0) ** 2).sum() - (flat**2).sum()
    return logits.logsumexp(1).mean() - positives / (temperature * examples * views * (views - 1))
