"""Depths from another tool's table, which stand in for alignments."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from amber.core.arrays import Floats, Ints
from amber.core.storage import Stage

# A table does not say how many molecules made a depth, which sets its sampling error.
ASSUMED_READ_LENGTH = 100


class LibraryDepth(NamedTuple):
    """One column of a table."""

    name: str
    lengths: Ints  # of the contigs
    depth: Floats
    depth_variance: Floats  # NaN if the table has none

    @property
    def molecules(self) -> Floats:
        return self.depth * self.lengths / ASSUMED_READ_LENGTH


@dataclass(frozen=True, eq=False)
class DepthTable(Stage):
    names: list[str]
    lengths: Ints
    depth: Floats  # library, contig
    variance: Floats

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.depth.tobytes()).hexdigest()

    @property
    def libraries(self) -> list[LibraryDepth]:
        columns = zip(self.names, self.depth, self.variance, strict=True)
        return [LibraryDepth(name, self.lengths, depth, variance) for name, depth, variance in columns]
