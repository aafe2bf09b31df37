"""Each component's codon model: the chance of a codon given the one before it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from amber.arrays import Floats, Ints, Numbers
from amber.compiled import kernel
from amber.genes.tokens import CONTEXTS, Tokens
from amber.parallel import gather

# The coarse model knows only the previous base, and whether it is in a gene.
COARSE_CONTEXT = np.array([context % 4 + 4 * (context >= 64) for context in range(CONTEXTS)])
COARSE_CONTEXTS = 8
# Pseudo-counts per context: the fine model leans on the coarse one, and that on a flat one.
BACKOFF, FLAT = 400.0, 32.0


@kernel
def _count(tokens: Tokens, contigs: Ints) -> Ints:
    counts = np.zeros(CONTEXTS * 64, np.int32)
    for contig in contigs:
        for token in tokens.values[tokens.starts[contig] : tokens.starts[contig] + tokens.counts[contig]]:
            counts[token] += 1
    return counts


@kernel
def coarse_counts(tokens: Tokens, contigs: Ints) -> Floats:
    counts = np.zeros((len(contigs), COARSE_CONTEXTS * 64), np.float32)
    for row, contig in enumerate(contigs):
        for token in tokens.values[tokens.starts[contig] : tokens.starts[contig] + tokens.counts[contig]]:
            counts[row, np.uint64(token & 255 | token >> 12 << 8)] += 1
    return counts


def codon_counts(tokens: Tokens, contigs: Ints) -> Floats:
    """Each contig's use of the 64 codons in its genes."""
    return in_genes(coarse_counts(tokens, contigs))


def in_genes(coarse: Numbers) -> Floats:
    """From coarse counts to codon counts."""
    return coarse.reshape(-1, COARSE_CONTEXTS, 64)[:, :4].sum(axis=1, dtype=np.float32)


@kernel
def _score(tokens: Tokens, contigs: Ints, components: Ints, tables: Floats) -> Floats:
    scores = np.zeros(len(contigs), np.float32)
    for pair, contig in enumerate(contigs):
        stream = tokens.values[tokens.starts[contig] : tokens.starts[contig] + tokens.counts[contig]]
        table, half = tables[components[pair]], len(stream) // 2
        # Two running sums keep the adder busy.
        first, second = 0.0, table[stream[-1]] if len(stream) % 2 else 0.0
        for at in range(half):
            first += table[stream[np.uint64(at)]]
            second += table[stream[np.uint64(half + at)]]
        scores[pair] = first + second
    return scores


@kernel
def _score_left_out(
    tokens: Tokens, contigs: Ints, components: Ints, own: Floats, model: "CodonCounts"
) -> Floats:
    """Each contig under its component's model as it would be without that contig."""
    scores = np.zeros(len(contigs), np.float32)
    seen, in_context = np.zeros(CONTEXTS * 64, np.int32), np.zeros(CONTEXTS, np.int32)
    distinct, scale = np.empty(CONTEXTS * 64 + 1, np.uint16), np.empty(COARSE_CONTEXTS)
    fine, fine_totals, coarse, coarse_totals = model
    for pair, contig in enumerate(contigs):
        component, kinds = components[pair], 0
        for token in tokens.values[tokens.starts[contig] : tokens.starts[contig] + tokens.counts[contig]]:
            distinct[np.uint64(kinds)] = token
            kinds += seen[token] == 0
            seen[token] += 1
            in_context[token >> 6] += 1
        for context in range(COARSE_CONTEXTS):
            mine = own[pair, context * 64 : context * 64 + 64].sum()
            scale[context] = BACKOFF / (coarse_totals[component, context] - mine + FLAT)
        # One logarithm serves many single tokens.
        total, product = 0.0, 1.0
        for token in distinct[:kinds]:
            cell, mine = np.uint64(token & 255 | token >> 12 << 8), seen[token]
            prior = (coarse[component, cell] - own[pair, cell] + FLAT / 64) * scale[cell >> np.uint64(6)]
            weight = fine[component, token] - mine + prior
            seen[token] = 0
            if mine > 4:
                total += mine * np.log(weight)
                continue
            for _ in range(mine):
                product *= weight
            if not 1e-200 < product < 1e200:
                total, product = total + np.log(product), 1.0
        for context in range(CONTEXTS):
            total -= in_context[context] * np.log(
                fine_totals[component, context] - in_context[context] + BACKOFF
            )
            in_context[context] = 0
        scores[pair] = total + np.log(product)
    return scores


CodonCounts = tuple[Ints, Ints, Ints, Ints]


@dataclass(frozen=True)
class CodonModels:
    counts: CodonCounts  # fine, its totals by context, coarse, its totals
    fine: Floats  # log probability by component and token
    coarse: Floats

    @classmethod
    def fit(cls, tokens: Tokens, members: list[Ints], threads: int = 0) -> Self:
        """`threads` of 0 stays in the calling thread, which may then be a worker."""
        tables = gather(lambda contigs: _count(tokens, contigs), members, threads)
        fine = np.array(tables).reshape(-1, CONTEXTS, 64)
        coarse = np.concatenate([fine[:, :64].reshape(-1, 16, 4, 64).sum(axis=1), fine[:, 64:]], axis=1)
        fine_totals, coarse_totals = fine.sum(axis=2), coarse.sum(axis=2)
        coarse_chance = (coarse + FLAT / 64) / (coarse_totals[..., None] + FLAT)
        fine_chance = (fine + BACKOFF * coarse_chance[:, COARSE_CONTEXT]) / (fine_totals[..., None] + BACKOFF)
        count = len(members)
        return cls(
            (fine.reshape(count, -1), fine_totals, coarse.reshape(count, -1), coarse_totals),
            *(np.log(chance, dtype=np.float32).reshape(count, -1) for chance in (fine_chance, coarse_chance)),
        )

    @cached_property
    def usage(self) -> Floats:
        """Each component's codon frequencies."""
        counts = in_genes(self.counts[2]) + 1
        return counts / counts.sum(axis=1, keepdims=True)

    def score(self, tokens: Tokens, contigs: Ints, components: Ints) -> Floats:
        """Log likelihoods of pairs whose contig the component was not fitted to."""
        return _score(tokens, contigs, components, self.fine)

    def score_members(self, tokens: Tokens, contigs: Ints, components: Ints, coarse: Floats) -> Floats:
        """The same for contigs that it was fitted to, given their `coarse_counts`."""
        return _score_left_out(tokens, contigs, components, coarse, self.counts)
