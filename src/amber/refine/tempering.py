"""How far to trust a codon model.

Codons are not independent, and some contigs (plasmids, islands, RNA genes) are unlike their genome, so raw
likelihoods are far too sure. Reads know nothing of codons, which makes them a fair judge: the weights are
those under which sequence best predicts what the reads show.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from amber.arrays import Floats

# The usual values, from which an assembly needs some evidence to move away, and the limits.
_PRIOR_PRECISION = np.array([2, 10, 0.5, 1])
_BOUNDS = [(-4, 0), (0, 1), (-7, -0.7), (-4, -0.7)]


def log_sum_exp(values: Floats) -> Floats:
    """Over the last axis, which is kept. Several times faster than SciPy's on narrow tables."""
    top = values.max(axis=-1, keepdims=True)
    return top + np.log(np.exp(values - top) @ np.ones((values.shape[-1], 1), values.dtype))


class Tempering(NamedTuple):
    log_weight: float = -1.0  # of a log likelihood, at 1 kb
    falloff: float = 0.3  # power of the length by which the weight falls
    log_atypical: float = -3.0  # share of contigs that are unlike their genome
    log_atypical_weight: float = -2.0  # relative weight for those

    def weight(self, lengths: Floats) -> Floats:
        return (np.exp(self.log_weight) * (lengths[:, None] / 1000) ** -self.falloff).astype(lengths.dtype)

    def log_posterior(self, sequence: Floats, prior: Floats, lengths: Floats) -> Floats:
        """Of each contig's candidates, given its sequence alone."""
        evidence = self.weight(lengths) * sequence
        typical, atypical = prior + evidence, prior + float(np.exp(self.log_atypical_weight)) * evidence
        typical += float(np.log1p(-np.exp(self.log_atypical))) - log_sum_exp(typical)
        atypical += self.log_atypical - log_sum_exp(atypical)
        return np.maximum(typical, atypical) + np.log1p(np.exp(-np.abs(typical - atypical)))


def learn_tempering(start: Tempering, sequence: Floats, prior: Floats, reads: Floats, lengths: Floats) -> Tempering:
    sequence, prior, reads, lengths = (table.astype(np.float64) for table in (sequence, prior, reads, lengths))

    def cost(parameters: Floats) -> float:
        fit = log_sum_exp(Tempering(*parameters).log_posterior(sequence, prior, lengths) + reads).sum()
        return (_PRIOR_PRECISION @ (parameters - Tempering()) ** 2 - fit) / len(lengths) * 100

    found = minimize(cost, start, method="L-BFGS-B", bounds=_BOUNDS, options={"maxiter": 8})
    return Tempering(*found.x.tolist())
