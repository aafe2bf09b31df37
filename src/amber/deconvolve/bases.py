"""The chance of a sequenced base, given the true one and its molecule's age."""

import numpy as np

from amber.core.arrays import Floats
from amber.core.compiled import inlined
from amber.reads.layout import FIVE_PRIME, THREE_PRIME
from amber.sequence.contigs import A, C, G, T

# Qualities understate errors from mapping, and overstate them once they are rescaled for damage.
ERROR = np.clip(10 ** (-np.arange(256) / 10), 5e-4, 0.2)
THIRD = 1 / 3  # a product is several times faster than a quotient
USUAL_QUALITY, RESCALED_QUALITY = 30, 20
ERROR[255] = ERROR[USUAL_QUALITY]  # a read without qualities


@inlined
def decay_chance(
    damage: Floats, single_stranded: bool, flipped: bool, base: int, left: int, right: int
) -> float:
    """That a true base, this far from an ancient molecule's ends on the contig, reads as its transition.

    `damage` is by end and distance.
    """
    five, three = (right, left) if flipped else (left, right)
    # Products, since a processor cannot foresee a branch on the base.
    at_five = base == (G if flipped else C)
    at_three = base == (G if flipped == single_stranded else C)
    return max(
        damage[FIVE_PRIME, np.uint64(five)] * at_five, damage[THREE_PRIME, np.uint64(three)] * at_three
    )


@inlined
def is_deamination(true: int, found: int) -> bool:
    return (true == C) & (found == T) | (true == G) & (found == A)


@inlined
def base_chance(true: int, found: int, error: float, decay: float) -> float:
    in_molecule = (found == true) * (1 - decay) + is_deamination(true, found) * decay
    return error * THIRD + in_molecule * (1 - 4 * THIRD * error)
