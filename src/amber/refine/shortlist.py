"""Kernels for rough scores by contig and component, of which a large assembly has billions."""

import numpy as np

from amber.core.arrays import Floats, Ints
from amber.core.compiled import inlined, kernel

STEPS_PER_NAT = 16
ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))
ONE, THIRD, FIFTH, LOG_2 = np.array([1, 1 / 3, 1 / 5, np.log(2)], np.float32)


@inlined
def quick_log(value: float) -> float:
    """Of a positive, finite value, within 0.00002. Unlike the C library's, it suits vector instructions."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(bits - ROOT_HALF_BITS) >> 23
    near_one = np.int32(bits - (exponent << 23)).view(np.float32)
    ratio = (near_one - ONE) / (near_one + ONE)
    square = ratio * ratio
    return np.float32(np.int32(exponent)) * LOG_2 + (ratio + ratio) * (
        ONE + square * (THIRD + square * FIFTH)
    )


@kernel
def add_log_distances(
    rank: Floats, weights: Floats, products: Floats, by_contig: Floats, by_component: Floats, floors: Floats
) -> None:
    """A squared distance is the sum of its three parts, and at least its contig's floor."""
    for row in range(len(rank)):
        weight, own, floor = weights[row], by_contig[row], floors[row]
        # With two indices, the compiler would use no vector instructions.
        scores, parts = rank[row], products[row]
        for column in range(len(scores)):
            scores[column] += weight * quick_log(max(parts[column] + own + by_component[column], floor))


@kernel
def add_rows(rank: Floats, weights: Floats, table: Floats, chosen: Ints) -> None:
    for row in range(len(rank)):
        weight, scores, added = weights[row], rank[row], table[chosen[row]]
        for column in range(len(scores)):
            scores[column] += weight * added[column]


@kernel
def highest_columns(rank: Floats, count: int) -> Ints:
    """Each row's, best first. A key holds both score and column, so that no step needs a branch."""
    found, keys = np.empty((len(rank), count), np.int32), np.empty(rank.shape[1], np.int32)
    bits = int(np.log2(len(keys))) + 1
    limit, steps = np.float32(1 << 30 - bits), np.float32(STEPS_PER_NAT)
    for row in range(len(rank)):
        for column in range(len(keys)):
            score = rank[row, column] * steps
            score = score if score > -limit else -limit
            keys[column] = np.int32(score if score < limit else limit) << bits | column
        last, lowest = np.int32(2**31 - 1), np.int32(-(2**31))
        for place in range(count):
            best = lowest
            for column in range(len(keys)):
                best = max(best, keys[column] if keys[column] < last else lowest)
            found[row, place], last = best & (1 << bits) - 1, best
    return found
