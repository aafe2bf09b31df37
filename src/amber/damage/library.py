"""What a library's reads say as a whole."""

from dataclasses import dataclass
from typing import Self

from amber.damage.curve import Curve, background, deamination, fit_curve, is_single_stranded
from amber.damage.populations import Populations, fit_populations
from amber.reads.evidence import ReadEvidence
from amber.settings import Settings


@dataclass(frozen=True)
class LibraryDamage:
    single_stranded: bool
    curve: Curve
    populations: Populations

    @classmethod
    def of(cls, library: ReadEvidence, settings: Settings) -> Self:
        pairings = library.pairings.sum(axis=0)
        single_stranded = is_single_stranded(pairings, settings.library_type)
        curve = fit_curve(deamination(pairings, single_stranded), background(pairings))
        return cls(single_stranded, curve, fit_populations(library.classes.sum(axis=0), pairings))
