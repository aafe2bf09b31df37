"""DeepSVDD (Ruff et al. 2018): a small network that draws normal samples towards one point.

It has no biases, a fixed centre away from the origin and an unbounded activation, so that no weights give
every input the centre. The search also passes over networks that have become blind to change.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from amber.core.arrays import Floats, Ints
from amber.core.storage import Part

LEAK = 0.1
OFFSET = 2.0  # without biases, inputs must lie away from the origin


@dataclass(frozen=True)
class Design(Part):
    view: int  # which of a space's sets of columns it reads
    hidden: list[int]
    dropout: float
    l2: float
    autoencoder: bool


def activate(values: Any) -> Any:
    """Leaky ReLU, for arrays and tensors alike."""
    return LEAK * values + (1 - LEAK) * values.clip(min=0)


@dataclass(frozen=True, eq=False)
class Inputs(Part):
    columns: Ints
    mean: Floats
    radius: float

    @classmethod
    def of(cls, points: Floats, columns: Ints) -> "Inputs":
        chosen = points[:, columns]
        return cls(columns, chosen.mean(axis=0), float(np.sqrt(chosen.var(axis=0).sum())) or 1)

    def __call__(self, points: Floats) -> Floats:
        centred = (points[:, self.columns] - self.mean) / self.radius
        return (centred + OFFSET / np.sqrt(len(self.columns))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Sphere(Part):
    design: Design
    inputs: Inputs
    first: Floats
    second: Floats
    centre: Floats
    radius: float  # the median distance of the samples that it learned from

    def distances(self, points: Floats) -> Floats:
        mapped = activate(self.inputs(points) @ self.first) @ self.second
        return np.linalg.norm(mapped - self.centre, axis=1) / self.radius
