"""Exact overlaps between contigs' ends, which an assembler leaves where its graph branches."""

import numpy as np

from amber.core.arrays import SCRAMBLE, Bytes, Ints
from amber.core.compiled import inlined, kernel
from amber.sequence.contigs import BASE_CODE, UNKNOWN, Contigs

MIN_OVERLAP, MAX_OVERLAP = 21, 255
# An end that meets more others than this is a common repeat, and says nothing of its genome.
MAX_PARTNERS = 8
NO_WORD = -1


@kernel
def _inward(text: Bytes, starts: Ints, lengths: Ints, end: int, out: Bytes) -> Bytes:
    """The first bases of a contig (an even `end`) or of its reverse complement (an odd one)."""
    start, length = starts[end // 2], lengths[end // 2]
    size = min(len(out), length // 2)
    for at in range(size):
        code = BASE_CODE[text[np.uint64(start + (length - 1 - at if end % 2 else at))]]
        out[at] = 3 - code if end % 2 and code != UNKNOWN else code
    return out[:size]


@kernel
def _first_words(text: Bytes, starts: Ints, lengths: Ints) -> Ints:
    words, buffer = np.full(2 * len(starts), NO_WORD), np.empty(MIN_OVERLAP, np.uint8)
    for end in range(len(words)):
        bases = _inward(text, starts, lengths, end, buffer)
        if len(bases) == MIN_OVERLAP and bases.max() != UNKNOWN:
            words[end] = 0
            for code in bases:
                words[end] = words[end] << 2 | code
    return words


@inlined
def _hashed(word: int, cells: int) -> tuple[np.uint64, int]:
    """A cell of the filter, and three of its bits."""
    mixed = (word ^ word >> MIN_OVERLAP) * SCRAMBLE
    bits = 1 << (mixed >> 58 & 63) | 1 << (mixed >> 52 & 63) | 1 << (mixed >> 46 & 63)
    return np.uint64(mixed >> 20 & cells - 1), bits


@kernel
def _overlapping_ends(text: Bytes, starts: Ints, lengths: Ints, words: Ints, ends: Ints) -> Ints:
    """`words` are the sorted first words of `ends`."""
    # A Bloom filter, which fits in the processor's cache and spares nearly every search.
    seen = np.zeros(1 << int(np.log2(len(words) + 1)), np.int64)
    for word in words:
        cell, bits = _hashed(word, len(seen))
        seen[cell] |= bits
    found = [(0, 0) for _ in range(0)]
    ours, theirs = np.empty((2, MAX_OVERLAP), np.uint8)
    for end in range(2 * len(starts)):
        bases, word = _inward(text, starts, lengths, end, ours), 0
        for size in range(1, len(bases) + 1):
            if bases[size - 1] == UNKNOWN:
                break
            # Two ends overlap if one starts with the reverse complement of the other's start.
            word = word >> 2 | (3 - int(bases[size - 1])) << 2 * (MIN_OVERLAP - 1)
            cell, bits = _hashed(word, len(seen))
            if size < MIN_OVERLAP or seen[cell] & bits != bits:
                continue
            first, last = np.searchsorted(words, word), np.searchsorted(words, word, "right")
            for other in ends[first : last if last - first <= MAX_PARTNERS else first]:
                facing = _inward(text, starts, lengths, other, theirs[:size])
                paired = 0
                for at, code in enumerate(facing):
                    paired += code + bases[size - 1 - at] == 3
                if paired == size:
                    found.append((end, other))
    return np.array(found, np.int64).reshape(-1, 2) if found else np.empty((0, 2), np.int64)


def end_overlaps(contigs: Contigs) -> tuple[Ints, Ints]:
    """Pairs of contigs whose ends overlap, and pairs that end alike and so branch from one sequence."""
    arrays = contigs.text, contigs.starts, contigs.lengths
    words = _first_words(*arrays)
    ends = np.argsort(words, kind="stable")[np.count_nonzero(words == NO_WORD) :]
    words = words[ends]
    copies = np.searchsorted(words, words, "right") - np.searchsorted(words, words)
    alike = [
        np.column_stack([ends[:-gap], ends[gap:]])[
            (words[:-gap] == words[gap:]) & (copies[gap:] <= MAX_PARTNERS)
        ]
        for gap in range(1, MAX_PARTNERS)
    ]
    return distinct_pairs(_overlapping_ends(*arrays, words, ends) // 2), distinct_pairs(
        np.concatenate(alike) // 2
    )


def distinct_pairs(pairs: Ints) -> Ints:
    return np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
