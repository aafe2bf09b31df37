"""Whether mismatches at the ends of reads are deamination.

Deamination is one substitution, it fades inward, and it strikes each molecule on its own. A remnant of an
adapter or a ligation replaces every base alike, clipped reads and converted DNA mismatch all along, and
copies of one molecule repeat its errors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from amber.core.arrays import Bools, Floats, Numbers, ratio
from amber.damage.curve import Curve, Substitutions, background, deamination, fit_curve
from amber.reads import layout

MIN_AMPLITUDE = 0.01
MIN_Z, MIN_FADING_Z = 4, 1.5
# Deamination must stand this far above the rate at which other bases are read as the same one.
SPECIFICITY = 2
# Damage peaks at the first base, or a little further in where a barcode or a local aligner has spared that.
OUTER, INNER = (slice(1), slice(3), slice(3, 6)), slice(6, None)
MOST_INSIDE = 0.75  # of the peak
MAX_OTHER_MISMATCHES = 0.1
MASKED_SHARE = 0.2


def duplication(totals: Numbers) -> Floats:
    """The factor by which copies, geometric in number, inflate the variance of a count."""
    return (2 * ratio(totals[..., layout.RECORDS], totals[..., layout.DISTINCT], empty=1) - 1).clip(1)


def _look_alikes(substitution_counts: Numbers, single_stranded: bool) -> Substitutions:
    """By end and position: the other two bases that could be read as deamination's, without it."""
    to_t = Substitutions(
        substitution_counts[..., layout.TO_T],
        substitution_counts[..., layout.A_SITES] + substitution_counts[..., layout.G_SITES],
    )
    to_a = Substitutions(
        substitution_counts[..., layout.TO_A],
        substitution_counts[..., layout.C_SITES] + substitution_counts[..., layout.T_SITES],
    )
    reads_as_t = np.array([[True], [single_stranded]])
    return Substitutions(*(np.where(reads_as_t, *tables) for tables in zip(to_t, to_a, strict=True)))


@dataclass(frozen=True, eq=False)
class Ends:
    """Counts by group, end and position, as if from independent molecules."""

    damage: Substitutions
    look_alikes: Substitutions
    substitution_counts: Floats

    @classmethod
    def of(cls, substitution_counts: Numbers, totals: Numbers, single_stranded: Bools, used: Bools) -> Self:
        """From counts by group and library, pooling those that are `used`, each by its own chemistry."""
        independent = substitution_counts[:, used] / duplication(totals[:, used])[..., None, None, None]
        kinds = [(independent[:, single_stranded[used] == kind].sum(axis=1), kind) for kind in (False, True)]
        damage, look_alikes = (
            Substitutions(*np.sum([count(*each) for each in kinds], axis=0))
            for count in (deamination, _look_alikes)
        )
        return cls(damage, look_alikes, independent.sum(axis=1))

    @cached_property
    def curve(self) -> Curve:
        return fit_curve(self.damage, background(self.substitution_counts))

    @cached_property
    def is_masked(self) -> Bools:
        sites = self.damage.sites.sum(axis=1)
        return sites[:, 0] < MASKED_SHARE * sites[:, -1] - 5

    @cached_property
    def _is_foreign(self) -> Bools:
        """By end: whether the terminal bases are often not the molecule's."""
        terminal = self.substitution_counts[:, :, 0]
        other = ratio(terminal[..., layout.OTHER], terminal[..., layout.SITES].sum(axis=-1), empty=0)
        return other >= MAX_OTHER_MISMATCHES

    @cached_property
    def has_remnants(self) -> Bools:
        """Whether something other than deamination changes the ends enough to pass for it, or to hide it."""
        changed, sites = (table[..., 0] for table in self.look_alikes)
        return (self._is_foreign | (changed - 2 * np.sqrt(changed) > MIN_AMPLITUDE / 2 * sites)).any(axis=1)

    @cached_property
    def damaged_ends(self) -> Floats:
        """By end: the significance of its deamination in standard errors, or 0 if it is something else."""
        amplitude, alike = self.curve.amplitude, self.look_alikes.where(slice(1))
        alike_rate = np.nan_to_num(alike.rate)
        error = np.sqrt(self.curve.error**2 + ratio(alike.changed, alike.sites**2, empty=0))
        specific = (amplitude > MIN_AMPLITUDE) & (amplitude > SPECIFICITY * alike_rate) & ~self._is_foreign
        inner = self.damage.where(INNER)
        outer = map(self.damage.where, OUTER)
        fading = [
            ratio(MOST_INSIDE * each.rate - inner.rate, np.sqrt(each.rate_variance + inner.rate_variance), 0)
            for each in outer
        ]
        fades = np.max(fading, axis=0) > MIN_FADING_Z
        return np.where(specific & fades, (amplitude - alike_rate) / error, 0)

    @cached_property
    def is_damaged(self) -> Bools:
        return np.sqrt((self.damaged_ends**2).sum(axis=1)) > MIN_Z

    @cached_property
    def is_undamaged(self) -> Bools:
        """Whether an amplitude of MIN_AMPLITUDE is ruled out."""
        return (np.fmax.reduce(self.curve.amplitude_high, axis=1) < MIN_AMPLITUDE) & ~self.is_masked
