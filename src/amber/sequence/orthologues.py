"""Contigs that carry the same gene.

A genome seldom has two diverged copies of a gene, so such contigs are from two related genomes. Identical
copies are mostly repeats within one.
"""

from array import array
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from amber.core.arrays import SCRAMBLE, Ints
from amber.core.compiled import kernel
from amber.core.parallel import stream
from amber.sequence.codons import RESIDUE
from amber.sequence.tokens import FIRST_NONCODING, Tokens

WORD, ONE_IN = 10, 8  # residues, and the share of such words that is compared
MAX_COPIES = 6
MIN_SHARED_WORDS = 2
MAX_IDENTICAL = 0.5  # the share of those words whose codons are the same too
# A key holds a word's hash, its contig, and a checksum of its codons.
CONTIG_BITS, CODON_BITS = 25, 4
KEYS_AT_ONCE = 1_000_000
IDENTICAL = 1 << 32  # a pair's total holds its identical words above this, and all its words below


@kernel
def gene_keys(tokens: Tokens, first: int) -> Ints:
    """Of the sampled words of some contigs, which are numbered from `first`."""
    keys, count = np.empty(tokens.counts.sum(), np.int64), 0
    for row, start in enumerate(tokens.starts):
        stream, contig = tokens.values[start : start + tokens.counts[row]], first + row
        forward = backward = run = 0
        for at, token in enumerate(stream):
            residue, run = int(RESIDUE[token & 63]), run + 1 if token < FIRST_NONCODING else 0
            forward = (forward << 5 | residue) & (1 << 5 * WORD) - 1
            backward = backward >> 5 | residue << 5 * (WORD - 1)
            # A gene's tokens come in either order, depending on its strand.
            hashed = min(forward, backward) * SCRAMBLE
            if run >= WORD and (hashed >> 40) % ONE_IN == 0:
                checksum = 0
                for earlier in stream[at + 1 - WORD : at + 1]:
                    checksum += (int(earlier & 63) + 1) ** 3 * SCRAMBLE >> 30
                word = (hashed ^ hashed >> 29) * SCRAMBLE >> CONTIG_BITS + CODON_BITS
                keys[count] = (word << CONTIG_BITS | contig) << CODON_BITS | checksum & (1 << CODON_BITS) - 1
                count += 1
    return keys[:count].copy()


@kernel
def _matches(keys: Ints) -> Ints:
    """For each word that two contigs share: their numbers, then a bit for whether its codons are the same."""
    found, start = [0 for _ in range(0)], 0
    for stop in range(1, len(keys) + 1):
        if stop < len(keys) and (keys[stop] ^ keys[start]) >> CONTIG_BITS + CODON_BITS == 0:
            continue
        for second in range(start + 1, stop if stop - start <= MAX_COPIES else 0):
            for first in range(start, second):
                one = keys[first] >> CODON_BITS & (1 << CONTIG_BITS) - 1
                other = keys[second] >> CODON_BITS & (1 << CONTIG_BITS) - 1
                same = (keys[first] ^ keys[second]) & (1 << CODON_BITS) - 1 == 0
                if one != other:
                    found.append((one << CONTIG_BITS | other) << 1 | same)
        start = stop
    return np.array(found, np.int64)


def orthologues(parts: Iterable[Ints], contigs: int, threads: int = 1) -> tuple[Ints, Ints]:
    """Pairs of contigs with diverged copies of a gene, and the number of sampled words that each shares.

    `parts` are the `gene_keys` of all the contigs.
    """
    total = _shared_words(parts, contigs, threads)
    words = total.data % IDENTICAL
    total.data = words * ((words >= MIN_SHARED_WORDS) & (total.data // IDENTICAL <= MAX_IDENTICAL * words))
    total.eliminate_zeros()
    kept = total.tocoo()
    return np.column_stack(kept.coords).astype(np.int64), kept.data


def _shared_words(parts: Iterable[Ints], contigs: int, threads: int) -> csr_array:
    keys = array("q")
    # There is one for every 24 bases, so they are held only once.
    for part in parts:
        keys.frombytes(part.tobytes())
    (ordered := np.frombuffer(keys, np.int64)).sort()
    # Among many relatives there are more matches than keys, so they are added up by pair as they come.
    firsts = ordered[KEYS_AT_ONCE::KEYS_AT_ONCE] & -1 << CONTIG_BITS + CODON_BITS
    shape = contigs, contigs

    def counted(some: Ints) -> csr_array:
        matches = _matches(some)
        cells = tuple(each.astype(np.int32) for each in np.divmod(matches >> 1, 1 << CONTIG_BITS))
        return csr_array((1 + (matches & 1) * IDENTICAL, cells), shape=shape)

    counts = stream(counted, np.split(ordered, np.searchsorted(ordered, firsts)), threads, ahead=1)
    return sum(counts, csr_array(shape, dtype=np.int64))
