"""The chance that a contig belongs to its likeliest component.

The mixture's own odds are too sure, since it was fitted to the contigs that it judges. They are furthest off
in a component whose depth spreads widely, which is often a blend of relatives, and for a contig whose depth
is outlying.
"""

import numpy as np
from scipy.special import expit

from amber.core.arrays import Floats
from amber.refine.mixture import Mixture, Placement
from amber.refine.reads import ReadParameters

# Log odds count in full up to this spread of log depth, and by a power of it beyond.
TIGHT_SPREAD, SPREAD_POWER = 0.06, -0.75
MAX_MARGIN = 12  # beyond it, a fault of the model is likelier than the odds say
OUTLYING_COST = 3.0


def calibrated(mixture: Mixture, placement: Placement) -> Floats:
    reads, contigs = mixture.model(ReadParameters), np.arange(len(placement.labels))
    best = placement.candidates[contigs, placement.log_odds.argmax(axis=1)]
    trust = (reads.depth_spread / TIGHT_SPREAD).clip(1) ** SPREAD_POWER
    log_odds = np.minimum(placement.margin, trust[best] * placement.margin.clip(max=MAX_MARGIN))
    return expit(log_odds - OUTLYING_COST * reads.outlying(contigs, best) ** 2).astype(np.float32)
