"""Composition: how far a contig's word frequencies lie from those of each component.

Within a genome, frequencies drift with GC content, strand and gene expression, in much the same way in every
genome. Distances are measured after that drift has been learned and scaled away.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from amber.core.arrays import Floats, Ints, slices
from amber.core.compiled import kernel, summing_kernel
from amber.refine.shortlist import add_log_distances
from amber.refine.terms import ContigSubset, Scores, Weight, log_density, relative_length
from amber.sequence.contigs import Contigs
from amber.sequence.kmers import count_words
from amber.sequence.tokens import Tokens, codon_counts

WORDS = 136 + 64 + 64
UNIT = 20_000  # square roots of frequencies are kept as 16-bit multiples of 1 / UNIT
PSEUDOCOUNT = 0.25
MAX_LEARNING_CONTIGS = 12_000
# The drift is shrunk toward equal spread in all directions: by this share, and by this many contigs.
SHRINKAGE, PRIOR_CONTIGS = 0.05, 100
# A longer contig vouches for itself, or a genome in one piece could have no bin.
MAX_LEFT_OUT = 100_000
# In log squared distance beyond the usual: how members spread, and where contigs of other genomes lie.
MEMBER_SPREAD, STRANGER_DISTANCE, STRANGER_SPREAD, FREEDOM = 0.17, 0.35, 0.35, 4.0
FAR, FAR_COST = 0.7, 5.0  # hardly any member lies further, and each unit beyond costs this many nats
MAX_TYPICAL_CONTIGS = 200
ROUGH_AXES = 96
BATCH = 4096


def word_frequencies(contigs: Contigs, tokens: Tokens) -> Ints:
    """By contig: tetramers, palindromes of six bases (which restriction enzymes shape), and codons."""
    tetramers, palindromes = count_words(contigs.text, contigs.starts, contigs.lengths)
    codons, words = codon_counts(tokens), tetramers.sum(axis=1, keepdims=True)
    blocks = (tetramers, words), (palindromes, words), (codons, codons.sum(axis=1, keepdims=True))
    roots = [np.sqrt((counts + PSEUDOCOUNT) / (total + 64 * PSEUDOCOUNT)) for counts, total in blocks]
    return (np.hstack(roots) * UNIT).astype(np.int16)


@dataclass(frozen=True)
class Composition:
    words: Ints  # contig, word
    lengths: Floats
    learns_drift: bool
    origin: Floats
    whitening: Floats  # word, axis: to where a genome's contigs spread alike in all directions
    norms: Floats  # each contig's squared length there
    usual: Floats  # the log squared distance of a contig from its genome, as a polynomial in log length

    weight = Weight(18, -0.3)

    @classmethod
    def of(cls, words: Ints, lengths: Floats, learns_drift: bool = True) -> Self:
        origin, size = words[:: 1 + len(words) // BATCH].mean(axis=0, dtype=np.float32), words.shape[1]
        return cls(words, lengths, learns_drift, origin, np.eye(size), np.empty(0), np.zeros(2))

    def points(self, contigs: Ints | slice) -> Floats:
        return self.words[contigs] - self.origin

    def learn(self, genomes: list[Ints]) -> Self:
        contigs, owner, _ = ContigSubset.of(genomes, 1 + MAX_LEARNING_CONTIGS // len(genomes))
        residuals = self.points(contigs) - self._centres(genomes)[0][owner]
        size = residuals.shape[1]
        # Directions alone, so that neither short contigs nor odd ones outweigh the others.
        directions = residuals / np.linalg.norm(residuals, axis=1, keepdims=True).clip(1)
        drift = self.learns_drift * directions.T @ directions
        drift += np.eye(size) * (SHRINKAGE * len(contigs) + PRIOR_CONTIGS) / size
        variances, axes = np.linalg.eigh(drift / np.trace(drift))
        whitening = (axes / np.sqrt(variances * size) / UNIT).astype(np.float32)

        def squared_length(points: Floats) -> Floats:
            return np.square(points @ whitening).sum(axis=1)

        rows = slices(len(self.words), BATCH)
        norms = np.concatenate([squared_length(self.points(batch)) for batch in rows])
        # As if each contig had no part in the drift, or in a small assembly all newcomers would look strange.
        leverage = self.learns_drift * squared_length(directions * UNIT) * size / np.trace(drift)
        usual = _trend(
            np.log(squared_length(residuals).clip(1e-4) / (1 - leverage)),
            relative_length(self.lengths[contigs]),
        )
        return replace(self, whitening=whitening, norms=norms, usual=usual)

    def _centres(self, members: list[Ints]) -> tuple[Floats, Floats]:
        sums = np.array([_weighted_sum(self.words, self.lengths, contigs) for contigs in members])
        bases = np.array([self.lengths[contigs].sum() for contigs in members], np.float32)
        return (sums / bases[:, None] - self.origin).astype(np.float32), bases

    def fit(self, members: list[Ints]) -> "Centres":
        centres, bases = self._centres(members)
        whitened = centres @ self.whitening
        norms = np.square(whitened).sum(axis=1)
        fitted = Centres(self, whitened, whitened @ self.whitening.T, norms, bases, 0 * bases)
        contigs, owner, _ = subset = ContigSubset.of(members, MAX_TYPICAL_CONTIGS)
        excess = np.log(fitted.distances(contigs, owner[:, None], owner)[:, 0] / self.usual_distance(contigs))
        return replace(fitted, looseness=subset.quantile(excess, 0.5).clip(0))

    def usual_distance(self, contigs: Ints) -> Floats:
        return np.exp(np.polyval(self.usual, relative_length(self.lengths[contigs])), dtype=np.float32)


def _trend(values: Floats, log_lengths: Floats) -> Floats:
    """A line through the medians. Without a range of lengths, its slope is the usual one."""
    usual_slope, prior_contigs = -0.9, 20
    centred = log_lengths - log_lengths.mean()
    slope = (centred @ values + prior_contigs * usual_slope) / (centred @ centred + prior_contigs)
    return np.array([slope, np.median(values - slope * log_lengths)])


@kernel
def _weighted_sum(words: Ints, weights: Floats, contigs: Ints) -> Floats:
    total = np.zeros(words.shape[1])
    for contig in contigs:
        row, weight = words[contig], weights[contig]
        for word in range(len(total)):
            total[word] += weight * row[word]
    return total


@summing_kernel
def _products(words: Ints, origin: Floats, contigs: Ints, pulls: Floats, candidates: Ints) -> Floats:
    products, point = np.empty(candidates.shape, np.float32), np.empty_like(origin)
    for row, contig in enumerate(contigs):
        for word in range(len(point)):
            point[word] = words[contig, word] - origin[word]
        for column in range(candidates.shape[1]):
            pull, total = pulls[candidates[row, column]], np.float32(0)
            for word in range(len(point)):
                total += pull[word] * point[word]
            products[row, column] = total
    return products


@dataclass(frozen=True)
class Centres:
    term: Composition
    whitened: Floats  # component, axis
    pulls: Floats  # component, word: its product with a contig's words is that of the two once whitened
    norms: Floats
    bases: Floats
    looseness: Floats  # how much further than usual its own contigs lie, in log squared distance

    def gap(self, first: int, second: int) -> float:
        """The squared distance between two components, over that of a typical contig from its own."""
        return float(
            np.square(self.whitened[first] - self.whitened[second]).sum() / np.exp(self.term.usual[1])
        )

    @cached_property
    def _rough(self) -> tuple[list[Floats], Floats]:
        """Matrices whose product is -2 times the pulls, and the norms. Many centres are first flattened."""
        if len(self.norms) <= 3 * ROUGH_AXES:
            return [-2 * self.pulls.T], self.norms
        axes = np.linalg.eigh(self.whitened.T @ self.whitened)[1][:, -ROUGH_AXES:]
        flat = self.whitened @ axes
        return [self.term.whitening @ axes, -2 * flat.T], np.square(flat).sum(axis=1)

    def propose(self, contigs: Ints, weights: Floats, rank: Floats) -> None:
        matrices, norms = self._rough
        products = reduce(np.matmul, matrices, self.term.points(contigs))
        add_log_distances(rank, -weights, products, self.term.norms[contigs], norms, self._floors(contigs))

    def distances(self, contigs: Ints, candidates: Ints, home: Ints) -> Floats:
        """Squared. A member is measured against its component as it would be without it."""
        products = _products(self.term.words, self.term.origin, contigs, self.pulls, candidates)
        squared = self.term.norms[contigs, None] + self.norms[candidates] - 2 * products
        own = self.term.lengths[contigs, None].clip(max=MAX_LEFT_OUT) * (candidates == home[:, None])
        squared /= (1 - own / self.bases[candidates]).clip(0.25) ** 2
        return np.maximum(squared, self._floors(contigs)[:, None])

    def _floors(self, contigs: Ints) -> Floats:
        return self.term.usual_distance(contigs) / 4

    def score(self, contigs: Ints, candidates: Ints, home: Ints) -> Scores:
        """Islands are unlike every genome, so between candidates only the ratio of distances counts."""
        logs = np.log(self.distances(contigs, candidates, home) / self.term.usual_distance(contigs)[:, None])
        nearest = np.arange(len(contigs)), logs.argmin(axis=1)
        excess = (logs[nearest] - self.looseness[candidates[nearest]]).clip(0)[:, None]
        member = log_density(excess, MEMBER_SPREAD**2, FREEDOM)
        stranger = log_density(excess - STRANGER_DISTANCE, STRANGER_SPREAD**2, FREEDOM)
        return Scores(-logs, belonging=member - stranger - FAR_COST * (excess - FAR).clip(0))
