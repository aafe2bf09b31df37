"""A mixed genome's contigs are carried by both of its strains, by the ancient one, or by the modern one."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from amber.core.arrays import Bools, Floats, Ints, narrowed, slices
from amber.core.packed import PackedRows
from amber.damage.populations import fit_populations, pooled_ancient
from amber.reads import layout
from amber.reads.evidence import ReadEvidence
from amber.refine.decay import BATCH, DAMAGE, LENGTH, DecayLevels, log_length_moments
from amber.refine.terms import ContigSubset

MIN_STRAIN_SHARE = 0.03  # of the molecules
# A strain's levels are inferred, not observed.
STRAIN_INFLATION = 2.0


class Strain(NamedTuple):
    """What is expected of a contig that only this strain of each component carries."""

    shares: Floats  # component, library: of the molecules
    decay: DecayLevels


@dataclass(frozen=True)
class Strains:
    """Each field is by library."""

    classes: list[Ints]  # the counts of `ReadEvidence.classes` that tell populations apart
    ends: list[Ints]  # its substitutions, with the terminal positions as one
    damaged: Bools

    @classmethod
    def of(cls, libraries: list[ReadEvidence], damaged: Bools) -> Self:
        def ends(table: PackedRows) -> Ints:
            near = (table[rows][:, :, : layout.TERMINAL_POSITIONS] for rows in slices(len(table), BATCH))
            return np.concatenate([narrowed(part.sum(axis=2, keepdims=True)) for part in near])

        classes = [each.classes[:][..., : layout.FIVE_ENDS].copy() for each in libraries]
        return cls(classes, [ends(each.substitution_counts) for each in libraries], damaged)

    def fit(self, subset: ContigSubset, both: DecayLevels) -> tuple[list[Strain], Bools]:
        """The ancient and the modern strain, and which components have both."""
        classes, ends = (
            np.stack([subset.total(table[subset.contigs]) for table in tables], axis=1)
            for tables in (self.classes, self.ends)
        )
        populations = fit_populations(classes, ends)
        everything = populations.ancient + populations.modern
        ancient, share = pooled_ancient(populations, self.damaged)

        rate = np.exp(both.level[:, DAMAGE])
        undamaged = np.minimum(np.median(populations.background, axis=1) + 1e-4, rate)
        rates = undamaged + (rate - undamaged) / share.clip(MIN_STRAIN_SHARE), undamaged
        strains = []
        for molecules, damage in zip((ancient, everything - ancient), rates, strict=True):
            mean, variance = log_length_moments(molecules.sum(axis=1))
            length = both.level[:, LENGTH] + mean - log_length_moments(everything.sum(axis=1))[0]
            level = np.column_stack([np.log(damage.clip(max=1)), length])
            tables = level, variance, STRAIN_INFLATION * both.inflation
            shares = (molecules.sum(axis=2) + 0.5) / (everything.sum(axis=2) + 1)
            strains.append(Strain(shares, DecayLevels(*(table.astype(np.float32) for table in tables))))
        return strains, (share > MIN_STRAIN_SHARE) & (share < 1 - MIN_STRAIN_SHARE)
