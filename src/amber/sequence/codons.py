"""The genetic code, and how gene-like each codon is at a given GC content."""

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints
from amber.core.compiled import kernel
from amber.sequence.contigs import BASE_CODE, UNKNOWN

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"  # HMMER's order
STOP, ANY_RESIDUE = 20, 21
NO_CODON = 64
# Codons in the order AAA, AAC, … TTT. TGA reads as tryptophan, so that genes in code 4 stay whole.
_TRANSLATION = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSSWCWCLFLF"
RESIDUE = np.array([*((AMINO_ACIDS + "*").index(letter) for letter in _TRANSLATION), ANY_RESIDUE], np.uint8)
TGA = 0b111000
CODON_BASES = np.arange(64)[:, None] >> np.array([4, 2, 0]) & 3
REVERSE_CODON = np.append((3 - CODON_BASES) @ np.array([1, 4, 16]), NO_CODON).astype(np.uint8)

# Rounded percentages in prokaryotic proteins.
_RESIDUE_SHARE = np.array([9, 1, 5.5, 6.5, 4, 7.5, 2, 6.5, 5.5, 10, 2.5, 4, 4, 3.5, 5, 6, 5.5, 7, 1.2, 3, 0])
# How far each codon position follows the genome's GC content.
_GC_RESPONSE = np.array([0.35, 0.2, 1.0])
_TGA_SCORE, _STOP_SCORE = -2.5, -1e4


def codon_usage(gc: float) -> Floats:
    """The codon frequencies of a typical genome with this GC content."""
    strong = np.isin(CODON_BASES, (1, 2))
    residues = RESIDUE[:NO_CODON]
    neutral = _RESIDUE_SHARE[residues] / np.bincount(residues)[residues]
    neutral[residues == RESIDUE[TGA]] *= 2
    neutral[TGA] = 0
    usage = neutral * np.exp(np.linspace(-5, 5, 201)[:, None] * (strong @ _GC_RESPONSE))
    usage /= usage.sum(axis=1, keepdims=True)
    return usage[np.abs(usage @ strong.mean(axis=1) - gc).argmin()]


def _coding_scores(gc: float) -> Floats:
    chance = np.where(np.isin(CODON_BASES, (1, 2)), gc / 2, (1 - gc) / 2).prod(axis=1)
    usage = codon_usage(gc)
    scores = np.log(usage / chance, where=usage > 0, out=np.full(64, _STOP_SCORE))
    scores[TGA] = _TGA_SCORE
    return np.append(scores, -0.1)


_GC_LEVELS = np.linspace(0.2, 0.76, 29)
CODING_SCORES = np.array([_coding_scores(gc) for gc in _GC_LEVELS], np.float32)  # log odds by level, codon


def gc_levels(gc: Floats) -> Ints:
    return np.searchsorted((_GC_LEVELS[1:] + _GC_LEVELS[:-1]) / 2, gc)


@kernel
def codons_at(sequence: Bytes) -> Bytes:
    """The forward codon that starts at each position."""
    codons = np.empty(max(len(sequence) - 2, 0), np.uint8)
    word = known = 0
    for position in range(len(sequence)):
        code = BASE_CODE[sequence[position]]
        known = 0 if code == UNKNOWN else known + 1
        word = (word << 2 | code & 3) & 63
        if position >= 2:
            codons[position - 2] = word if known >= 3 else NO_CODON
    return codons
