"""The ways in which codon usage drifts within a genome: with GC content, strand and expression.

They are much the same in every genome, so they are learned from all bins at once. A contig's distance from a
component along them says little of where it belongs, and is given back to its score.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from amber.arrays import Floats, sum_by
from amber.genes.tokens import Tokens
from amber.refine.abundance import Sample
from amber.refine.composition import codon_counts

AXES = 3
MAX_CONTIGS = 8000
TYPICAL_CODONS = 1000
# A longer contig has more genes to average over, so its drift outgrows sampling error only by this power.
GROWTH = 0.3
REACH = 1.0  # in nats per unit of excess variance
OUTLYING = 8  # standard deviations


@dataclass(frozen=True)
class Drift:
    axes: Floats  # codon, axis: in square roots of frequencies, where sampling error is alike for all
    excess: Floats  # variance along each, in units of a typical contig's sampling variance

    @classmethod
    def none(cls) -> Self:
        return cls(np.zeros((64, AXES), np.float32), np.zeros(AXES, np.float32))

    @classmethod
    def learn(cls, tokens: Tokens, sample: Sample) -> Self:
        step = 1 + len(sample.contigs) // MAX_CONTIGS
        counts, owner = codon_counts(tokens, sample.contigs[::step]), sample.owner[::step]
        usage = sum_by(owner, counts, len(sample.starts)) + 1
        codons = counts.sum(axis=1, keepdims=True) + 1
        expected = codons * (usage / usage.sum(axis=1, keepdims=True))[owner]
        deviations = ((counts - expected) / np.sqrt(expected)).clip(-OUTLYING, OUTLYING)
        variances, axes = np.linalg.eigh(deviations.T @ deviations / len(deviations))
        excess = (variances[-AXES:] - 1).clip(0) / ((codons / TYPICAL_CODONS) ** GROWTH).mean()
        return cls(axes[:, -AXES:].astype(np.float32), excess.astype(np.float32))

    def allowance(self, counts: Floats, usage: Floats) -> Floats:
        """The log likelihood that drift excuses, by contig (codon counts) and component (frequencies)."""
        codons = counts.sum(axis=1, keepdims=True) + 1
        excess = self.excess * (codons / TYPICAL_CODONS) ** GROWTH
        weight = 2 * codons * excess / (1 + excess)
        contigs, components = np.sqrt(counts / codons) @ self.axes, np.sqrt(usage) @ self.axes
        # The weighted squared distances, as one product.
        terms = np.hstack([weight * contigs**2, -2 * weight * contigs, weight])
        distance = (terms @ np.hstack([np.ones_like(components), components, components**2]).T).clip(0)
        # Past the reach of drift, the allowance grows only as the distance's root.
        within = np.minimum(distance, REACH * excess.sum(axis=1, keepdims=True))
        return 2 * np.sqrt(distance * within) - within
