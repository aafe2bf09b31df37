"""The marker search in pieces, for several machines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from amber.core.storage import Stage
from amber.errors import AmberError
from amber.markers.quality import Markers


@dataclass(frozen=True, eq=False)
class MarkerChunk(Stage):
    chunk: int
    chunks: int
    found: Markers


def load_markers(paths: Sequence[Path], digest: str) -> Markers:
    """From the file of a whole search, or from those of all its chunks."""
    if len(paths) == 1:
        return Markers.load(paths[0], digest)
    chunks = [MarkerChunk.load(path, digest) for path in paths]
    if sorted((each.chunk, each.chunks) for each in chunks) != [(n, len(paths)) for n in range(len(paths))]:
        raise AmberError(f"{paths[0]}: each of its search's {chunks[0].chunks} chunks must be given once")
    contig, marker, part = np.hstack(
        [[each.found.hit_contig, each.found.hit_marker, each.found.hit_part] for each in chunks]
    )
    order = np.argsort(contig, kind="stable")
    return replace(chunks[0].found, hit_contig=contig[order], hit_marker=marker[order], hit_part=part[order])
