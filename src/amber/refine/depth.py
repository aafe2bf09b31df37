"""Depth in each library, as it really spreads within a genome.

Most of a genome's contigs keep close to one depth. The others are repeats, or mobile or conserved regions
that gather other genomes' reads, and they stray in all libraries at once. So a component has a core and an
outlying state, each a multivariate Student's t of log depths with a covariance of its own.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from amber.core.arrays import Floats, Ints
from amber.core.compiled import kernel, summing_kernel
from amber.refine.shortlist import add_log_distances, quick_log
from amber.refine.terms import ContigSubset, log_sum_exp, read_covariates, relative_length

CORE, OUTLYING = 0, 1
FREEDOM = 5.0
FLOOR = 1e-3  # molecules per base, added so that an absent genome has a logarithm
LENGTH_POWER = -0.5  # of the variance between contigs
FIRST_SPREADS = np.array([0.12, 0.7])
FIRST_CORE_SHARE, STATE_PSEUDOCOUNTS = 0.8, np.array([9.0, 1.0])
MAX_OUTLYING_SHARE, LEAST_OUTLYING_SPREAD = 0.35, 0.3
# Contigs' worth of belief that each state is centred on the component's median.
CENTRE_PSEUDOCOUNTS = np.array([0.01, 5])
PRIOR_CONTIGS = 8  # the same for the usual covariance, with two more for each library
FIT_ITERATIONS = 3
# How far depth may follow GC content and 1 / length, as standard deviations of the slopes.
SLOPE_PRIORS = np.array([2.0, 100.0])


class States(NamedTuple):
    """By component and state. Along `axes`, sampling error is 1 / length and the spread has no covariance."""

    centre: Floats  # library
    axes: Floats  # axis, library
    variance: Floats  # axis: between contigs of typical length
    constant: Floats  # the log of the state's share, and of the axes' determinant
    covariance: Floats  # library, library

    @classmethod
    def of(cls, centre: Floats, covariance: Floats, share: Floats) -> "States":
        noise = np.sqrt(_sampling_variance(centre))
        variance, axes = np.linalg.eigh(covariance / (noise[..., None] * noise[..., None, :]))
        axes = np.ascontiguousarray(axes.swapaxes(-1, -2) / noise[..., None, :])
        return cls(centre, axes, variance.clip(0), np.log(share) - np.log(noise).sum(axis=-1), covariance)


def _sampling_variance(level: Floats) -> Floats:
    """Of a log depth, times the contig's length. Stray reads reach even an absent genome."""
    return (np.exp(level) - 0.7 * FLOOR).clip(0.3 * FLOOR) * np.exp(-2 * level)


@summing_kernel
def _log_densities(
    levels: Floats, lengths: Floats, scales: Floats, contigs: Ints, components: Ints, states: States
) -> tuple[Floats, Floats]:
    """By pair and state: the log density, and the squared distance in standard deviations."""
    size = levels.shape[1]
    densities, distances = np.empty((2, len(contigs), states.centre.shape[1]), np.float32)
    offset = np.empty(size)
    for pair in range(len(contigs)):
        contig, component = np.uint64(contigs[pair]), np.uint64(components[pair])
        sampling = 1 / lengths[contig]
        for state in range(densities.shape[1]):
            for library in range(size):
                offset[library] = levels[contig, library] - states.centre[component, state, library]
            distance = logs = 0.0
            for axis in range(size):
                along = 0.0
                for library in range(size):
                    along += states.axes[component, state, axis, library] * offset[library]
                variance = states.variance[component, state, axis] * scales[contig] + sampling
                distance += along * along / variance
                logs += quick_log(variance)
            logs += (FREEDOM + size) * quick_log(1 + distance * (1 / FREEDOM))
            densities[pair, state] = states.constant[component, state] - logs / 2
            distances[pair, state] = distance
    return densities, distances


@kernel
def _scatter(offsets: Floats, weights: Floats, owner: Ints, count: int) -> Floats:
    """Weighted sums of outer products, by component and state."""
    _, states, size = offsets.shape
    total = np.zeros((count, states, size, size))
    for row, component in enumerate(owner):
        for state in range(states):
            for first in range(size):
                weighted = weights[row, state] * offsets[row, state, first]
                for second in range(size):
                    total[component, state, first, second] += weighted * offsets[row, state, second]
    return total


