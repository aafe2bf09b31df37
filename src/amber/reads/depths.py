"""Depths from another tool's table, which stand in for alignments."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amber.arrays import Floats, Ints
from amber.reads.evidence import MergedLibraries, ReadEvidence
from amber.storage import Stage, kind_of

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


Library = ReadEvidence | LibraryDepth
Libraries = Sequence[Library]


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


def aligned(libraries: Libraries) -> list[ReadEvidence]:
    """Those whose reads are known."""
    return [library for library in libraries if isinstance(library, ReadEvidence)]


def load_libraries(paths: Sequence[Path], digest: str) -> Libraries:
    """From files of `amber reads`, all of alignments or all of tables."""
    if kind_of(paths[0]) == DepthTable.__name__:
        return [library for path in paths for library in DepthTable.load(path, digest).libraries]
    libraries = []
    for path in paths:
        is_merged = kind_of(path) == MergedLibraries.__name__
        libraries += (
            MergedLibraries.load(path, digest).libraries if is_merged else [ReadEvidence.load(path, digest)]
        )
    return libraries
