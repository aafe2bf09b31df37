"""The likelihood of a contig's signals under a component: a Student's t for each column."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln

from amber.arrays import Floats, Ints, offsets_of, ratio
from amber.reads import layout as at
from amber.refine.signals import FAMILIES, LOG_CLASS_LENGTHS, Signals, stabilised

MAX_SAMPLE = 800  # contigs that a component is fitted to
FIT_ITERATIONS = 4
INFLATIONS = np.geomspace(0.35, 32, 14).astype(np.float32)
INFLATION_PRIOR_SD = 0.5  # of its logarithm
TYPICAL_LENGTH, LONGEST_TREND = 3000, 40_000
MAX_SPREAD_VALUES = 12_000


@dataclass(frozen=True)
class Spread:
    """How contigs of one genome differ beyond sampling error. Learned from the assembly."""

    gc_slope: Floats  # per column
    edge_slope: Floats  # per column, on 1 / length
    variance: Floats  # per family: its logarithm as a quadratic in log length
    freedom: Floats  # per family

    @classmethod
    def initial(cls, signals: Signals) -> Self:
        flat = np.zeros(len(signals.family), np.float32)
        variance = np.zeros((FAMILIES, 3), np.float32)
        variance[:, 0] = 2 * np.log([0.2, 0.1, 0.15, 0.04])
        return cls(flat, flat, variance, np.full(FAMILIES, 5, np.float32))


class Profiles(NamedTuple):
    """The expected signals of each component, or of each strain of one."""

    level: Floats  # per column: a log rate, or the mean log length
    length_variance: Floats  # per library, of one molecule's log length
    gc: Floats
    inflation: Floats  # per family, of the spread's variance

    def take(self, rows: Ints) -> "Profiles":
        return Profiles(*(table.take(rows, axis=0) for table in self))


class Residuals(NamedTuple):
    value: Floats
    gain: Floats  # its response to the level
    sampling: Floats  # variance
    extra: Floats  # variance between contigs, before inflation

    def variance(self, inflation: Floats | float) -> Floats:
        return self.sampling + self.extra * inflation

    def robust_weight(self, inflation: Floats | float, freedom: Floats) -> Floats:
        return (freedom + 1) / (freedom * self.variance(inflation) + self.value**2)


def _length_terms(lengths: Floats) -> Floats:
    return np.vander(np.log(lengths.clip(max=LONGEST_TREND) / TYPICAL_LENGTH), 3, increasing=True).astype(
        np.float32
    )


def residuals(signals: Signals, spread: Spread, contigs: Ints, profiles: Profiles) -> Residuals:
    """`profiles` has a row for each of `contigs`."""
    counted, lengths = signals.counted, signals.lengths[contigs]
    exposure = signals.exposure.take(contigs, axis=0)
    expected = profiles.level + np.outer(signals.gc[contigs] - profiles.gc, spread.gc_slope)
    expected += np.outer(1 / lengths, spread.edge_slope)
    count = exposure[:, :counted] * np.exp(expected[:, :counted])
    expected[:, :counted] = stabilised(count)
    gain, sampling = np.ones_like(expected), np.ones_like(expected)
    gain[:, :counted] = 2 * count / expected[:, :counted]
    # Without a molecule there is no mean length, and every component fits alike.
    seen = exposure[:, counted:] > 0
    gain[:, counted:] = seen
    np.divide(profiles.length_variance, exposure[:, counted:], out=sampling[:, counted:], where=seen)
    value = signals.observed.take(contigs, axis=0) - expected
    value[:, counted:] *= seen
    extra = gain**2 * np.exp(_length_terms(lengths) @ spread.variance.T)[:, signals.family]
    return Residuals(value, gain, sampling, extra)


def log_density(value: Floats, variance: Floats, freedom: Floats) -> Floats:
    """Student's t, without the constant that depends on its degrees of freedom alone."""
    return -(np.log(variance) + (freedom + 1) * np.log1p(value**2 / (freedom * variance))) / 2


def log_likelihood(signals: Signals, spread: Spread, contigs: Ints, profiles: Profiles) -> Floats:
    found = residuals(signals, spread, contigs, profiles)
    variance = found.variance(profiles.inflation[:, signals.family])
    return log_density(found.value, variance, spread.freedom[signals.family]) @ np.ones_like(spread.gc_slope)


