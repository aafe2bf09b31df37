"""Deamination by distance from each end of a molecule: δ(p) = amplitude · exp(−decay · p)."""

from typing import NamedTuple

import numpy as np

from amber.arrays import Floats, Numbers, ratio
from amber.reads.layout import C_C, C_T, FIVE_PRIME, G_A, G_G, POSITIONS, T_C, T_T, THREE_PRIME
from amber.settings import LibraryType

DECAYS = np.geomspace(0.05, 5, 120)
_SHAPES = np.exp(-np.outer(np.arange(POSITIONS), DECAYS))


class Substitutions(NamedTuple):
    changed: Floats
    sites: Floats

    @classmethod
    def of(cls, pairings: Numbers, kept: int, changed: int) -> "Substitutions":
        count = pairings[..., changed].astype(np.float64)
        return cls(count, count + pairings[..., kept])

    @property
    def rate(self) -> Floats:
        return ratio(self.changed, self.sites)

    def pooled(self, axis: int | tuple[int, ...] = -1) -> "Substitutions":
        return Substitutions(self.changed.sum(axis), self.sites.sum(axis))


class Curve(NamedTuple):
    """One value per end."""

    amplitude: Floats  # at the terminal base, above the background
    decay: Floats
    error: Floats  # standard error of the amplitude


def deamination(pairings: Numbers, single_stranded: bool) -> Substitutions:
    """By end and position. Filling in a double-stranded molecule turns its 3′ C>T into G>A."""
    five = Substitutions.of(pairings[..., FIVE_PRIME, :, :], C_C, C_T)
    three = Substitutions.of(pairings[..., THREE_PRIME, :, :], *((C_C, C_T) if single_stranded else (G_G, G_A)))
    return Substitutions(*(np.stack(ends, axis=-2) for ends in zip(five, three, strict=True)))


def background(pairings: Numbers) -> Floats:
    """The transition rate that errors and strain differences give without any damage.

    Damage raises 5′ G>A a little, and T>C wherever the assembler took it for the consensus: take the lower.
    """
    g_to_a = Substitutions.of(pairings[..., FIVE_PRIME, :, :], G_G, G_A).pooled().rate
    t_to_c = Substitutions.of(pairings, T_T, T_C).pooled((-2, -1)).rate
    return np.nan_to_num(np.fmin(g_to_a, t_to_c))


def is_single_stranded(pairings: Numbers, library_type: LibraryType = "auto") -> bool:
    """Whether a whole library's 3′ ends show clearly more C>T than G>A."""
    if library_type != "auto":
        return library_type == "ss"
    single, double = (deamination(pairings[:, :2], kind).pooled() for kind in (True, False))
    variance = sum(ratio(s.changed + 1, s.sites**2)[THREE_PRIME] for s in (single, double))
    excess = single.rate[THREE_PRIME] - 1.5 * double.rate[THREE_PRIME]
    return bool(excess > 3 * np.sqrt(variance))


def fit_curve(damage: Substitutions, floor: Floats) -> Curve:
    """Least squares, weighted by sites. NaN without sites, and the decay also without damage."""
    excess = damage.changed - damage.sites * floor[..., None, None]
    overlap, weight = (excess @ _SHAPES).clip(0), damage.sites @ _SHAPES**2
    best = ratio(overlap**2, weight, empty=0).argmax(axis=-1)[..., None]
    overlap, weight, noise = (
        np.take_along_axis(table, best, -1)[..., 0] for table in (overlap, weight, damage.changed @ _SHAPES**2)
    )
    amplitude = ratio(overlap, weight).clip(max=1)
    return Curve(amplitude, np.where(amplitude > 0, DECAYS[best[..., 0]], np.nan), ratio(np.sqrt(noise + 1), weight))
