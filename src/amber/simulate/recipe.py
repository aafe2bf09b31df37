"""What a simulated community is like."""

from collections.abc import Sequence
from dataclasses import dataclass

from amber.core.files import StrPaths
from amber.errors import AmberError, check_range

# Each kind of library: whether it is single-stranded, the share of the damage that it keeps, and its decay.
LIBRARY_KINDS = {
    "ds": (False, 1.0, 0.4),
    "ss": (True, 1.0, 0.4),
    "half-udg": (False, 0.5, 2.5),
    "full-udg": (False, 0.0, 0.4),
}


@dataclass(frozen=True)
class Recipe:
    """The defaults give a small, easy community. `amber simulate --help` explains each field."""

    pick: int = 0
    relatives: int = 0
    rare: int = 0
    foreign: StrPaths = ()
    kinds: Sequence[str] = ("ds",)
    damage: float = 0.22
    modern_length: float = 160
    depth_spread: float = 0.4
    contig_length: int = 5000
    accessory: float = 0.0

    def __post_init__(self) -> None:
        check_range("pick", self.pick, 0, 1000)
        check_range("relatives", self.relatives, 0, 1000)
        check_range("rare", self.rare, 0, 1000)
        check_range("damage", self.damage, 0, 0.6)
        check_range("modern-length", self.modern_length, 40, 400)
        check_range("depth-spread", self.depth_spread, 0, 3)
        check_range("contig-length", self.contig_length, 600, 1_000_000)
        check_range("accessory", self.accessory, 0, 0.5)
        if not self.kinds or set(self.kinds) - set(LIBRARY_KINDS):
            raise AmberError(
                f"--kind is {', '.join(self.kinds)}; each must be one of {', '.join(LIBRARY_KINDS)}"
            )
