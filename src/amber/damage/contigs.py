"""The verdict on single contigs.

A contig has too few reads for a model of its own, so it is tested against its bin's two populations. Only
in a mixed bin are those known to differ in length; elsewhere damage alone decides.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from amber.core.arrays import Bools, Floats, Ints, Numbers, ratio
from amber.damage.authenticity import duplication
from amber.damage.groups import ANCIENT, MIXED, MODERN, UNDETERMINED, GroupDamage
from amber.damage.library import LibraryDamage
from amber.damage.populations import ancient_posteriors, expected_molecules, molecules_by_hit

DECISIVE = 4.0  # nats
# Where a group shows no damage, an ancient contig is taken to have a weak taxon's share of the library's,
# or a faint one if no library has any.
WEAK_TAXON, FAINT_HIT_RATE = 0.6, 0.03


@dataclass(frozen=True)
class Hypotheses:
    """By (group, library): the distribution of each population's molecules, and the ancient share."""

    ancient: Floats
    modern: Floats
    share: Floats
    is_mixed: Bools
    is_masked: Bools
    is_damaged: Bools

    @classmethod
    def of(
        cls, groups: GroupDamage, library_damage: list[LibraryDamage], unbinned: int | None = None
    ) -> Self:
        """The `unbinned` group is no one genome."""
        is_mixed = groups.verdict[0] == MIXED
        hit_rate, chance = groups.hit_rate.copy(), groups.populations.chance_rate
        if unbinned is not None:
            is_mixed[unbinned], hit_rate[unbinned] = False, 0
        usual = np.array(
            [WEAK_TAXON * whole.populations.hit_rate * whole.is_damaged for whole in library_damage]
        )
        # A UDG-treated library says nothing of a genome that another library shows to be damaged.
        hit_rate = np.where(hit_rate > 0, hit_rate, usual if usual.any() else FAINT_HIT_RATE)
        ancient, every = groups.ancient_molecules, groups.molecules
        parted = is_mixed[:, None, None]
        share = np.where(is_mixed[:, None], ratio(ancient.sum(axis=2), every.sum(axis=2), empty=0.5), 0.5)
        return cls(
            expected_molecules(np.where(parted, ancient, every), hit_rate + chance, groups.classes),
            expected_molecules(np.where(parted, every - ancient, every), chance, groups.classes),
            share,
            is_mixed,
            groups.is_masked,
            groups.is_damaged,
        )

    def shares(self, offsets: Floats) -> Floats:
        """By group, library and offset: the ancient share, with its log odds moved by the offset."""
        return expit(logit(self.share.clip(0.002, 0.998))[..., None] + offsets)

    def fits(self, molecules: Floats, group: Ints, offsets: Floats) -> Floats:
        """Each contig's log likelihood under each of `shares`. Only mixed groups allow a finite offset."""
        present, group = np.unique(group, return_inverse=True)
        share = np.moveaxis(self.shares(offsets)[present], -1, 0)[..., None, None]
        options = np.log(share * self.ancient[present] + (1 - share) * self.modern[present], dtype=np.float32)
        fits = np.column_stack([np.einsum("clhk,clhk->c", molecules, option[group]) for option in options])
        return np.where(self.is_mixed[present][group, None] | np.isinf(offsets), fits, -np.inf)

    def judge(self, contigs: GroupDamage, group: Ints) -> tuple[Numbers, Floats]:
        """Each contig's damage class, and the ancient share of its molecules."""
        molecules, ancient, modern = (
            molecules_by_hit(contigs.classes),
            self.ancient[group],
            self.modern[group],
        )
        molecules /= duplication(contigs.totals)[..., None, None]
        fits = self.fits(molecules, group, np.array([np.inf, -np.inf, 0]))
        ranked = np.sort(fits, axis=1)
        verdict = np.array([ANCIENT, MODERN, MIXED])[fits.argmax(axis=1)]
        doubtful = (ranked[:, -1] - ranked[:, -2] < DECISIVE) | self.is_masked[group]
        # Where its group has no deamination, a contig's own mismatches must be shown to be that.
        doubtful |= (verdict != MODERN) & ~self.is_damaged[group] & ~contigs.telling_ends.is_damaged
        doubtful |= (verdict == MODERN) & ~contigs.would_show_damage

        posterior = ancient_posteriors(molecules, ancient, modern, self.share[group])
        found = ratio((molecules * posterior).sum(axis=(1, 2, 3)), molecules.sum(axis=(1, 2, 3)))
        # Damage alone cannot part a few reads into populations.
        found = np.where(self.is_mixed[group], found, np.where(doubtful, np.nan, verdict == ANCIENT))
        return np.where(doubtful, UNDETERMINED, verdict), found
