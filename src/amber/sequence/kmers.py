"""Counts of short k-mers. Those that hold anything but A, C, G or T are skipped."""

from functools import cache
from itertools import product

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints
from amber.core.compiled import kernel
from amber.sequence.contigs import BASE_CODE, UNKNOWN


@kernel
def count_kmers(text: Bytes, starts: Ints, lengths: Ints, k: int) -> Ints:
    counts = np.zeros((len(starts), 1 << 2 * k), np.int32)
    mask = counts.shape[1] - 1
    for row in range(len(starts)):
        word = known = 0
        for letter in text[starts[row] : starts[row] + lengths[row]]:
            code = BASE_CODE[letter]
            known = 0 if code == UNKNOWN else known + 1
            word = (word << 2 | code & 3) & mask
            counts[row, np.uint64(word)] += known >= k
    return counts


@cache
def _strands(k: int) -> tuple[Ints, Ints]:
    """The words that come no later than their reverse complements, and those complements."""
    complement = (3 - np.array(list(product(range(4), repeat=k)))) @ 4 ** np.arange(k)
    canonical = np.flatnonzero(np.arange(4**k) <= complement)
    return canonical, complement[canonical]


def canonical_kmers(k: int) -> list[str]:
    words = ["".join(letters) for letters in product("ACGT", repeat=k)]
    return [words[word] for word in _strands(k)[0]]


def gc_shares(k: int) -> Floats:
    """Of each of `canonical_kmers`."""
    return np.array([word.count("G") + word.count("C") for word in canonical_kmers(k)]) / k


def merge_strands(counts: Ints, k: int) -> Ints:
    """From counts of every k-mer, on the last axis, to those of `canonical_kmers`."""
    word, partner = _strands(k)
    return counts[..., word] + counts[..., partner] * (partner != word)


def count_words(text: Bytes, starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Canonical tetramers, and the 64 palindromes of six bases, from one pass."""
    tetramers, palindromes = _count_words(text, starts, lengths, _palindrome_numbers())
    return merge_strands(tetramers, 4), palindromes[:, :-1]


@cache
def _palindrome_numbers() -> Bytes:
    """For each word of six bases: which palindrome it is, or 64."""
    word, partner = _strands(6)
    numbers = np.full(4**6, 64, np.uint8)
    numbers[word[word == partner]] = range(64)
    return numbers


@kernel
def _count_words(text: Bytes, starts: Ints, lengths: Ints, palindrome: Bytes) -> tuple[Ints, Ints]:
    tetramers, palindromes = np.zeros((len(starts), 256), np.int32), np.zeros((len(starts), 65), np.int32)
    for row in range(len(starts)):
        word = known = 0
        for letter in text[starts[row] : starts[row] + lengths[row]]:
            code = int(BASE_CODE[letter])
            known = 0 if code == UNKNOWN else known + 1
            word = (word << 2 | code & 3) & 4095
            tetramers[row, np.uint64(word & 255)] += known >= 4
            number = palindrome[word]
            if number < 64:
                palindromes[row, number] += known >= 6
    return tetramers, palindromes


@kernel
def simple_repeats(text: Bytes, starts: Ints, lengths: Ints) -> Ints:
    """Each contig's runs of 12 bases and more that repeat one base or two."""
    runs = np.zeros(len(starts), np.int64)
    for row in range(len(starts)):
        repeated, last, before = 0, UNKNOWN, UNKNOWN
        for letter in text[starts[row] : starts[row] + lengths[row]]:
            code = BASE_CODE[letter]
            repeated = (repeated + 1) * ((code == before) & (code != UNKNOWN))
            runs[row] += repeated == 10
            last, before = code, last
    return runs
