"""A classifier of joins that the assembly itself trains.

Most points within contigs are sound, and the flanks of two different contigs make a join.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from amber.chimera.flanks import EVIDENCE, Contrast, Points, contrast
from amber.core.arrays import Floats, Ints

RIDGE = 1.0
# The odds of a join at a point, before any evidence. Higher finds more joins, true and false.
JOIN_RATE = 8e-3
# By EVIDENCE. Composition sums many words' jumps, and depth drifts within a genome.
SHARPNESS = np.array([20, 0.3, 1, 1, 1])
# Some made-up joins are between contigs of one genome: a share in this range, learned in each round.
ONE_GENOME = 0.05, 0.5
# Real joins would teach the classifier that jumps are normal, so each round leaves out the contigs that
# the last one doubted: at most this share, and only above these log odds.
ROUNDS, MOST_DOUBTED, DOUBTFUL_ODDS = 3, 0.15, 2.0


@dataclass(frozen=True)
class Detector:
    gc_slopes: Floats
    usual: Floats  # median squared jumps: as they are, and over their sampling variance
    weights: Floats

    @classmethod
    def train(cls, points: Points, rng: np.random.Generator) -> Self:
        within = contrast(points.left, points.right)
        partner = rng.permutation(len(points.contig))
        foreign = np.flatnonzero(points.contig[partner] != points.contig)
        joined = contrast(points.left.take(foreign), points.right.take(partner[foreign]))
        contig = np.unique(points.contig, return_inverse=True)[1]
        trusted, one_genome = np.ones(len(contig), bool), ONE_GENOME[0]
        for _ in range(ROUNDS):
            detector = cls._fit(Contrast(*(table[trusted] for table in within)), joined, one_genome)
            odds, joined_odds = (detector.terms(each) @ detector.weights for each in (within, joined))
            # About half of those look sound.
            one_genome = float(np.clip(2 * (joined_odds < np.quantile(odds, 0.8)).mean(), *ONE_GENOME))
            highest = np.full(contig.max() + 1, -np.inf)
            np.maximum.at(highest, contig, odds)
            trusted = highest[contig] <= max(DOUBTFUL_ODDS, np.quantile(highest, 1 - MOST_DOUBTED))
        return detector

    @classmethod
    def _fit(cls, sound: Contrast, joined: Contrast, one_genome: float) -> Self:
        # GC content moves depth, damage and fragment length within a genome too.
        slopes = sound.gc_jump @ sound.jump / (sound.gc_jump @ sound.gc_jump + 1e-9)
        slopes *= np.isin(EVIDENCE, ("depth", "damage", "fragment_length"))
        squares = (sound.jump - np.outer(sound.gc_jump, slopes)) ** 2
        untrained = cls(slopes, np.median([squares, squares / sound.sampling], axis=1) + 1e-12, np.empty(0))
        sound_terms, joined_terms = untrained.terms(sound), untrained.terms(joined)
        share = len(sound_terms) / len(joined_terms)

        def cost(weights: Floats) -> tuple[float, Floats]:
            false, true = sound_terms @ weights, expit(joined_terms @ weights)
            fit = one_genome + (1 - one_genome) * true
            value = np.logaddexp(0, false).sum() - share * np.log(fit).sum() + RIDGE * weights @ weights / 2
            pull = share * (1 - one_genome) * true * (1 - true) / fit
            return value, expit(false) @ sound_terms - pull @ joined_terms + RIDGE * weights

        start = np.zeros(sound_terms.shape[1])
        return replace(untrained, weights=minimize(cost, start, jac=True, method="L-BFGS-B").x)

    def _squares(self, found: Contrast) -> tuple[Floats, Floats]:
        squares = (found.jump - np.outer(found.gc_jump, self.gc_slopes)) ** 2
        return squares / self.usual[0], squares / found.sampling / self.usual[1]

    def terms(self, found: Contrast) -> Floats:
        """Three blocks with a column per kind of evidence, then the flanks' size and a constant."""
        plain, scaled = (np.log1p(squares / 4) for squares in self._squares(found))
        size = np.log(found.windows / 12)
        return np.column_stack([plain, scaled, np.minimum(plain, scaled) ** 2, size, np.ones(len(size))])

    def judge(self, points: Points) -> tuple[Floats, Ints, Floats]:
        """Each point's log odds of being a join, the kind of EVIDENCE that adds most to them, and the
        sharpness of its jumps, which peaks nearer to a join than the odds do."""
        found = contrast(points.left, points.right)
        parts = self.terms(found) * self.weights
        by_evidence = parts[:, :-2].reshape(-1, 3, len(EVIDENCE)).sum(axis=1)
        sharpness = (self._squares(found)[1] * SHARPNESS).sum(axis=1)
        return parts.sum(axis=1) + np.log(JOIN_RATE), by_evidence.argmax(axis=1), sharpness
