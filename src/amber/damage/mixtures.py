"""Positive evidence of a modern population beside an ancient one.

Damage is uneven for many reasons: it varies with length and between molecules, and trimmers and filters
reshape the reads. None of those removes it from a whole class of long fragments, or ties it to a strain.
"""

import numpy as np

from amber.core.arrays import Bools, Floats, Numbers, ratio
from amber.damage.populations import Populations
from amber.reads import layout

# A UDG-treated library of the same extract has undamaged fragments too, but about as short as the others.
SHORTEST_MODERN, LONGER = 80, 1.25
ABSENT = 0.2  # of the rate of damage in the other fragments
SMALLEST_CLASS = 0.005  # of the molecules
MIN_LINKAGE_Z = 4
# Mapping favours damaged reads that have no other mismatch, so a small difference proves nothing.
MIN_LINKAGE = 0.4


def has_undamaged_class(classes: Numbers, populations: Populations, duplication: Floats) -> Bools:
    """By group and library: whether damage is absent, at both ends, from the fragments beyond some length."""
    counts = classes[..., : layout.UNSIZED, :] / duplication[..., None, None]
    longer = np.flip(np.cumsum(np.flip(counts, -2), -2), -2)
    shorter = np.cumsum(counts, -2) - counts

    def by_end(table: Floats) -> tuple[Floats, Floats]:
        """Ends and hits, with a first axis for the two ends."""
        ends, hits = (
            np.stack([table[..., five], table[..., both] - table[..., five]])
            for five, both in (
                (layout.FIVE_ENDS, layout.ENDS),
                (layout.FIVE_DAMAGED_ENDS, layout.DAMAGED_ENDS),
            )
        )
        return ends.clip(0), hits.clip(0)

    (long_ends, long_hits), (short_ends, short_hits) = by_end(longer), by_end(shorter)
    chance = populations.chance_rate[..., None]
    most = ratio(long_hits + 2 * np.sqrt(long_hits + 1), long_ends, empty=np.inf) - chance
    usual = ratio(short_hits - 2 * np.sqrt(short_hits), short_ends, empty=0) - chance
    # An end that these fragments lack, as reads cut off by the run do, has no say.
    seen = long_ends > long_ends.max(axis=0) / 10
    limit = ABSENT * np.where(seen, usual, 0).max(axis=0)
    absent = (~seen | (most < limit)).all(axis=0) & (limit > 0)
    absent &= longer[..., layout.HALF_FRAGMENTS] > SMALLEST_CLASS * longer[..., :1, layout.HALF_FRAGMENTS]
    return absent.any(axis=-1) & modern_is_longer(populations)


def modern_is_longer(populations: Populations, shortest: float = SHORTEST_MODERN) -> Bools:
    ancient, modern = (
        ratio(sized @ layout.CLASS_LENGTHS, sized.sum(axis=-1), empty=0)
        for sized in (populations.ancient[..., : layout.UNSIZED], populations.modern[..., : layout.UNSIZED])
    )
    return modern > np.maximum(shortest, LONGER * ancient)


def linkage_terms(totals: Numbers) -> Floats:
    """By contig, what `has_linked_strain` needs, in a form that adds up.

    A contig may have either strain's sequence, so its damaged reads may differ from it more or less often.
    """
    sites, differences, marked_sites, marked = totals[:, layout.LINKAGE].astype(np.float64).T
    share = ratio(marked_sites, sites, empty=0)
    expected = differences * share
    excess, variance = marked - expected, expected * (1 - share)
    return np.column_stack([excess, variance, expected, excess**2, variance**2, expected**2])


def has_linked_strain(terms: Floats, duplication: Floats) -> Bools:
    """Whether reads with a damaged end differ from the contigs at another rate than the rest do."""
    excess, variance, expected, squares, squared_variance, squared_expected = np.moveaxis(terms, -1, 0)
    one_way = np.abs(excess) > np.maximum(
        MIN_LINKAGE_Z * np.sqrt(duplication * variance), MIN_LINKAGE * expected
    )
    scatter = squares - duplication * variance
    # Sums of squares of small counts have a long tail, so they need twice the margin.
    noise = np.sqrt(duplication**2 * 2 * squared_variance + duplication**3 * variance)
    return one_way | (scatter > np.maximum(2 * MIN_LINKAGE_Z * noise, MIN_LINKAGE**2 * squared_expected))
