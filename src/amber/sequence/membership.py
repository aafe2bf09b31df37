"""What refinement's probabilities say of finished bins."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Floats
from amber.sequence.binning import Binning
from amber.sequence.bins import Bins


class Membership(NamedTuple):
    confidence: Floats  # by contig: that it is of its bin's genome
    foreign: Floats  # by bin: the bases in it that are expected to be of other genomes
    left_out: Floats  # by bin: the bases of its genome that are expected to lie outside it

    @classmethod
    def of(cls, bins: Bins, binning: Binning) -> "Membership | None":
        """A bin's genome is the component that has most of it. None if the binning was not refined."""
        if not len(binning.chances):
            return None
        lengths, likeliest = bins.contigs.lengths, binning.likeliest
        bases = binning.chances * lengths[:, None]
        everywhere = np.bincount(likeliest.ravel(), bases.ravel())
        confidence, (foreign, left_out) = np.zeros(len(lengths)), np.zeros((2, len(bins.names)))
        for number, found in enumerate(bins.members):
            inside = np.bincount(likeliest[found].ravel(), bases[found].ravel())
            genome = inside.argmax()
            confidence[found] = np.vecdot(binning.chances[found], likeliest[found] == genome)
            foreign[number], left_out[number] = (
                lengths[found].sum() - inside[genome],
                everywhere[genome] - inside[genome],
            )
        return cls(confidence, foreign.clip(0), left_out.clip(0))
