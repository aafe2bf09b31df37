"""How decayed a contig's DNA is: its damage and its fragment length, each a Student's t.

A genome's contigs all draw on the libraries in the same shares, so the libraries are pooled, and four numbers
per contig suffice.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from amber.core.arrays import Floats, Ints, ratio, slices, thinned
from amber.core.compiled import kernel
from amber.damage.curve import deamination
from amber.damage.library import LibraryDamage
from amber.reads import layout
from amber.reads.evidence import ReadEvidence
from amber.refine.terms import ContigSubset, log_density, read_covariates, relative_length

DAMAGE, LENGTH = 0, 1
LOG_CLASS_LENGTHS = np.log(layout.CLASS_LENGTHS)
# Positions count toward a contig's damage while they have this much of the terminal rate.
INFORMATIVE_DAMAGE = 0.2
FIT_ITERATIONS = 3
INFLATIONS = np.geomspace(0.35, 32, 14).astype(np.float32)
INFLATION_PRIOR_SD = 0.5  # of its logarithm
# By signal: the log variance between contigs as a quadratic in log length, then the log degrees of freedom.
FIRST_SPREAD = np.array([[2 * np.log(spread), 0, 0, np.log(5)] for spread in (0.15, 0.04)], np.float32)
# How far the signals may follow GC content and 1 / length, as standard deviations of the slopes.
SLOPE_PRIORS = 2, 50
MAX_LEARNING_CONTIGS = 8000
BATCH = 50_000


class DecayLevels(NamedTuple):
    """What is expected of each component, or of each strain of one."""

    level: Floats  # by signal: the log rate of damage, and the mean log length
    length_variance: Floats  # of one molecule's log length
    inflation: Floats  # by signal, of the variance between contigs


class Residuals(NamedTuple):
    value: Floats
    gain: Floats  # its response to the level
    sampling: Floats  # variance
    extra: Floats  # variance between contigs, before inflation
    inflation: Floats  # the component's

    def variance(self, inflation: Floats | float) -> Floats:
        return self.sampling + self.extra * inflation

    def robust_weight(self, inflation: Floats | float, freedom: Floats) -> Floats:
        return (freedom + 1) / (freedom * self.variance(inflation) + self.value**2)


@kernel
def stabilised(count: Floats) -> Floats:
    """Anscombe's transform, which gives a count a sampling variance of 1."""
    return np.float32(2) * np.sqrt(count + np.float32(3 / 8))


@kernel
def _residuals(by_contig: Floats, by_component: Floats, contigs: Ints, components: Ints) -> Floats:
    """The fields of `Residuals`, each by signal and pair."""
    found = np.empty((5, 2, len(contigs)), np.float32)
    value, gain, sampling, extra, inflation = found[0], found[1], found[2], found[3], found[4]
    for pair in range(len(contigs)):
        own, usual = by_contig[np.uint64(contigs[pair])], by_component[np.uint64(components[pair])]
        changed, sites, mean_length, molecules = own[0], own[1], own[2], own[3]
        rate, length, length_variance = usual[0], usual[1], usual[2]
        # Without a molecule there is no mean length, and every component fits alike.
        root, seen = stabilised(sites * rate), molecules > 0
        value[DAMAGE, pair], value[LENGTH, pair] = changed - root, (mean_length - length) * seen
        gain[DAMAGE, pair], gain[LENGTH, pair] = 2 * (sites * rate / root), seen
        sampling[DAMAGE, pair] = 1
        sampling[LENGTH, pair] = length_variance / max(molecules, np.float32(0.5)) if seen else 1
        for signal in range(2):
            extra[signal, pair] = gain[signal, pair] ** 2 * own[4 + signal]
            inflation[signal, pair] = usual[3 + signal]
    return found


def sized_molecules(classes: Ints, lengths: Ints) -> Floats:
    """By length class. A long fragment has fewer places in a short contig: weigh each by those it lacks."""
    room = (1 - layout.CLASS_LENGTHS / lengths[:, None]).clip(0.3)
    return classes[:, : layout.UNSIZED, layout.HALF_FRAGMENTS] / room / 2


