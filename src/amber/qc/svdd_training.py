"""Training DeepSVDD, many networks at a time, and the search of the published grid."""

from dataclasses import replace
from itertools import product

import numpy as np
import torch

from amber.core.adamw import AdamW
from amber.core.arrays import Bools, Floats, Ints, thinned
from amber.core.parallel import gather
from amber.qc.svdd import Design, Inputs, Sphere, activate
from amber.settings import Settings

HIDDEN = [10, 5], [20, 10], [30, 15], [50, 20]
DROPOUTS = L2S = 0.0, 0.1, 0.2
AUTOENCODERS: dict[str, tuple[bool, ...]] = {"search": (False, True), "on": (True,), "off": (False,)}
# The search takes fewer and longer steps.
EPOCHS, EPOCHS_IN_SEARCH, TOTAL_RATE = 400, 100, 1.2
# The samples that a network learns from, and one in the search. The other detectors use all.
MOST_SAMPLES, MOST_IN_SEARCH = 200, 80
SMALLEST_CENTRE = 0.1
NUDGES = 10


def train(
    points: Floats, views: list[Ints], designs: list[Design], seed: int, epochs: int = EPOCHS
) -> list[Sphere]:
    """One network per design. They must agree in their view and their widths."""
    torch.set_num_threads(1)
    generator = torch.Generator().manual_seed(seed)
    inputs = Inputs.of(points, views[designs[0].view])
    data = torch.from_numpy(inputs(thinned(points, MOST_SAMPLES)))
    width, (wide, narrow) = data.shape[1], designs[0].hidden
    dropout, l2, autoencoder = (
        torch.tensor([float(getattr(design, name)) for design in designs])[:, None, None]
        for name in ("dropout", "l2", "autoencoder")
    )
    first, second, third, fourth = layers = [
        (torch.randn(len(designs), *shape, generator=generator) / min(shape[0], wide) ** 0.5).requires_grad_()
        for shape in ((width, wide), (wide, narrow), (narrow, wide), (wide, width))
    ]
    centre = (activate(data @ first) @ second).mean(dim=1, keepdim=True).detach()
    centre = centre.abs().clip(min=SMALLEST_CENTRE).copysign(centre)
    optimiser = AdamW(layers, TOTAL_RATE / epochs, decay=0)
    for _ in range(epochs):
        hidden = activate(data @ first)
        if dropout.any():
            hidden = hidden * ((torch.rand(hidden.shape[1:], generator=generator) >= dropout) / (1 - dropout))
        mapped = hidden @ second
        loss = (mapped - centre).square().sum()
        if autoencoder.any():
            loss = loss + (autoencoder * (activate(mapped @ third) @ fourth - data).square()).sum()
        loss = loss / len(data) + sum((l2 * layer.square()).mean(dim=(1, 2)).sum() for layer in layers)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    spheres = [
        Sphere(
            design,
            inputs,
            first[number].numpy(force=True),
            second[number].numpy(force=True),
            centre[number].numpy(),
            1,
        )
        for number, design in enumerate(designs)
    ]
    return [replace(each, radius=float(np.median(each.distances(points))) or 1) for each in spheres]


def search(points: Floats, views: list[Ints], is_held_out: Bools, settings: Settings, threads: int) -> Design:
    """The design that best tells held-out normal samples from the same samples with noise added."""
    held_out, kept = (
        thinned(points[is_held_out], MOST_IN_SEARCH),
        thinned(points[~is_held_out], MOST_IN_SEARCH),
    )
    noise = np.random.default_rng(settings.qc_seed).normal(size=(NUDGES, *held_out.shape))
    nudged = (held_out + noise * points.std(axis=0)).reshape(-1, points.shape[1])

    def contrasts(shape: tuple[int, list[int]]) -> list[tuple[float, Design]]:
        grid = product(DROPOUTS, L2S, AUTOENCODERS[settings.autoencoder])
        designs = [Design(*shape, dropout, l2, autoencoder) for dropout, l2, autoencoder in grid]
        found = []
        for sphere in train(kept, views, designs, settings.qc_seed, EPOCHS_IN_SEARCH):
            normal, other = (np.log(sphere.distances(each) + 1e-9) for each in (held_out, nudged))
            spread = np.sqrt(normal.var() + other.var() + 1e-9)
            found.append((float((other.mean() - normal.mean()) / spread), sphere.design))
        return found

    tried = gather(contrasts, product(range(len(views)), HIDDEN), threads)
    return max((each for found in tried for each in found), key=lambda each: each[0])[1]
