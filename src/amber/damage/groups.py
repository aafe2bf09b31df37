"""Damage, and the verdict on it, for groups of contigs: bins, or whole libraries."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from amber.core.arrays import Bools, Floats, Ints, Numbers, ratio, sum_by
from amber.core.parallel import gather
from amber.damage.authenticity import MIN_AMPLITUDE, Ends, duplication
from amber.damage.curve import Curve
from amber.damage.library import LibraryDamage
from amber.damage.mixtures import has_linked_strain, has_undamaged_class, linkage_terms, modern_is_longer
from amber.damage.populations import ENOUGH_MOLECULES, Populations, fit_populations, pooled_ancient
from amber.reads import layout
from amber.reads.evidence import ReadEvidence, fragment_lengths

ANCIENT, MIXED, MODERN, UNDETERMINED = "ancient", "mixed", "modern", "undetermined"
MIN_MODERN_SHARE = 0.1  # of the bases, for `mixed`
LONG_FRAGMENTS = 100  # mean length that ancient DNA seldom has
SINGLE_LIBRARY_Z = 5
OLD_COUNTS = (
    "; duplicates and strains could not be checked in a stage file of format 1: run amber reads again"
)


class Preparations(NamedTuple):
    """One value per library."""

    single_stranded: Bools
    is_damaged: Bools
    is_half_udg: Bools
    is_full_udg: Bools

    @classmethod
    def of(cls, library_damage: list[LibraryDamage]) -> "Preparations":
        facts = [
            (w.single_stranded, w.is_damaged, w.treatment == "half", w.udg == "full") for w in library_damage
        ]
        return cls(*np.array(facts).T)


@dataclass(frozen=True, eq=False)
class GroupDamage:
    """Counts by (group, library), with the other axes of `ReadEvidence`."""

    substitution_counts: Numbers
    classes: Numbers
    totals: Numbers
    linkage: Floats  # sums of `linkage_terms`
    libraries: Preparations
    # Groups that are arbitrary parts of a set of contigs in which a modern population has been shown.
    is_part_of_mixture: Bools | bool = False

    @classmethod
    def of(
        cls,
        libraries: list[ReadEvidence],
        library_damage: list[LibraryDamage],
        labels: Ints,
        count: int,
        threads: int = 0,
    ) -> Self:
        def sums(library: ReadEvidence) -> list[Floats]:
            return [sum_by(labels, table, count) for table in _tables(library, slice(None))]

        return cls._stacked(gather(sums, libraries, threads), library_damage)

    @classmethod
    def of_contigs(
        cls, libraries: list[ReadEvidence], library_damage: list[LibraryDamage], rows: slice
    ) -> Self:
        tables: list[list[Floats]] = [
            [table.astype(np.float64) for table in _tables(each, rows)] for each in libraries
        ]
        return cls._stacked(tables, library_damage)

    @classmethod
    def without_reads(cls) -> Self:
        """One group, in one library."""
        shapes = (
            (2, layout.POSITIONS, layout.SUBSTITUTION_COLUMNS),
            (layout.UNSIZED + 1, layout.CLASS_COUNTS),
            (layout.TOTALS,),
        )
        substitution_counts, classes, totals = (np.zeros((1, 1, *shape)) for shape in shapes)
        return cls(
            substitution_counts,
            classes,
            totals,
            linkage_terms(totals[0])[None],
            Preparations(*np.zeros((4, 1), bool)),
        )

    @classmethod
    def _stacked(cls, tables: list[list[Floats]], library_damage: list[LibraryDamage]) -> Self:
        substitution_counts, classes, totals, linkage = (
            np.stack(table, axis=1) for table in zip(*tables, strict=True)
        )
        return cls(substitution_counts, classes, totals, linkage, Preparations.of(library_damage))

    @property
    def _counts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("substitution_counts", "classes", "totals", "linkage")}

    def in_library(self, library: int) -> "GroupDamage":
        one = slice(library, library + 1)
        counts = {name: table[:, one] for name, table in self._counts.items()}
        return replace(self, **counts, libraries=Preparations(*(facts[one] for facts in self.libraries)))

    def pooled(self) -> "GroupDamage":
        """All groups as one."""
        counts = {name: table.sum(axis=0, keepdims=True) for name, table in self._counts.items()}
        return replace(self, **counts)

    def _ends_in(self, used: Bools) -> Ends:
        return Ends.of(self.substitution_counts, self.totals, self.libraries.single_stranded, used)

    @cached_property
    def _witnesses(self) -> list[Bools]:
        """Sets of libraries, the most telling first, so that UDG treatment cannot dilute damage."""
        damaged, count = self.libraries.is_damaged, len(self.libraries.is_damaged)
        sets = [
            damaged & ~self.libraries.is_half_udg,
            damaged,
            np.ones(count, bool),
            *np.eye(count, dtype=bool),
        ]
        return list({used.tobytes(): used for used in sets if used.any()}.values())

    @cached_property
    def _ends(self) -> list[Ends]:
        return list(map(self._ends_in, self._witnesses))

    @cached_property
    def _all_ends(self) -> Ends:
        return next(ends for ends, used in zip(self._ends, self._witnesses, strict=True) if used.all())

    @cached_property
    def _shows_damage(self) -> Bools:
        """By witness and group. A single library counts only by a wide margin, since there may be many."""
        found = np.array([ends.is_damaged for ends in self._ends])
        last_pooled = self._ends.index(self._all_ends)
        for row, ends in enumerate(self._ends[last_pooled + 1 :], last_pooled + 1):
            found[row] &= ends.damaged_ends.max(axis=1) > SINGLE_LIBRARY_Z
        return found

    @cached_property
    def is_damaged(self) -> Bools:
        return np.logical_or.reduce(self._shows_damage)

    @cached_property
    def curve(self) -> Curve:
        """From the first libraries that show damage, or else from all."""
        chosen = np.where(
            self.is_damaged, self._shows_damage.argmax(axis=0), self._ends.index(self._all_ends)
        )
        curves = np.array([ends.curve for ends in self._ends])
        return Curve(*np.moveaxis(curves[chosen, :, np.arange(len(chosen))], 1, 0))

    @cached_property
    def telling_ends(self) -> Ends:
        """In the most telling libraries, for groups that are too small to choose their own."""
        return self._ends_in(self._witnesses[0])

    @cached_property
    def populations(self) -> Populations:
        """As if any unevenness of damage were a modern population. `has_two_populations` says if it is."""
        return fit_populations(self.classes, self.substitution_counts)

    @cached_property
    def molecules(self) -> Floats:
        """By group, library and length class."""
        return self.classes[..., layout.HALF_FRAGMENTS] / 2

    @cached_property
    def _apparent_ancient(self) -> Floats:
        found = pooled_ancient(self.populations, self.libraries.is_damaged)[0]
        # Damage that shows in the curve, but too faintly to part two populations, is one population's.
        return np.where(found.sum(axis=(1, 2), keepdims=True) > 0, found, self.molecules)

    @cached_property
    def _signs_of_mixture(self) -> dict[str, Bools]:
        inflation, damaged = duplication(self.totals), self.populations.hit_rate > 0
        linked = has_linked_strain((self.linkage * damaged[..., None]).sum(axis=1), inflation.max(axis=1))
        enough = self.molecules.sum(axis=2) / inflation > ENOUGH_MOLECULES
        clean = np.column_stack(
            [self._ends_in(one).is_undamaged for one in np.eye(damaged.shape[1], dtype=bool)]
        )
        return {
            "long fragments have none": has_undamaged_class(self.classes, self.populations, inflation).any(
                axis=1
            ),
            "undamaged reads are of another strain": linked,
            "long fragments have less, as elsewhere in the mixture": self.is_part_of_mixture
            & modern_is_longer(self.populations, LONG_FRAGMENTS).any(axis=1),
            "a library that is damaged elsewhere has none": (clean & enough & self.libraries.is_damaged).any(
                axis=1
            ),
        }

    @cached_property
    def has_two_populations(self) -> Bools:
        return self.is_damaged & np.any(list(self._signs_of_mixture.values()), axis=0)

    @cached_property
    def ancient_molecules(self) -> Floats:
        found = np.where(self.has_two_populations[:, None, None], self._apparent_ancient, self.molecules)
        return found * self.is_damaged[:, None, None]

    @cached_property
    def hit_rate(self) -> Floats:
        """By group and library: of an ancient molecule's end, above the background."""
        fitted = self.populations
        share = np.where(self.has_two_populations[:, None], 1, np.nan_to_num(fitted.ancient_share))
        return fitted.hit_rate * share * self.is_damaged[:, None]

    @property
    def fragment_lengths(self) -> tuple[Floats, Floats]:
        return fragment_lengths(self.classes.sum(axis=1), self.totals.sum(axis=1))

    @cached_property
    def is_masked(self) -> Bools:
        """Unless some libraries whose ends are whole show damage."""
        masked = np.array([ends.is_masked for ends in self._ends])
        return self._all_ends.is_masked & ~(self._shows_damage & ~masked).any(axis=0)

    @property
    def would_show_damage(self) -> Bools:
        """Whether a want of damage proves anything. Short fragments may be ancient and UDG-treated."""
        molecules, (_, is_damaged, _, is_repaired) = self.molecules.sum(axis=2), self.libraries
        untreated, damaged = (
            2 * (molecules @ libraries) > molecules.sum(axis=1)
            for libraries in (~is_repaired, is_damaged & ~is_repaired)
        )
        return damaged | untreated & (self.fragment_lengths[0] > LONG_FRAGMENTS)

    @cached_property
    def verdict(self) -> tuple[Numbers, Numbers]:
        """Each group's damage class, and the reason."""
        ancient_bases, bases = (
            table.sum(axis=1)[:, : layout.UNSIZED] @ layout.CLASS_LENGTHS
            for table in (self._apparent_ancient, self.molecules)
        )
        is_uneven = self.is_damaged & (ratio(ancient_bases, bases, empty=1) < 1 - MIN_MODERN_SHARE)
        ends, has_reads = self._all_ends, self.molecules.any(axis=(1, 2))
        is_flat = (ends.curve.amplitude_low > MIN_AMPLITUDE).any(axis=1)
        is_repaired = self.molecules.sum(axis=2) @ self.libraries.is_full_udg > 0
        rules = [
            (~has_reads, UNDETERMINED, "no reads"),
            (self.is_masked, UNDETERMINED, "read ends are trimmed or masked"),
            *(
                (is_uneven & found, MIXED, f"damaged reads, but {sign}")
                for sign, found in self._signs_of_mixture.items()
            ),
            (is_uneven, ANCIENT, "damaged reads; damage is uneven, but nothing shows a modern population"),
            (self.is_damaged, ANCIENT, "damaged reads"),
            (
                ends.has_remnants,
                UNDETERMINED,
                "read ends mismatch in other ways too: adapters, barcodes or clips",
            ),
            (is_flat, UNDETERMINED, "the mismatches are too few, or do not fade inward as damage does"),
            (~ends.is_undamaged, UNDETERMINED, "too few reads, or too little damage"),
            (self.would_show_damage, MODERN, "no damage"),
            (is_repaired, UNDETERMINED, "UDG treatment removed any damage"),
        ]
        conditions, classes, reasons = zip(*rules, strict=True)
        reason = np.select(conditions, reasons, "short undamaged fragments, as after UDG treatment")
        is_old = (self.molecules.any(axis=2) & (self.totals[..., layout.RECORDS] == 0)).any(axis=1)
        return np.select(conditions, classes, UNDETERMINED), np.where(is_old, reason + OLD_COUNTS, reason)

    @property
    def ancient_share(self) -> Floats:
        """Of the molecules."""
        share = ratio(self.ancient_molecules.sum(axis=(1, 2)), self.molecules.sum(axis=(1, 2)))
        return np.where(self.verdict[0] == UNDETERMINED, np.nan, share)


def _tables(library: ReadEvidence, rows: slice) -> tuple[Ints, Ints, Ints, Floats]:
    totals = library.totals[rows]
    return library.substitution_counts[rows], library.classes[rows], totals, linkage_terms(totals)
