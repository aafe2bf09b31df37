"""The chance that a contig belongs to its likeliest component.

The mixture's own odds are too sure, since it was fitted to the contigs that it judges. They are furthest off
in a component whose depth spreads widely or whose members are often doubtful, which is often a blend of
relatives, and for a contig whose depth is outlying.
"""

import numpy as np
from scipy.special import expit

from amber.core.arrays import Floats, Ints
from amber.refine.mixture import Mixture, Placement
from amber.refine.reads import ReadParameters
from amber.refine.terms import log_sum_exp

# Log odds count in full up to this spread of log depth, and by a power of it beyond.
TIGHT_SPREAD, SPREAD_POWER = 0.06, -0.75
MAX_MARGIN = 12  # beyond it, a fault of the model is likelier than the odds say
OUTLYING_COST = 3.0
DOUBT_COST = 2.5  # times the share of a component's members that are expected to be wrong


def calibrated(mixture: Mixture, placement: Placement) -> Floats:
    reads, contigs = mixture.model(ReadParameters), np.arange(len(placement.labels))
    best = placement.candidates[contigs, placement.log_odds.argmax(axis=1)]
    trust = (reads.depth_spread / TIGHT_SPREAD).clip(1) ** SPREAD_POWER
    log_odds = np.minimum(placement.margin, trust[best] * placement.margin.clip(max=MAX_MARGIN))
    log_odds -= OUTLYING_COST * reads.outlying(contigs, best) ** 2
    is_member = log_odds > 0
    doubts, members = (np.bincount(best, is_member * each) for each in (expit(-log_odds), 1))
    return expit(log_odds - DOUBT_COST * (doubts / members.clip(1))[best]).astype(np.float32)


def two_likeliest(placement: Placement, confidence: Floats) -> tuple[Ints, Floats]:
    """Each contig's, and their probabilities. The second shares the doubt with the others and with no bin."""
    order = np.argsort(-placement.log_odds, axis=1, kind="stable")
    ranked = np.take_along_axis(placement.log_odds, order, 1)
    candidates = np.take_along_axis(placement.candidates, order, 1)
    if ranked.shape[1] == 1:
        return np.repeat(candidates, 2, axis=1), np.column_stack([confidence, 0 * confidence])
    second = np.exp(ranked[:, 1] - np.logaddexp(0, log_sum_exp(ranked[:, 1:])[:, 0]))
    return candidates[:, :2], np.column_stack([confidence, (1 - confidence) * second])
