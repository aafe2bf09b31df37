"""The columns of depth.tsv and features.tsv."""

from typing import Any

import numpy as np

from amber.core.arrays import Floats
from amber.core.parallel import gather
from amber.embedding.results import Embedding
from amber.features.composition import CHAOS_COLUMNS
from amber.features.table import Features
from amber.reads.libraries import Libraries, library_names
from amber.sequence.contigs import Contigs


def depth_table(contigs: Contigs, libraries: Libraries, threads: int = 1) -> dict[str, Any]:
    """In the layout of MetaBAT's jgi_summarize_bam_contig_depths."""
    found = gather(lambda library: (library.depth, library.depth_variance), libraries, threads)
    total = sum(depth for depth, _ in found)
    columns = {"contigName": contigs.names, "contigLen": contigs.lengths, "totalAvgDepth": total}
    for name, (depth, variance) in zip(library_names(libraries), found, strict=True):
        columns |= {name: depth, f"{name}-var": variance}
    return columns


def feature_values(features: Features, embedding: Embedding) -> tuple[list[str], Floats]:
    """The 157 values of each embedded contig (20 more per further library), and their names."""
    names = [f"embedding_{number + 1}" for number in range(embedding.vectors.shape[1])]
    return [*names, *features.damage_columns, *CHAOS_COLUMNS], np.hstack(
        [embedding.vectors, features.damage, features.chaos]
    )
