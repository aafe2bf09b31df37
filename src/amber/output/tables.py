"""depth.tsv, and the columns of features.tsv."""

from pathlib import Path

import numpy as np

from amber.core.arrays import Floats
from amber.core.parallel import stream
from amber.core.tables import write_matrix
from amber.embedding.results import Embedding
from amber.features.composition import CHAOS_COLUMNS
from amber.features.table import Features
from amber.reads.libraries import Libraries, library_names
from amber.sequence.contigs import Contigs


def write_depths(folder: Path, contigs: Contigs, libraries: Libraries, threads: int = 1) -> Floats:
    """In the layout of MetaBAT's jgi_summarize_bam_contig_depths. Returns each contig's total depth."""
    if not libraries:
        return np.full(len(contigs), np.nan)
    table, total = np.empty((len(libraries), 2, len(contigs))), np.zeros(len(contigs))
    for row, found in enumerate(stream(lambda each: (each.depth, each.depth_variance), libraries, threads)):
        table[row] = found
        total += found[0]
    keys = {"contigName": contigs.names, "contigLen": contigs.lengths, "totalAvgDepth": total}
    names = [name + ending for name in library_names(libraries) for ending in ("", "-var")]
    write_matrix(folder / "depth.tsv", keys, names, table.reshape(len(names), len(contigs)).T)
    return total


def feature_values(features: Features, embedding: Embedding) -> tuple[list[str], Floats]:
    """The 157 values of each embedded contig (20 more per further library), and their names."""
    names = [f"embedding_{number + 1}" for number in range(embedding.vectors.shape[1])]
    return [*names, *features.damage_columns, *CHAOS_COLUMNS], np.hstack(
        [embedding.vectors, features.damage, features.chaos]
    )
