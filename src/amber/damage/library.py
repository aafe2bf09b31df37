"""What a library's reads say as a whole."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amber.core.arrays import Floats, Ints
from amber.core.parallel import gather
from amber.damage.authenticity import Ends
from amber.damage.curve import Curve, is_single_stranded
from amber.damage.populations import Populations, ancient_posteriors, expected_molecules, fit_populations
from amber.reads import layout
from amber.reads.evidence import Pool, ReadEvidence
from amber.settings import Settings

HALF_UDG_DECAY = 1.4  # the second base has under a quarter of the first one's damage
TELLING_Z = 3
UNKNOWN_KIND, UNDAMAGED = "unknown", "undamaged"


@dataclass(frozen=True)
class LibraryDamage:
    single_stranded: bool
    ends: Ends
    classes: Ints
    totals: Ints
    populations: Populations
    library_type: str  # as the user gave it
    udg: str

    @classmethod
    def of_each(
        cls, libraries: list[ReadEvidence], settings: Settings, threads: int = 0
    ) -> list["LibraryDamage"]:
        """Preparations are given by file, and hold for each of its libraries."""
        preparations: list[tuple[str, ...]] = [
            each.preparation for each in libraries if isinstance(each, Pool)
        ]
        if libraries and not preparations:
            files = file_numbers(libraries)
            by_file = settings.preparations(files[-1] + 1)
            preparations = [by_file[file] for file in files]
        return gather(lambda at: cls.of(libraries[at], *preparations[at]), range(len(libraries)), threads)

    @classmethod
    def of(cls, library: ReadEvidence, library_type: str = "auto", udg: str = "auto") -> Self:
        substitution_counts, classes, totals = (
            table.total for table in (library.substitution_counts, library.classes, library.totals)
        )
        single_stranded = is_single_stranded(substitution_counts, library_type)
        ends = Ends.of(
            substitution_counts[None, None], totals[None, None], np.array([single_stranded]), np.ones(1, bool)
        )
        return cls(
            single_stranded,
            ends,
            classes,
            totals,
            fit_populations(classes, substitution_counts),
            library_type,
            udg,
        )

    @property
    def curve(self) -> Curve:
        return Curve(*(values[0] for values in self.ends.curve))

    @property
    def is_damaged(self) -> bool:
        return bool(self.ends.is_damaged[0])

    @property
    def treatment(self) -> str:
        """With UDG: none, half or full."""
        is_steep = self.curve.decay[np.nan_to_num(self.curve.amplitude).argmax()] > HALF_UDG_DECAY
        return ("half" if is_steep else "none") if self.udg == "auto" else self.udg

    @property
    def kind(self) -> str:
        is_given = self.library_type != "auto"
        if not self.is_damaged and not (is_given and self.udg == "full"):
            return UNDAMAGED if self.ends.is_undamaged[0] else UNKNOWN_KIND
        # Only the 3′ end tells the two kinds apart.
        if not is_given and self.ends.damaged_ends[0, layout.THREE_PRIME] < TELLING_Z:
            return UNKNOWN_KIND
        treatment = "" if self.treatment == "none" else f"-{self.treatment}-udg"
        return ("ss" if self.single_stranded else "ds") + treatment

    @property
    def is_rescaled(self) -> bool:
        """Whether most damaged bases have a low quality, as mapDamage leaves them, and no sequencer does."""
        beyond_errors = self.is_damaged and self.populations.hit_rate > 2 * self.populations.chance_rate
        return bool(
            beyond_errors
            and 2 * self.totals[layout.FAINT_DAMAGED_ENDS] > self.classes[:, layout.DAMAGED_ENDS].sum()
        )

    def ancient_posteriors(self, molecules: Floats) -> Floats:
        """For contigs' `molecules_by_hit`, by the whole library's two populations. NaN without damage."""
        if not self.is_damaged:
            return np.full(molecules.shape, np.nan)
        ancient, modern, hit_rate, chance_rate, _ = self.populations
        return ancient_posteriors(
            molecules,
            expected_molecules(ancient, hit_rate + chance_rate, self.classes),
            expected_molecules(modern, chance_rate, self.classes),
            self.populations.ancient_share,
        )


def file_numbers(libraries: list[ReadEvidence]) -> list[int]:
    """Which of the given files each library came from."""
    return (np.cumsum([library.number_in_file == 0 for library in libraries]) - 1).tolist()