@dataclass(frozen=True)
class Depth:
    molecules: Floats  # contig, library
    lengths: Floats
    scales: Floats  # of the variance between contigs, by each one's length
    covariates: Floats  # contig: GC content, and 1 / length for the reads that contigs' ends lose
    slopes: Floats  # covariate, library
    levels: Floats  # contig, library: log molecules per base, with the covariates' effects taken out
    usual: Floats  # state, library, library: the covariance that components lean on

    @classmethod
    def of(cls, molecules: Floats, lengths: Floats, gc: Floats) -> Self:
        size = molecules.shape[1]
        scales = np.exp(LENGTH_POWER * relative_length(lengths))
        covariates = read_covariates(gc, lengths)
        usual = FIRST_SPREADS[:, None, None] ** 2 * (np.eye(size) + 1) / 2
        levels = _levels(molecules, lengths[:, None])
        return cls(molecules, lengths, scales, covariates, np.zeros((2, size)), levels, usual)

    def densities(self, contigs: Ints, components: Ints, states: States) -> tuple[Floats, Floats]:
        return _log_densities(self.levels, self.lengths, self.scales, contigs, components, states)

    def _responsibilities(self, subset: ContigSubset, states: States) -> tuple[Floats, Floats]:
        """By contig and state: the chance of the state, and the contig's weight in its fit."""
        densities, distances = self.densities(subset.contigs, subset.owner, states)
        chance = np.exp(densities - log_sum_exp(densities))
        robust = (FREEDOM + self.levels.shape[1]) / (FREEDOM + distances)
        return chance, chance * robust / self.scales[subset.contigs, None]

    def fit(self, subset: ContigSubset) -> States:
        contigs, owner, starts = subset
        levels, scales = self.levels[contigs], self.scales[contigs]
        median = subset.quantile(levels, 0.5)[:, None]
        distance = np.square(levels - median[owner, 0]).sum(axis=1) / scales
        limits = subset.quantile(distance, FIRST_CORE_SHARE)
        chance = np.eye(2)[(distance > limits[owner]).astype(int)]
        weights, prior_contigs = chance / scales[:, None], PRIOR_CONTIGS + 2 * levels.shape[1]
        for iteration in range(FIT_ITERATIONS):
            counts = subset.total(chance)
            pull = subset.total(weights[:, :, None] * (levels[:, None] - median[owner]))
            centre = median + pull / (subset.total(weights) + CENTRE_PSEUDOCOUNTS)[:, :, None]
            scatter = _scatter(levels[:, None] - centre[owner], weights, owner, len(starts))
            sampling = subset.total(chance / (scales * self.lengths[contigs])[:, None])
            scatter -= np.eye(levels.shape[1]) * (sampling[..., None] * _sampling_variance(centre))[..., None]
            variance, axes = np.linalg.eigh(scatter)
            scatter = (axes * variance.clip(0)[..., None, :]) @ axes.swapaxes(-1, -2)
            covariance = (scatter + prior_contigs * self.usual) / (counts + prior_contigs)[..., None, None]
            # Or the outlying state would shrink onto the core's tails.
            covariance[:, OUTLYING] += LEAST_OUTLYING_SPREAD**2 * (np.eye(levels.shape[1]) + 1) / 2
            counts += STATE_PSEUDOCOUNTS
            outlying = (counts[:, OUTLYING] / counts.sum(axis=1)).clip(max=MAX_OUTLYING_SHARE)
            shares = np.column_stack([1 - outlying, outlying])
            states = States.of(centre, covariance, shares)
            if iteration < FIT_ITERATIONS - 1:
                chance, weights = self._responsibilities(subset, states)
        return states

    def learn(self, subset: ContigSubset) -> Self:
        contigs, owner, _ = subset
        states = self.fit(subset)
        weights = self._responsibilities(subset, states)[1][:, CORE]
        covariates, centre = self.covariates[contigs], states.centre[:, CORE]
        means = subset.total(weights[:, None] * covariates) / (subset.total(weights) + 1e-9)[:, None]
        covariates = covariates - means[owner]
        variance = np.diagonal(states.covariance[:, CORE], axis1=1, axis2=2)[owner]
        variance = variance + _sampling_variance(centre)[owner] / (self.lengths * self.scales)[contigs, None]
        # Near the floor, a level no longer follows the depth.
        gain = (1 - FLOOR * np.exp(-centre)).clip(0)[owner]
        precision, offsets = weights[:, None] / variance, self.levels[contigs] - centre[owner]
        information = np.einsum("cl,ci,cj->lij", precision * gain**2, covariates, covariates)
        pull = (precision * gain * offsets).T @ covariates - self.slopes.T / SLOPE_PRIORS**2
        step = np.linalg.solve(information + np.diag(SLOPE_PRIORS**-2), pull[..., None])[..., 0]
        slopes = self.slopes + step.T
        levels = _levels(self.molecules, self.lengths[:, None] * np.exp(self.covariates @ slopes))
        # The typical genome's, so that a few impure components do not widen all.
        sizes = np.trace(states.covariance, axis1=2, axis2=3)[..., None, None]
        usual = (states.covariance / sizes).mean(axis=0) * np.median(sizes, axis=0)
        usual[OUTLYING] = self.usual[OUTLYING]
        return replace(self, slopes=slopes, levels=levels, usual=usual)

    def propose(self, contigs: Ints, states: States, weights: Floats, rank: Floats) -> None:
        """One state without covariances, which takes only a product of matrices."""
        centre, levels = states.centre[:, CORE], self.levels[contigs]
        variance = 2 * np.diagonal(states.covariance[:, CORE], axis1=1, axis2=2)
        variance = FREEDOM * (variance + _sampling_variance(centre) / 1000)
        terms = np.hstack([1 / variance, -2 * centre / variance], dtype=np.float32)
        products, ones = np.hstack([levels**2, levels]) @ terms.T, np.ones_like(weights)
        norms = (centre**2 / variance).sum(axis=1).astype(np.float32)
        add_log_distances(rank, weights * (-(FREEDOM + levels.shape[1]) / 4), products, ones, norms, ones)


def thinned_centre(centre: Floats, share: Floats) -> Floats:
    """The levels of a share of the molecules."""
    return np.log((np.exp(centre) - FLOOR).clip(0) * share + FLOOR)


def _levels(molecules: Floats, exposure: Floats) -> Floats:
    padded = molecules + FLOOR * exposure
    # The second term undoes the bias of a small count's logarithm.
    return (np.log(padded / exposure) + molecules / (2 * padded**2)).astype(np.float32)
