"""A library is known by its alignments, or only by a column of depths."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from amber.core.names import tidy
from amber.core.storage import kind_of
from amber.formats.depths import DepthTable, LibraryDepth
from amber.reads.evidence import MergedLibraries, ReadEvidence

Library = ReadEvidence | LibraryDepth
Libraries = Sequence[Library]


def aligned(libraries: Libraries) -> list[ReadEvidence]:
    """Those whose reads are known."""
    return [library for library in libraries if isinstance(library, ReadEvidence)]


def load_libraries(paths: Sequence[Path], digest: str) -> Libraries:
    """From files of `amber reads`, all of alignments or all of tables."""
    if kind_of(paths[0]) == DepthTable.__name__:
        return [library for path in paths for library in DepthTable.load(path, digest).libraries]
    libraries: list[ReadEvidence] = []
    for path in paths:
        is_merged = kind_of(path) == MergedLibraries.__name__
        found = (
            MergedLibraries.load(path, digest).libraries if is_merged else [ReadEvidence.load(path, digest)]
        )
        # One array of lengths serves all.
        libraries += [replace(each, lengths=(libraries or found)[0].lengths) for each in found]
    return libraries


def library_names(libraries: Libraries) -> list[str]:
    """Their file names, numbered if any two are the same."""
    names = [tidy(library.name) for library in libraries]
    return names if len(set(names)) == len(names) else [f"{n + 1}_{name}" for n, name in enumerate(names)]
