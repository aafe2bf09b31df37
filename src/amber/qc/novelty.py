"""Sequence that no normal sample has.

Some reads are always new, since sketches are incomplete. How many follows from the reads that just one, two
or three subjects share, much as in Good–Turing estimation. The excess over that is the anomaly.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import logsumexp

from amber.core.arrays import Floats, groups
from amber.core.parallel import gather
from amber.core.storage import Part
from amber.qc.axes import FEWEST_READS
from amber.qc.depth import shrinkage
from amber.qc.reference import Cells, Reference, SharingCounts
from amber.qc.samples import Sample, subject_numbers
from amber.qc.sketch import Sketch

RIDGE = 3.0  # in units of sampling variance
SHARPNESS = 2.0  # of the soft maximum over cells
# The prediction rests on counts too, so an excess is noisier than one count.
NOISE = 4.0
PRIOR_SAMPLES = 2


def _sketch(sample: Sample) -> Sketch:
    assert sample.reads
    return sample.reads.sketch


def _arranged(counts: list[SharingCounts]) -> tuple[Floats, Floats]:
    """By cell and sample: the share of new reads, and the values that predict it."""
    shares, error_covariates = map(np.array, zip(*counts, strict=True))
    known = np.moveaxis(shares[..., 1:], 0, 1)
    return shares[..., 0].T, np.dstack(
        [known, np.broadcast_to(error_covariates, (len(known), *error_covariates.shape))]
    )


@dataclass(frozen=True, eq=False)
class Trend(Part):
    """A ridge regression per cell."""

    mean: Floats
    slopes: Floats
    level: Floats

    @classmethod
    def of(cls, new: Floats, predictors: Floats, depth: float) -> Self:
        mean = predictors.mean(axis=1, keepdims=True)
        centred = predictors - mean
        penalty = RIDGE * (mean + 1 / depth) / depth * np.eye(predictors.shape[2])
        slopes = np.linalg.solve(centred.mT @ centred + penalty, centred.mT @ new[..., None])
        return cls(mean, slopes, new.mean(axis=1, keepdims=True))

    def expected(self, predictors: Floats) -> Floats:
        return (self.level + ((predictors - self.mean) @ self.slopes)[..., 0]).clip(0, 1)

    def excess(self, new: Floats, predictors: Floats) -> Floats:
        """By sample and cell, in square roots."""
        return (np.sqrt(new.clip(0)) - np.sqrt(self.expected(predictors))).T


@dataclass(frozen=True, eq=False)
class Novelty(Part):
    detectors: ClassVar = {"new_reads": 1.0}
    reference: Reference
    trend: Trend
    variances: Floats  # of each cell's excess
    usual_depth: float

    @staticmethod
    def has(sample: Sample) -> bool:
        return sample.reads is not None and len(sample.reads.sketch.sizes) >= FEWEST_READS

    @classmethod
    def calibrate(cls, samples: list[Sample], threads: int) -> tuple[Self, Floats]:
        """As `Cloud.calibrate`."""
        sketches, subjects = list(map(_sketch, samples)), subject_numbers(samples)
        reference = Reference(sketches, subjects, Cells.of(sketches))
        _ = reference.table
        new, predictors = _arranged(gather(reference.sharing_counts, sketches, threads))
        depth, excess = float(np.median([len(sketch.sizes) for sketch in sketches])), np.empty(new.T.shape)
        for number, own in enumerate(groups(subjects)):
            others = subjects != number
            excess[own] = Trend.of(new[:, others], predictors[:, others], depth).excess(
                new[:, own], predictors[:, own]
            )

        def variances(rows: Floats) -> Floats:
            return ((rows**2).sum(axis=0) + PRIOR_SAMPLES / (4 * depth)) / (len(rows) + PRIOR_SAMPLES)

        held_out = np.empty((len(samples), 1))
        for number, own in enumerate(groups(subjects)):
            spread = variances(excess[subjects != number])
            held_out[own] = _distances(excess[own], [samples[at] for at in own], spread, depth)
        return cls(reference, Trend.of(new, predictors, depth), variances(excess), depth), held_out

    def distances(self, samples: list[Sample]) -> Floats:
        excess = self.trend.excess(
            *_arranged([self.reference.sharing_counts(_sketch(each)) for each in samples])
        )
        return _distances(excess, samples, self.variances, self.usual_depth)

    def describe(self, sample: Sample) -> str:
        new, predictors = _arranged([self.reference.sharing_counts(_sketch(sample))])
        cell = (self.trend.excess(new, predictors)[0] / np.sqrt(self.variances))[:-1].argmax()
        expected, gc = self.trend.expected(predictors)[-1, 0], self.reference.cells.gc[cell]
        return (
            f"{new[-1, 0]:.1%} of its reads are in no normal sample (expected {expected:.1%}), "
            f"above all near {gc:.0%} GC"
        )


def _distances(excess: Floats, samples: list[Sample], variances: Floats, usual_depth: float) -> Floats:
    depths = np.array([len(_sketch(sample).sizes) for sample in samples])
    steps = excess * shrinkage(variances, depths / NOISE, usual_depth / NOISE) / np.sqrt(variances)
    return np.arcsinh(
        logsumexp(SHARPNESS * steps, axis=1, b=1 / steps.shape[1], keepdims=True) / SHARPNESS / 2
    )
