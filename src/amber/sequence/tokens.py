"""Contigs as streams of codons in their reading frame, each with what precedes it.

A token is `context * 64 + triplet`. Within a gene the context is the previous codon, read on the gene's
strand; elsewhere it is 64 plus the previous base.
"""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints, offsets_of
from amber.core.compiled import kernel
from amber.sequence.codons import CODING_SCORES, NO_CODON, REVERSE_CODON, codons_at, gc_levels
from amber.sequence.contigs import Contigs

FIRST_NONCODING = 64 * 64
LONG_GAP = 300
GENE_COST = 6.0  # nats that a stretch must gain to count as a gene
BETWEEN, FORWARD, BACKWARD = range(3)


class Tokens(NamedTuple):
    values: Ints
    starts: Ints
    counts: Ints


@kernel
def _parse(codons: Bytes, score: Floats, out: Ints) -> int:
    """Find the best run of genes on either strand (Viterbi), and write its tokens, last first."""
    size = len(codons) + 2
    forward, backward, between = np.zeros((3, size + 1), np.float32)
    for end in range(3, size + 1):
        codon, opening = codons[end - 3], between[end - 3] - np.float32(GENE_COST)
        forward[end] = max(forward[end - 3], opening) + score[codon]
        backward[end] = max(backward[end - 3], opening) + score[REVERSE_CODON[codon]]
        between[end] = max(between[end - 1], max(forward[end], backward[end]))
    # A gene that runs off the contig's start opens for free; one that runs off its end gets as much.
    end, state, best = size, BETWEEN, between[size] - GENE_COST / 2
    for last in range(max(size - 2, 0), size + 1):
        if max(forward[last], backward[last]) > best:
            best = max(forward[last], backward[last])
            end, state = last, FORWARD if forward[last] == best else BACKWARD
    count = spare = 0
    while end >= 6:
        here, before = codons[end - 3], codons[end - 6]
        if state == BETWEEN:
            if between[end] > between[end - 1]:
                state, spare = FORWARD if forward[end] == between[end] else BACKWARD, 0
                continue
            if spare == 2 and max(here, before) < NO_CODON:
                out[count] = (64 + (before & 3)) * 64 + here
                count += 1
            end, spare = end - 1, (spare + 1) % 3
            continue
        if max(here, before) < NO_CODON:
            out[count] = (
                before * 64 + here if state == FORWARD else REVERSE_CODON[here] * 64 + REVERSE_CODON[before]
            )
            count += 1
        end -= 3
        if (forward[end] if state == FORWARD else backward[end]) < between[end] - np.float32(GENE_COST):
            state = BETWEEN
    return count


@kernel
def _parse_all(
    text: Bytes, starts: Ints, lengths: Ints, levels: Ints, scores: Floats, tokens: Tokens
) -> None:
    for contig in range(len(starts)):
        codons = codons_at(text[starts[contig] : starts[contig] + lengths[contig]])
        tokens.counts[contig] = _parse(codons, scores[levels[contig]], tokens.values[tokens.starts[contig] :])


def tokenise(contigs: Contigs) -> Tokens:
    offsets = offsets_of(contigs.lengths // 3 + 1)
    tokens = Tokens(np.empty(offsets[-1], np.uint16), offsets[:-1], np.zeros(len(contigs), np.int64))
    _parse_all(contigs.text, contigs.starts, contigs.lengths, gc_levels(contigs.gc), CODING_SCORES, tokens)
    return tokens


@kernel
def gene_layout(tokens: Tokens) -> tuple[Ints, Ints]:
    """By contig: the bases in genes, and those in gaps of LONG_GAP and more between genes."""
    coding, in_long_gaps = np.zeros((2, len(tokens.starts)), np.int64)
    for contig, start in enumerate(tokens.starts):
        gap = 0
        for token in tokens.values[start : start + tokens.counts[contig]]:
            gap = 0 if token < FIRST_NONCODING else gap + 3
            coding[contig] += 3 * (gap == 0)
            in_long_gaps[contig] += LONG_GAP if gap == LONG_GAP else 3 * (gap > LONG_GAP)
    return coding, in_long_gaps


@kernel
def codon_counts(tokens: Tokens) -> Ints:
    """Each contig's use of the 64 codons in its genes."""
    counts = np.zeros((len(tokens.starts), 64), np.int32)
    for contig, start in enumerate(tokens.starts):
        for token in tokens.values[start : start + tokens.counts[contig]]:
            counts[contig, np.uint64(token & 63)] += token < FIRST_NONCODING
    return counts