def log_length_moments(molecules: Floats) -> tuple[Floats, Floats]:
    """Mean and variance, from molecules by length class."""
    sized = molecules[..., : layout.UNSIZED] + 0.05
    sized /= sized.sum(axis=-1, keepdims=True)
    mean = sized @ LOG_CLASS_LENGTHS
    return mean, (sized @ LOG_CLASS_LENGTHS**2 - mean**2).clip(0.01)


@dataclass(frozen=True)
class Decay:
    value: Floats  # contig, signal: damaged bases, and the sum of log lengths
    exposure: Floats  # what the value is a rate of: sites, and molecules
    squares: Floats  # the sum of squared log lengths
    covariates: Floats  # contig: GC content, and 1 / length
    length_terms: Floats
    slopes: Floats  # covariate, signal
    spread: Floats  # as FIRST_SPREAD

    @classmethod
    def of(cls, libraries: list[ReadEvidence], damage: list[LibraryDamage], gc: Floats) -> Self:
        lengths = libraries[0].lengths
        value, exposure = np.zeros((2, len(lengths), 2), np.float32)
        squares, any_damaged = np.zeros(len(lengths), np.float32), any(each.is_damaged for each in damage)
        for library, whole in zip(libraries, damage, strict=True):
            curve = whole.curve.rates(layout.POSITIONS)
            # A UDG-treated library would only dilute the others.
            informative = (curve >= INFORMATIVE_DAMAGE * curve.max()) & (whole.is_damaged or not any_damaged)
            for rows in slices(len(lengths), BATCH):
                counts = deamination(library.substitution_counts[rows], whole.single_stranded)
                changed, sites = (table[:, informative].sum(axis=1) for table in counts)
                sized = sized_molecules(library.classes[rows], lengths[rows])
                value[rows] += np.column_stack([changed, sized @ LOG_CLASS_LENGTHS])
                exposure[rows] += np.column_stack([sites, sized.sum(axis=1)])
                squares[rows] += sized @ LOG_CLASS_LENGTHS**2
        covariates = read_covariates(gc, lengths)
        length_terms = np.vander(relative_length(lengths), 3, increasing=True).astype(np.float32)
        slopes = np.zeros((2, 2), np.float32)
        return cls(value, exposure, squares, covariates, length_terms, slopes, FIRST_SPREAD)

    @property
    def freedom(self) -> Floats:
        return np.exp(self.spread[:, -1])

    def mean_log_length(self, contigs: Ints) -> Floats:
        return ratio(self.value[contigs, LENGTH], self.exposure[contigs, LENGTH], LOG_CLASS_LENGTHS.mean())

    @cached_property
    def _by_contig(self) -> Floats:
        """All that `_residuals` needs of a contig, in one line of the processor's cache."""
        shift, extra = self.covariates @ self.slopes, np.exp(self.length_terms @ self.spread[:, :-1].T)
        (changed, log_lengths), (sites, molecules) = self.value.T, self.exposure.T
        damage = stabilised(changed), sites * np.exp(shift[:, DAMAGE])
        length = log_lengths / molecules.clip(0.5) - shift[:, LENGTH], molecules
        return np.column_stack([*damage, *length, extra]).astype(np.float32)

    def residuals(self, contigs: Ints, components: Ints, levels: DecayLevels) -> Residuals:
        """By pair and signal, with each signal's values side by side, as NumPy is quickest with them."""
        by_component = np.column_stack(
            [np.exp(levels.level[:, DAMAGE]), levels.level[:, LENGTH], *levels[1:]]
        )
        return Residuals(*_residuals(self._by_contig, by_component, contigs, components).swapaxes(1, 2))

    def log_likelihood(self, contigs: Ints, components: Ints, levels: DecayLevels) -> Floats:
        found = self.residuals(contigs, components, levels)
        return log_density(found.value, found.variance(found.inflation), self.freedom).sum(axis=1)

    def fit(self, subset: ContigSubset, inflations: Floats = INFLATIONS) -> DecayLevels:
        contigs, owner, _ = subset
        value, exposure = subset.total(self.value[contigs]), subset.total(self.exposure[contigs])
        lowest = np.log(0.2 / (exposure[:, DAMAGE] + 1))
        level = ratio(value, exposure, empty=LOG_CLASS_LENGTHS.mean())
        level[:, DAMAGE] = lowest + np.log(5 * value[:, DAMAGE] + 1)
        variance = ratio(subset.total(self.squares[contigs]), exposure[:, LENGTH], 0) - level[:, LENGTH] ** 2
        tables = level, variance.clip(0.01), np.ones_like(level)
        levels = DecayLevels(*(table.astype(np.float32) for table in tables))
        for _ in range(FIT_ITERATIONS):
            found = self.residuals(contigs, owner, levels)
            pull = found.robust_weight(1, self.freedom) * found.gain
            step = ratio(subset.total(pull * found.value), subset.total(pull * found.gain), empty=0)
            levels.level[:] += step.clip(-1, 1)
            levels.level[:, DAMAGE] = levels.level[:, DAMAGE].clip(lowest)
        found = self.residuals(contigs, owner, levels)
        fits = [
            subset.total(log_density(found.value, found.variance(inflation), self.freedom))
            - (np.log(inflation) / INFLATION_PRIOR_SD) ** 2 / 2
            for inflation in inflations
        ]
        return levels._replace(inflation=inflations[np.argmax(fits, axis=0)])

    def learn(self, subset: ContigSubset) -> Self:
        return self._with_learned_slopes(subset)._with_learned_spread(subset)

    def _with_learned_slopes(self, subset: ContigSubset) -> Self:
        contigs, owner, _ = subset
        found = self.residuals(contigs, owner, self.fit(subset))
        weight = found.robust_weight(found.inflation, self.freedom) * found.gain
        information, slopes = weight * found.gain, self.slopes.copy()
        for slope, values, prior_sd in zip(
            slopes, self.covariates[contigs].T[..., None], SLOPE_PRIORS, strict=True
        ):
            centred = values - ratio(subset.total(information * values), subset.total(information), 0)[owner]
            pull = (weight * found.value * centred).sum(axis=0) - slope / prior_sd**2
            slope += pull / ((information * centred**2).sum(axis=0) + prior_sd**-2)
        return replace(self, slopes=slopes)

    def _with_learned_spread(self, subset: ContigSubset) -> Self:
        found, spread = self.residuals(subset.contigs, subset.owner, self.fit(subset)), self.spread.copy()
        for signal in (DAMAGE, LENGTH):
            rows = thinned(np.flatnonzero(found.gain[:, signal]), MAX_LEARNING_CONTIGS)
            # Relative to the median component, so that a few bad ones do not widen all.
            inflation = found.inflation[rows, signal] / np.median(found.inflation[:, signal])
            value, gain, sampling, *_ = (table[rows, signal].astype(np.float64) for table in found)
            terms = self.length_terms[subset.contigs[rows]]
            spread[signal] = _fit_spread(value, sampling, gain**2 * inflation, terms, FIRST_SPREAD[signal])
        return replace(self, spread=spread)


def _fit_spread(value: Floats, sampling: Floats, scale: Floats, terms: Floats, prior: Floats) -> Floats:
    """The most probable row of `Decay.spread`."""

    def cost(parameters: Floats) -> float:
        freedom = np.exp(parameters[-1])
        constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(freedom) / 2
        fit = (
            log_density(value, sampling + scale * np.exp(terms @ parameters[:-1]), freedom) + constant
        ).sum()
        return (((parameters - prior) ** 2) @ (0.3, 2, 10, 1) - fit) / (len(value) + 1)

    bounds = [(-12, 1), (-2, 1), (-0.3, 0.3), (np.log(2), np.log(12))]
    return minimize(
        cost, prior.astype(np.float64), method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}
    ).x
