"""How far to trust each term, learned from the assembly at hand.

Reads know nothing of sequence, which makes each a fair referee of the other. The weights are those under
which the two, each on its own, agree best on where contigs belong.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from amber.core.arrays import Floats, Ints, thinned
from amber.refine.mixture import Mixture, MixtureInputs, Placement
from amber.refine.reads import ReadTerm
from amber.refine.sizes import LENGTH_CLASSES, Sizes, length_class
from amber.refine.terms import log_sum_exp

MAX_CONTIGS, SHORTEST = 6000, 1000
PRIOR_SD, LIMITS = 0.2, (-2.5, 0.7)  # of the log of a weight over its usual value
# Some contigs' reads and sequence point to different genomes whatever the weights.
DISCORD = 0.02


def with_learned_weights(mixture: Mixture, placement: Placement, home: Ints) -> MixtureInputs:
    inputs, no_bin = mixture.inputs, expit(-log_sum_exp(placement.log_odds)[:, 0])
    classes = length_class(inputs.lengths)
    outside, total = (np.bincount(classes, weights, LENGTH_CLASSES) for weights in (no_bin, None))
    prior = logit((outside + 0.2) / (total + 20)).astype(np.float32)[classes]

    contigs = thinned(np.flatnonzero(inputs.lengths >= SHORTEST), MAX_CONTIGS)
    usual = {name: term.weight for name, term in inputs.terms.items()}

    def scores(name: str) -> Floats:
        found = mixture.models[name].score(contigs, placement.candidates[contigs], home[contigs]).candidates
        return (usual[name].at(inputs.lengths[contigs]) * found).astype(np.float64)

    names = [name for name, weight in usual.items() if weight.is_learned]
    side = np.array([isinstance(inputs.terms[name], ReadTerm) for name in names], int)
    (sizes,) = (scores(name) for name, term in inputs.terms.items() if isinstance(term, Sizes))
    factors = best_agreement(np.stack(list(map(scores, names))), side, sizes, 1 - no_bin[contigs])
    learned = {
        name: usual[name]._replace(typical=usual[name].typical * float(factor))
        for name, factor in zip(names, factors, strict=True)
    }
    return replace(inputs, weights=usual | learned, no_bin_prior=prior)


def best_agreement(scores: Floats, side: Ints, prior: Floats, importance: Floats) -> Floats:
    """A factor for each term of `scores` (term, contig, candidate), each of which is on side 0 or 1."""
    prior = prior - log_sum_exp(prior)

    def cost(logs: Floats) -> tuple[float, Floats]:
        factors = np.exp(logs)
        views = np.tensordot(np.eye(2)[side].T * factors, scores, 1) + prior
        views -= log_sum_exp(views)
        joint = views.sum(axis=0) - prior
        agreement = log_sum_exp(joint)
        counts = expit(agreement - np.log(DISCORD)) * importance[:, None]
        pulls = (np.exp(joint - agreement) - np.exp(views)) * counts
        fit = importance @ np.logaddexp(agreement[:, 0], np.log(DISCORD))
        gradient = factors * np.einsum("tck,tck->t", scores, pulls[side])
        return float(logs @ logs / PRIOR_SD**2 / 2 - fit), logs / PRIOR_SD**2 - gradient

    bounds = [LIMITS] * len(side)
    return np.exp(minimize(cost, np.zeros(len(side)), jac=True, bounds=bounds, options={"ftol": 1e-5}).x)