class Sample(NamedTuple):
    """Up to MAX_SAMPLE contigs of each component, component by component."""

    contigs: Ints
    owner: Ints
    starts: Ints

    @classmethod
    def of(cls, members: list[Ints]) -> "Sample":
        chosen = [contigs[:: -(-len(contigs) // MAX_SAMPLE)] for contigs in members]
        sizes = np.array([len(contigs) for contigs in chosen])
        return cls(np.concatenate(chosen), np.repeat(np.arange(len(members)), sizes), offsets_of(sizes)[:-1])

    def total(self, values: Floats | Ints) -> Floats:
        """Sums by component of values that have a row per sampled contig."""
        return np.add.reduceat(values, self.starts, dtype=np.float64)


def log_length_moments(molecules: Floats) -> tuple[Floats, Floats]:
    """Mean and variance, from molecules by length class."""
    sized = molecules[..., : at.UNSIZED] + 0.05
    sized /= sized.sum(axis=-1, keepdims=True)
    mean = sized @ LOG_CLASS_LENGTHS
    return mean, (sized @ LOG_CLASS_LENGTHS**2 - mean**2).clip(0.01)


def fit_profiles(
    signals: Signals, spread: Spread, sample: Sample, inflations: Floats = INFLATIONS
) -> Profiles:
    contigs, owner, counted = sample.contigs, sample.owner, signals.counted
    value, exposure = sample.total(signals.value[contigs]), sample.total(signals.exposure[contigs])
    lowest = np.log(0.2 / (exposure[:, :counted] + 1))
    level = ratio(value, exposure, empty=LOG_CLASS_LENGTHS.mean())
    level[:, :counted] = np.log((value[:, :counted] + 0.2) / (exposure[:, :counted] + 1))
    molecules = [sample.total(library.classes[contigs, :, at.HALVES]) for library in signals.libraries]
    lengths = signals.lengths[contigs]
    profiles = Profiles(
        level.astype(np.float32),
        log_length_moments(np.stack(molecules, axis=1))[1].astype(np.float32),
        (sample.total(signals.gc[contigs] * lengths) / sample.total(lengths)).astype(np.float32),
        np.ones((len(level), FAMILIES), np.float32),
    )
    freedom = spread.freedom[signals.family]
    for _ in range(FIT_ITERATIONS):
        found = residuals(signals, spread, contigs, profiles.take(owner))
        pull = found.robust_weight(1, freedom) * found.gain
        step = ratio(sample.total(pull * found.value), sample.total(pull * found.gain), empty=0)
        profiles.level[:] += step.clip(-1, 1)
        profiles.level[:, :counted] = profiles.level[:, :counted].clip(lowest)
    found = residuals(signals, spread, contigs, profiles.take(owner))
    in_family = signals.family[:, None] == np.arange(FAMILIES)
    fits = [
        sample.total(log_density(found.value, found.variance(inflation), freedom)) @ in_family
        - (np.log(inflation) / INFLATION_PRIOR_SD) ** 2 / 2
        for inflation in inflations
    ]
    return profiles._replace(inflation=inflations[np.argmax(fits, axis=0)])


def learn_spread(signals: Signals, spread: Spread, sample: Sample) -> Spread:
    """One round of improvement, from components that are taken to be genomes."""
    contigs, owner = sample.contigs, sample.owner
    profiles = fit_profiles(signals, spread, sample).take(owner)
    found = residuals(signals, spread, contigs, profiles)
    weight = (
        found.robust_weight(profiles.inflation[:, signals.family], spread.freedom[signals.family])
        * found.gain
    )

    slopes = []
    # Each slope has a prior at 0, as wide as an effect that would matter.
    for covariate, slope, prior_sd in (
        (signals.gc, spread.gc_slope, 2),
        (1 / signals.lengths, spread.edge_slope, 50),
    ):
        values, information = covariate[contigs, None], weight * found.gain
        centred = (
            values - ratio(sample.total(information * values), sample.total(information), empty=0)[owner]
        )
        pull = (weight * found.value * centred).sum(axis=0) - slope / prior_sd**2
        slopes.append(
            (slope + pull / ((information * centred**2).sum(axis=0) + prior_sd**-2)).astype(np.float32)
        )
    spread = replace(spread, gc_slope=slopes[0], edge_slope=slopes[1])

    profiles = fit_profiles(signals, spread, sample).take(owner)
    found = residuals(signals, spread, contigs, profiles)
    variance, freedom = spread.variance.copy(), spread.freedom.copy()
    for family in np.unique(signals.family):
        rows, columns = np.nonzero((found.gain > 0) & (signals.family == family))
        rows, columns = (index[:: 1 + len(index) // MAX_SPREAD_VALUES] for index in (rows, columns))
        # Relative to the median component, so that a few bad ones do not widen all.
        inflation = profiles.inflation[rows, family] / np.median(profiles.inflation[:, family])
        value, gain, sampling, _ = (table[rows, columns].astype(np.float64) for table in found)
        prior = np.append(Spread.initial(signals).variance[family], np.log(5))
        terms = _length_terms(signals.lengths[contigs[rows]])
        *variance[family], log_freedom = _fit_variance(value, sampling, gain**2 * inflation, terms, prior)
        freedom[family] = np.exp(log_freedom)
    return replace(spread, variance=variance, freedom=freedom)


def _fit_variance(value: Floats, sampling: Floats, scale: Floats, terms: Floats, prior: Floats) -> Floats:
    """The most probable coefficients of the extra variance, then the log degrees of freedom."""

    def cost(parameters: Floats) -> float:
        freedom = np.exp(parameters[-1])
        constant = gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - np.log(freedom) / 2
        fit = log_density(value, sampling + scale * np.exp(terms @ parameters[:-1]), freedom).sum()
        return (((parameters - prior) ** 2) @ (0.3, 2, 10, 1) - fit) / (len(value) + 1) - constant * bool(
            len(value)
        )

    bounds = [(-12, 1), (-2, 1), (-0.3, 0.3), (np.log(2), np.log(12))]
    return minimize(cost, prior, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
