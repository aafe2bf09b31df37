"""How far to trust a codon model.

Codons are not independent, and some contigs (plasmids, islands, RNA genes) are unlike their genome, so raw
likelihoods are far too sure: a candidate's shortfall from the best one counts only by its logarithm. Reads
know nothing of codons, which makes them a fair judge of the weight: it is the one under which sequence best
predicts what the reads show.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from amber.arrays import Floats

# These two describe real genomes' uneven codon usage, and were measured on contigs cut from them.
TAIL = 2.0
FALLOFF = 0.5  # the power of a contig's length by which a nat is worth less
USUAL_WEIGHT = 0.75  # of a nat, at 1 kb
WEIGHT_RANGE = (0.2, 1.0)
WEIGHT_PRIOR_PRECISION = 300


def log_sum_exp(values: Floats) -> Floats:
    """Over the last axis, which is kept. Several times faster than SciPy's on narrow tables."""
    top = values.max(axis=-1, keepdims=True)
    return top + np.log(np.exp(values - top) @ np.ones((values.shape[-1], 1), values.dtype))


def given_sequence(sequence: Floats, prior: Floats, lengths: Floats, weight: float) -> Floats:
    """The log posterior of each contig's candidates, from their codon log likelihoods and log priors."""
    shortfall = sequence.max(axis=1, keepdims=True) - sequence
    logits = prior - TAIL * np.log1p(shortfall * (weight / TAIL * (lengths[:, None] / 1000) ** -FALLOFF))
    return logits - log_sum_exp(logits)


def learn_weight(sequence: Floats, prior: Floats, reads: Floats, lengths: Floats) -> float:
    def cost(weight: float) -> float:
        fit = log_sum_exp(given_sequence(sequence, prior, lengths, weight) + reads).sum(dtype=np.float64)
        return WEIGHT_PRIOR_PRECISION * np.log(weight / USUAL_WEIGHT) ** 2 - fit

    return float(minimize_scalar(cost, bounds=WEIGHT_RANGE, options={"xatol": 0.01}).x)
