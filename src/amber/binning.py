"""The result of clustering and of refinement."""

from dataclasses import dataclass

from amber.arrays import Floats, Ints
from amber.storage import Stage


@dataclass(frozen=True, eq=False)
class Binning(Stage):
    labels: Ints  # each contig's bin, or UNBINNED
    confidence: Floats
