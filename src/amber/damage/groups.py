"""Damage, and the verdict on it, for groups of contigs: bins, or whole libraries."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from amber.arrays import Bools, Floats, Ints, Numbers, ratio, sum_by
from amber.damage.curve import Curve, Substitutions, background, deamination, fit_curve
from amber.damage.library import LibraryDamage
from amber.damage.populations import Populations, fit_populations, pooled_ancient
from amber.reads import layout as at
from amber.reads.evidence import ReadEvidence, fragment_lengths

ANCIENT, MIXED, MODERN, UNDETERMINED = "ancient", "mixed", "modern", "undetermined"
MIN_AMPLITUDE = 0.01
MIN_Z = 4
MIN_MODERN_SHARE = 0.1  # of the bases, for `mixed`
LONG_FRAGMENTS = 100  # mean length that ancient DNA seldom has
OTHER_KINDS_PER_BASE = 9 / 4
# Deamination must stand this far above other mismatches at the same place.
SPECIFICITY = 3
MAX_OTHER_MISMATCHES = 0.1
MASKED_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class GroupDamage:
    """Counts by (group, library), with the other axes of `ReadEvidence`."""

    pairings: Numbers
    classes: Numbers
    totals: Numbers
    single_stranded: Bools  # per library
    library_is_damaged: Bools
    is_repaired: Bools  # by full UDG treatment

    @classmethod
    def of(cls, libraries: list[ReadEvidence], wholes: list[LibraryDamage], labels: Ints, count: int) -> Self:
        tables = [[sum_by(labels, table, count) for table in _tables(library)] for library in libraries]
        return cls._stacked(tables, wholes)

    @classmethod
    def of_contigs(cls, libraries: list[ReadEvidence], wholes: list[LibraryDamage], rows: slice) -> Self:
        return cls._stacked(
            [[table[rows].astype(np.float64) for table in _tables(each)] for each in libraries], wholes
        )

    @classmethod
    def without_reads(cls) -> Self:
        """One group, in one library."""
        shapes = (2, at.POSITIONS, at.PAIRINGS), (at.UNSIZED + 1, at.CLASS_COUNTS), (3,)
        pairings, classes, totals = (np.zeros((1, 1, *shape)) for shape in shapes)
        return cls(pairings, classes, totals, *np.zeros((3, 1), bool))

    @classmethod
    def _stacked(cls, tables: list[list[Floats]], wholes: list[LibraryDamage]) -> Self:
        pairings, classes, totals = (np.stack(table, axis=1) for table in zip(*tables, strict=True))
        facts = np.array([(whole.single_stranded, whole.is_damaged, whole.udg == "full") for whole in wholes])
        return cls(pairings, classes, totals, *facts.T)

    def in_library(self, library: int) -> "GroupDamage":
        one = slice(library, library + 1)
        pairings, classes, totals = (table[:, one] for table in (self.pairings, self.classes, self.totals))
        facts = self.single_stranded[one], self.library_is_damaged[one], self.is_repaired[one]
        return GroupDamage(pairings, classes, totals, *facts)

    def pooled(self) -> "GroupDamage":
        """All groups as one."""
        tables = (table.sum(axis=0, keepdims=True) for table in (self.pairings, self.classes, self.totals))
        pairings, classes, totals = tables
        return replace(self, pairings=pairings, classes=classes, totals=totals)

    @cached_property
    def deamination(self) -> Substitutions:
        """By group, end and position, each library by its own chemistry."""
        each = [
            deamination(self.pairings[:, library], kind) for library, kind in enumerate(self.single_stranded)
        ]
        return Substitutions(*np.sum(each, axis=0))

    @cached_property
    def curve(self) -> Curve:
        return fit_curve(self.deamination, background(self.pairings.sum(axis=1)))

    @cached_property
    def populations(self) -> Populations:
        return fit_populations(self.classes, self.pairings)

    @cached_property
    def molecules(self) -> Floats:
        """By group, library and length class."""
        return self.classes[..., at.HALVES] / 2

    @cached_property
    def ancient_molecules(self) -> Floats:
        found = pooled_ancient(self.populations, self.library_is_damaged)[0]
        # Damage that shows in the curve, but too faintly to part two populations, is one population's.
        unparted = self.is_damaged & ~found.any(axis=(1, 2))
        return np.where(unparted[:, None, None], self.molecules, found * self.is_damaged[:, None, None])

    @property
    def fragment_lengths(self) -> tuple[Floats, Floats]:
        return fragment_lengths(self.classes.sum(axis=1), self.totals.sum(axis=1))

    @cached_property
    def _other_mismatches(self) -> Floats:
        """Their share of each end's terminal bases."""
        terminal = self.pairings[:, :, :, 0].sum(axis=1)
        return ratio(terminal[..., at.OTHER], terminal[..., at.SITES].sum(axis=-1), empty=0)

    @cached_property
    def is_masked(self) -> Bools:
        sites = self.deamination.sites.sum(axis=1)
        return sites[:, 0] < MASKED_SHARE * sites[:, -1] - 5

    @cached_property
    def is_damaged(self) -> Bools:
        amplitude, other = self.curve.amplitude, self._other_mismatches
        least = np.maximum(MIN_AMPLITUDE, SPECIFICITY * other / OTHER_KINDS_PER_BASE)
        z = np.where((amplitude > least) & (other < MAX_OTHER_MISMATCHES), amplitude / self.curve.error, 0)
        return np.sqrt((z**2).sum(axis=1)) > MIN_Z

    @property
    def would_show_damage(self) -> Bools:
        """Whether a want of damage proves anything. Short fragments may be ancient and UDG-treated."""
        molecules = self.molecules.sum(axis=2)
        untreated, damaged = (
            2 * (molecules @ libraries) > molecules.sum(axis=1)
            for libraries in (~self.is_repaired, self.library_is_damaged & ~self.is_repaired)
        )
        return damaged | untreated & (self.fragment_lengths[0] > LONG_FRAGMENTS)

    @cached_property
    def verdict(self) -> tuple[Numbers, Numbers]:
        """Each group's damage class, and the reason."""
        ancient_bases, bases = (
            table.sum(axis=1)[:, : at.UNSIZED] @ at.CLASS_LENGTHS
            for table in (self.ancient_molecules, self.molecules)
        )
        is_mixed = ratio(ancient_bases, bases, empty=1) < 1 - MIN_MODERN_SHARE
        ruled_out = np.fmax.reduce(self.curve.amplitude_high, axis=1) < MIN_AMPLITUDE
        foreign = self._other_mismatches.max(axis=1) >= MAX_OTHER_MISMATCHES
        rules = [
            (~self.molecules.any(axis=(1, 2)), UNDETERMINED, "no reads"),
            (self.is_masked, UNDETERMINED, "read ends are trimmed or masked"),
            (self.is_damaged & is_mixed, MIXED, "damaged and undamaged reads"),
            (self.is_damaged, ANCIENT, "damaged reads"),
            (foreign, UNDETERMINED, "read ends mismatch in every way: adapters or barcodes"),
            (~ruled_out, UNDETERMINED, "too few reads, or too little damage"),
            (self.would_show_damage, MODERN, "no damage"),
            (
                self.molecules.sum(axis=2) @ self.is_repaired > 0,
                UNDETERMINED,
                "UDG treatment removed any damage",
            ),
        ]
        conditions, classes, reasons = zip(*rules, strict=True)
        short = "short undamaged fragments, as after UDG treatment"
        return np.select(conditions, classes, UNDETERMINED), np.select(conditions, reasons, short)

    @property
    def ancient_share(self) -> Floats:
        """Of the molecules."""
        share = ratio(self.ancient_molecules.sum(axis=(1, 2)), self.molecules.sum(axis=(1, 2)))
        return np.where(self.verdict[0] == UNDETERMINED, np.nan, share)


def _tables(library: ReadEvidence) -> tuple[Ints, Ints, Ints]:
    return library.pairings, library.classes, library.totals
