"""Keeps sampling noise from making a shallow sample look anomalous."""

import numpy as np
from scipy.special import gammaln, xlogy

from amber.core.arrays import Floats


def shrinkage(variances: Floats, depths: Floats, usual_depth: float) -> Floats:
    """By sample and direction, the factor that brings a deviation to the spread it has at the usual depth.

    Noise grows at most in proportion to all of the usual variance, and at most to 1 / (4 × depth).
    """
    extra = (1 / depths[:, None] - 1 / usual_depth).clip(0)
    relative = np.minimum(extra * min(usual_depth, 1e18), extra / (4 * variances.clip(1e-18)))
    return 1 / np.sqrt(1 + relative)


def root_shortfall(roots: Floats, depths: Floats) -> Floats:
    """By sample and axis, how far the square root of a share falls short on average when it is counted.

    A rare taxon is then mostly missed, so all shallow samples lean the same way.
    """
    expected, counts = np.geomspace(1e-4, 100, 200), np.arange(200)
    chances = np.exp(xlogy(counts, expected[:, None]) - expected[:, None] - gammaln(counts + 1))
    lost = 1 - chances @ np.sqrt(counts) / np.sqrt(expected)
    return roots * np.interp(roots**2 * depths[:, None].clip(max=1e18), expected, lost, right=0)
