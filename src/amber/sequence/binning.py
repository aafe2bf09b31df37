"""The result of clustering and of refinement."""

from dataclasses import dataclass, field

import numpy as np

from amber.core.arrays import Bools, Floats, Ints, Numbers
from amber.core.storage import Stage
from amber.sequence.contigs import n50

FRAGMENTARY_N50 = 1000


@dataclass(frozen=True, eq=False)
class Binning(Stage):
    labels: Ints  # each contig's cluster, or UNBINNED
    confidence: Floats
    # From clustering: the pairs of contigs that lie close in the embedding, and their edges' weights.
    neighbours: Ints = field(default_factory=lambda: np.empty((0, 2), np.int32))
    closeness: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    # From refinement: each contig's two likeliest components, and the probability of each.
    likeliest: Ints = field(default_factory=lambda: np.empty((0, 2), np.int32))
    chances: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))


def is_fragmentary(lengths: Numbers, least_n50: int = FRAGMENTARY_N50) -> bool:
    """Whether contigs are so short that they look like fragments of genomes too rare to assemble."""
    return not len(lengths) or n50(lengths) < least_n50


def which_fragmentary(members: list[Ints], lengths: Numbers) -> Bools:
    return np.array([is_fragmentary(lengths[contigs]) for contigs in members], bool)
