"""A classifier of joins that the assembly itself trains.

Nearly all points within contigs are sound, and the flanks of two different contigs make a join.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from amber.arrays import Floats, Ints
from amber.chimera.flanks import EVIDENCE, Contrast, Points, contrast

TERMS_PER_EVIDENCE = 3
RIDGE = 1.0
# Before any evidence: joins per point, which makes about one per megabase.
JOIN_RATE = 2.5e-4
# Some pairs of contigs are of one genome, and some points are joins.
MISLABELLED = np.array([0.002, 0.05])


@dataclass(frozen=True)
class Detector:
    gc_slopes: Floats
    usual: Floats  # median squared jumps: as they are, and over their sampling variance
    weights: Floats

    @classmethod
    def train(cls, points: Points, rng: np.random.Generator) -> Self:
        sound = contrast(points.left, points.right)
        partner = rng.permutation(len(points.contig))
        foreign = np.flatnonzero(points.contig[partner] != points.contig)
        joined = contrast(points.left.take(foreign), points.right.take(partner[foreign]))
        # GC content moves depth, damage and fragment length within a genome too.
        slopes = sound.gc_jump @ sound.jump / (sound.gc_jump @ sound.gc_jump + 1e-9)
        slopes *= np.isin(EVIDENCE, ("depth", "damage", "fragment_length"))
        squares = (sound.jump - np.outer(sound.gc_jump, slopes)) ** 2
        usual = np.median([squares, squares / sound.sampling], axis=1) + 1e-12
        untrained = cls(slopes, usual, np.empty(0))
        terms = np.vstack([untrained.terms(sound), untrained.terms(joined)])
        is_join = np.arange(len(terms)) >= len(squares)

        def cost(weights: Floats) -> tuple[float, Floats]:
            chance = expit(terms @ weights)
            labelled = MISLABELLED[1] + (1 - MISLABELLED.sum()) * chance
            fit = np.where(is_join, labelled, 1 - labelled)
            slope = np.where(is_join, 1, -1) * (1 - MISLABELLED.sum()) * chance * (1 - chance) / fit
            return RIDGE * weights @ weights / 2 - np.log(fit).sum(), RIDGE * weights - slope @ terms

        return cls(slopes, usual, minimize(cost, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x)

    def terms(self, found: Contrast) -> Floats:
        """TERMS_PER_EVIDENCE columns for each kind of evidence, then the flanks' size and a constant."""
        squares = (found.jump - np.outer(found.gc_jump, self.gc_slopes)) ** 2
        plain, scaled = (
            np.log1p(squares / self.usual[0] / 4),
            np.log1p(squares / found.sampling / self.usual[1] / 4),
        )
        by_evidence = np.stack([plain, scaled, np.minimum(plain, scaled) ** 2], axis=2)
        flat = by_evidence.reshape(len(squares), TERMS_PER_EVIDENCE * len(EVIDENCE))
        return np.column_stack([flat, np.log(found.windows / 12), np.ones(len(squares))])

    def judge(self, points: Points) -> tuple[Floats, Ints]:
        """Each point's log odds of being a join, and the kind of EVIDENCE that adds most to them."""
        parts = self.terms(contrast(points.left, points.right)) * self.weights
        by_evidence = parts[:, :-2].reshape(-1, len(EVIDENCE), TERMS_PER_EVIDENCE).sum(axis=2)
        return parts.sum(axis=1) + np.log(JOIN_RATE), by_evidence.argmax(axis=1)
