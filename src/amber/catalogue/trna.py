"""tRNA genes, by ARAGORN, which is shown only the few places that could fold like one.

Positions are those of the standard numbering: the acceptor stem is 1-7 with 66-72, the anticodon stem 27-31
with 39-43, and the T stem 49-53 with 61-65.
"""

import numpy as np
from pyaragorn import RNAFinder

from amber.core.arrays import Bytes, Ints
from amber.core.compiled import inlined, kernel
from amber.sequence.contigs import BASE_CODE, A, C, G, T

AMINO_ACID_CODES = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val"
# Points for two bases that face each other in a stem.
PAIRING = np.zeros((5, 5), np.uint8)
PAIRING[[A, T, C, G, G, T], [T, A, G, C, T, G]] = 2, 2, 2, 2, 1, 1
T_ARM = (53, G), (54, T), (55, T), (56, C), (58, A), (61, C)
# From position 1 to position 49, and to position 27. The D loop and the variable loop differ in length.
TO_T_STEM, TO_ANTICODON_STEM = (43, 70), (23, 30)
LEAST_MOTIF, LEAST_T_ARM, LEAST_ACCEPTOR, LEAST_TOTAL = 4, 17, 9, 40
BEFORE, AFTER = TO_T_STEM[1] + 20, 45  # the bases that ARAGORN sees around position 49


@inlined
def _stem(codes: Bytes, first: int, last: int, pairs: int) -> int:
    points = 0
    for pair in range(pairs):
        points += PAIRING[codes[np.uint64(first + pair)], codes[np.uint64(last - pair)]]
    return points


@kernel
def _likely_places(codes: Bytes) -> Ints:
    """Position 49 of each stretch that has a T arm, an acceptor stem and an anticodon arm."""
    found = [0 for _ in range(0)]
    for at in range(TO_T_STEM[1], len(codes) - 24):
        motif = 0
        for position, base in T_ARM:
            motif += codes[np.uint64(at + position - 49)] == base
        if motif < LEAST_MOTIF:
            continue
        t_arm = 2 * motif + _stem(codes, at, at + 16, 5)
        if t_arm < LEAST_T_ARM:
            continue
        best = 0
        for start in range(at - TO_T_STEM[1], at - TO_T_STEM[0] + 1):
            acceptor = _stem(codes, start, at + 23, 7)
            if acceptor >= LEAST_ACCEPTOR:
                acceptor += 2 * (codes[start + 7] == T) + 2 * (codes[start + 13] == A)
                for arm in range(start + TO_ANTICODON_STEM[0], start + TO_ANTICODON_STEM[1] + 1):
                    best = max(best, acceptor + _stem(codes, arm, arm + 16, 5) + 2 * (codes[arm + 6] == T))
        if t_arm + best >= LEAST_TOTAL:
            found.append(at)
    return np.array(found, np.int64)


def likely_stretches(strand: bytes) -> list[bytes]:
    strand = strand.center(len(strand) + 2 * BEFORE, b"N")
    places = _likely_places(np.frombuffer(strand.translate(BASE_CODE.tobytes()), np.uint8))
    runs = np.split(places, np.flatnonzero(np.diff(places) > BEFORE + AFTER) + 1)
    return [strand[max(0, run[0] - BEFORE) : run[-1] + AFTER] for run in runs if len(run)]


def count_trna_types(stretches: list[bytes]) -> int:
    """Of the usual 20. ARAGORN has global state: in two threads at once, it errs or crashes."""
    genes = RNAFinder(11, tmrna=False, linear=True).find_rna((b"N" * 20).join([b"", *stretches, b""]))
    return len({gene.amino_acid for gene in genes} & set(AMINO_ACID_CODES.split()))
