"""Deamination by distance from each end of a molecule: δ(p) = amplitude · exp(−decay · p)."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Floats, Numbers, ratio
from amber.reads.layout import C_SITES, C_T, FIVE_PRIME, G_A, G_SITES, POSITIONS, T_C, T_SITES, THREE_PRIME

DECAYS = np.geomspace(0.05, 5, 120)
_SHAPES = np.exp(-np.outer(np.arange(POSITIONS), DECAYS)).astype(np.float32)
Z_95 = 1.96


class Substitutions(NamedTuple):
    changed: Floats
    sites: Floats

    @classmethod
    def of(cls, substitution_counts: Numbers, sites: int, changed: int) -> "Substitutions":
        return cls(
            substitution_counts[..., changed].astype(np.float64),
            substitution_counts[..., sites].astype(np.float64),
        )

    @property
    def rate(self) -> Floats:
        return ratio(self.changed, self.sites)

    @property
    def rate_variance(self) -> Floats:
        return ratio(self.changed + 0.5, self.sites**2)

    def where(self, positions: slice) -> "Substitutions":
        """Pooled over some positions."""
        return Substitutions(self.changed[..., positions], self.sites[..., positions]).pooled()

    def pooled(self, axis: int | tuple[int, ...] = -1) -> "Substitutions":
        return Substitutions(self.changed.sum(axis), self.sites.sum(axis))


class Curve(NamedTuple):
    """One value per end."""

    amplitude: Floats  # at the terminal base, above the background
    amplitude_low: Floats  # 95% interval
    amplitude_high: Floats
    decay: Floats
    decay_low: Floats
    decay_high: Floats
    error: Floats  # standard error of the amplitude

    def rates(self, positions: int) -> Floats:
        """By end and position; 0 without a fit."""
        return np.nan_to_num(
            self.amplitude[..., None] * np.exp(-self.decay[..., None] * np.arange(positions))
        )


def deamination(substitution_counts: Numbers, single_stranded: bool) -> Substitutions:
    """By end and position. Filling in a double-stranded molecule turns its 3′ C>T into G>A."""
    five = Substitutions.of(substitution_counts[..., FIVE_PRIME, :, :], C_SITES, C_T)
    three = Substitutions.of(
        substitution_counts[..., THREE_PRIME, :, :], *((C_SITES, C_T) if single_stranded else (G_SITES, G_A))
    )
    return Substitutions(*(np.stack(ends, axis=-2) for ends in zip(five, three, strict=True)))


def background(substitution_counts: Numbers) -> Floats:
    """The transition rate that errors and strain differences give without any damage.

    Damage raises 5′ G>A a little, and T>C wherever the assembler took it for the consensus: take the lower.
    """
    g_to_a = Substitutions.of(substitution_counts[..., FIVE_PRIME, :, :], G_SITES, G_A).pooled().rate
    t_to_c = Substitutions.of(substitution_counts, T_SITES, T_C).pooled((-2, -1)).rate
    return np.nan_to_num(np.fmin(g_to_a, t_to_c))


def is_single_stranded(substitution_counts: Numbers, library_type: str = "auto") -> bool:
    """Whether a whole library's 3′ ends show clearly more C>T than G>A."""
    if library_type != "auto":
        return library_type == "ss"
    single, double = (deamination(substitution_counts[:, :2], kind).pooled() for kind in (True, False))
    variance = sum(ratio(s.changed + 1, s.sites**2)[THREE_PRIME] for s in (single, double))
    excess = single.rate[THREE_PRIME] - 1.5 * double.rate[THREE_PRIME]
    return bool(excess > 3 * np.sqrt(variance))


def fit_curve(damage: Substitutions, floor: Floats) -> Curve:
    """Least squares, weighted by sites, with profile intervals.

    NaN without sites, and the decay also without damage.
    """
    excess = damage.changed - damage.sites * floor[..., None, None]
    overlap, weight, noise = (
        table.astype(np.float32) @ _SHAPES**power
        for table, power in ((excess, 1), (damage.sites, 2), (damage.changed, 2))
    )
    weight += np.float32(1e-12)
    amplitudes = overlap.clip(0) / weight
    explained = amplitudes * overlap
    best = explained.argmax(axis=-1)[..., None]

    def at_best(table: Floats) -> Floats:
        return np.take_along_axis(table, best, -1)

    variance = (at_best(noise) + 1) / at_best(weight)  # of one site
    slack = Z_95**2 * variance - (at_best(explained) - explained)
    plausible, reach = slack >= 0, np.sqrt(slack.clip(0) / weight)
    seen = damage.sites.sum(axis=-1) > 0
    amplitude = at_best(amplitudes)[..., 0]
    low = (amplitudes - reach).min(axis=-1, where=plausible, initial=1)
    high = (amplitudes + reach).max(axis=-1, where=plausible, initial=0)
    # The decay's interval reaches the first implausible value on either side.
    steps = best[..., 0], plausible.argmax(axis=-1) - 1, len(DECAYS) - plausible[..., ::-1].argmax(axis=-1)
    decays = np.where(amplitude > 0, DECAYS.take(steps, mode="clip"), np.nan)
    error = np.sqrt(variance / at_best(weight))[..., 0]
    return Curve(*np.where(seen, [*np.clip([amplitude, low, high], 0, 1), *decays, error], np.nan))
