"""The features stage's result."""

from dataclasses import dataclass

from amber.core.arrays import Floats, Ints
from amber.core.storage import Stage


@dataclass(frozen=True, eq=False)
class Features(Stage):
    """One row per anchor: a contig that is long enough to embed."""

    anchors: Ints  # indices into the contigs
    inputs: Floats
    views: Floats  # example, view, input
    view_owner: Ints  # each example's row
    damage_columns: list[str]
    damage: Floats
    damage_summary: Floats  # confidence, terminal damage, ancient share, the share's variance
    chaos: Floats
