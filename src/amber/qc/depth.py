"""Keeps sampling noise from making a shallow sample look anomalous."""

import numpy as np

from amber.core.arrays import Floats


def shrinkage(variances: Floats, depths: Floats, usual_depth: float) -> Floats:
    """By sample and direction, the factor that brings a deviation to the spread it has at the usual depth.

    Noise grows at most in proportion to all of the usual variance, and at most to 1 / (4 × depth).
    """
    extra = (1 / depths[:, None] - 1 / usual_depth).clip(0)
    relative = np.minimum(extra * min(usual_depth, 1e18), extra / (4 * variances.clip(1e-18)))
    return 1 / np.sqrt(1 + relative)
