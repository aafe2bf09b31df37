"""Normal samples as a cloud of points, and the detectors that measure how far another lies from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from amber.core.arrays import Floats, Ints
from amber.core.parallel import gather
from amber.core.storage import Part
from amber.qc.axes import Axes, rarity
from amber.qc.depth import shrinkage
from amber.qc.samples import Sample, subject_numbers
from amber.qc.svdd import Design, Sphere
from amber.settings import Settings

# Each fold costs a network. In a large cohort, distances hardly depend on how many samples are held out.
FOLDS, FOLDS_OF_MANY, MANY_SUBJECTS = 10, 3, 300
NEIGHBOURS = 5


@dataclass(frozen=True, eq=False)
class Cloud(Part):
    axes: Axes
    normal: Floats
    units: Floats
    usual_depth: float
    sphere: Sphere | None

    @classmethod
    def calibrate(
        cls, kind: type[Axes], samples: list[Sample], settings: Settings, threads: int, earlier: Self | None
    ) -> tuple[Self, Floats]:
        """The cloud of all samples, and each one's `distances` from a cloud that lacks its subject."""
        subjects = subject_numbers(samples)
        fold = subjects % (FOLDS if subjects.max() < MANY_SUBJECTS else FOLDS_OF_MANY)
        design = earlier.sphere.design if earlier and earlier.sphere else None
        if "svdd" in kind.detectors and not design:
            from amber.qc.svdd_training import search

            whole = cls._of(kind, samples, None, settings)
            design = search(whole.normal / whole.units, whole.views, subjects % 5 == 0, settings, threads)

        def without(left_out: int) -> "Cloud":
            return cls._of(kind, [samples[at] for at in np.flatnonzero(fold != left_out)], design, settings)

        def held_out(left_out: int) -> Floats:
            return without(left_out).distances([samples[at] for at in np.flatnonzero(fold == left_out)])

        distances = np.empty((len(samples), len(kind.detectors)))
        distances[np.argsort(fold, kind="stable")] = np.concatenate(
            gather(held_out, np.unique(fold), threads)
        )
        return cls._of(kind, samples, design, settings), distances

    @classmethod
    def _of(cls, kind: type[Axes], samples: list[Sample], design: Design | None, settings: Settings) -> Self:
        axes = kind.of(samples)
        normal, depths = map(np.array, zip(*map(axes.place, samples), strict=True))
        depth = float(np.median(depths))
        cloud = cls(axes, normal, axes.units(normal, depth), depth, None)
        if design is None:
            return cloud
        from amber.qc.svdd_training import train

        return replace(cloud, sphere=train(normal / cloud.units, cloud.views, [design], settings.qc_seed)[0])

    @property
    def detectors(self) -> dict[str, float]:
        return self.axes.detectors

    @property
    def views(self) -> list[Ints]:
        return self.axes.views(self.normal)

    def distances(self, samples: list[Sample]) -> Floats:
        """By sample and detector, as logarithms."""
        points = self._at_usual_depth(*map(np.array, zip(*map(self.axes.place, samples), strict=True)))
        steps = points / self.units
        nearest = np.sort(cdist(steps, self.normal / self.units), axis=1)[:, :NEIGHBOURS]
        # Less than a step is no distance, however alike the normal samples are.
        found = {"neighbours": np.hypot(nearest.mean(axis=1), 1)}
        if "rarity" in self.detectors:
            found["rarity"] = rarity(points, self.normal) + 0.01
        if self.sphere:
            found["svdd"] = self.sphere.distances(steps) + 1e-3
        return np.log(np.column_stack([found[name] for name in self.detectors]))

    def describe(self, sample: Sample) -> str:
        return self.axes.describe(
            sample, self.axes.place(sample)[0], np.median(self.normal, axis=0), self.units
        )

    @cached_property
    def _components(self) -> tuple[Floats, Floats]:
        """The main directions; and the variance along each, then along any other."""
        count, width = self.normal.shape
        _, singular, directions = np.linalg.svd(self.normal - self.normal.mean(axis=0), full_matrices=False)
        kept, variances = min(count // 2, width), singular**2 / count
        return directions[:kept], np.r_[variances[:kept], variances[kept:].sum() / max(1, width - kept)]

    def _at_usual_depth(self, points: Floats, depths: Floats) -> Floats:
        (directions, variances), mean = self._components, self.normal.mean(axis=0)
        here, usually = (self.axes.shortfall(mean, each) for each in (depths, np.array([self.usual_depth])))
        points = points + (here - usually).clip(0)
        factors, along = shrinkage(variances, depths, self.usual_depth), (points - mean) @ directions.T
        rest = points - mean - along @ directions
        return mean + (along * factors[:, :-1]) @ directions + rest * factors[:, -1:]
