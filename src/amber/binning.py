"""The result of clustering and of refinement."""

from dataclasses import dataclass

from amber.arrays import Floats, Ints
from amber.contigs import n50
from amber.settings import Settings
from amber.storage import Stage


@dataclass(frozen=True, eq=False)
class Binning(Stage):
    labels: Ints  # each contig's cluster, or UNBINNED
    confidence: Floats


def is_scraps(lengths: Ints, settings: Settings) -> bool:
    """Whether contigs are so short that they come from a genome too rare to assemble."""
    return not len(lengths) or n50(lengths) < settings.min_bin_n50


def is_reportable(lengths: Ints, settings: Settings) -> bool:
    return lengths.sum() >= settings.min_bin_size and not is_scraps(lengths, settings)
