"""Ancient and modern molecules, told apart by their lengths and their damaged ends.

Only ancient molecules are damaged, so a length class's rate of damaged ends, over the rate of purely
ancient molecules, is its ancient share. That rate is read from the shortest molecules or, where modern
ones are as short, from molecules whose other end is damaged.
"""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bools, Floats, Numbers, converge, ratio
from amber.damage.curve import background
from amber.reads import layout

SHORTEST_SHARE = 0.1  # of the damaged molecules, whose length classes stand for pure ancient DNA
MIN_HIT_RATE = 0.003
# Uneven damage and GC make both ends of a purely ancient molecule agree a little more than chance.
BOTH_ENDS_MARGIN = 1.15
# With this many molecules and no damage, in a library that has some, a genome is modern there.
ENOUGH_MOLECULES = 5000
MIN_CHANCE_RATE = 0.001
SMOOTHING = 0.003
MAX_SHARE_STEPS = 19


class Populations(NamedTuple):
    ancient: Floats  # molecules per length class
    modern: Floats
    hit_rate: Floats  # of an ancient molecule's end, above the background; 0 if there is no damage
    chance_rate: Floats  # hits that any end gets
    background: Floats  # the same per site

    @property
    def ancient_share(self) -> Floats:
        return ratio(self.ancient.sum(-1), (self.ancient + self.modern).sum(-1))


def fit_populations(classes: Numbers, substitution_counts: Numbers) -> Populations:
    halves, ends, hits, both_ends, both_hit = np.moveaxis(
        classes[..., : layout.FIVE_ENDS].astype(np.float64), -1, 0
    )
    near = substitution_counts[..., : layout.TERMINAL_POSITIONS, :].sum(-2, dtype=np.float64)
    sites = near[..., layout.C_SITES].sum(-1) + near[..., layout.THREE_PRIME, layout.G_SITES]
    floor = background(substitution_counts)
    chance = floor * ratio(sites, ends.sum(-1), empty=0)
    excess = hits - chance[..., None] * ends
    overall = ratio(excess.sum(-1), ends.sum(-1), empty=0)
    damaged = (overall > MIN_HIT_RATE) & (excess.sum(-1) > 4 * np.sqrt(hits.sum(-1) + 1))

    before = np.cumsum(excess.clip(0), -1) - excess.clip(0)
    shortest = before < np.maximum(SHORTEST_SHARE * excess.sum(-1, keepdims=True), 200)
    short_ends = (ends * shortest).sum(-1)
    rate = ratio((excess * shortest).sum(-1), short_ends, empty=0)
    error = ratio(np.sqrt((hits * shortest).sum(-1)), short_ends, empty=0)
    rate = np.where(rate - 2 * error > overall, rate, overall)

    damaged_ends = (ratio(excess, ends, empty=0) * both_ends).sum(-1)
    twice = both_hit.sum(-1) - chance * (2 * damaged_ends + chance * both_ends.sum(-1))
    least = ratio(twice - 3 * np.sqrt(both_hit.sum(-1)), damaged_ends, empty=0)
    rate = np.where(least > BOTH_ENDS_MARGIN * rate, ratio(twice, damaged_ends, empty=0), rate)

    rate = np.where(damaged, rate, 0).clip(max=0.95 - chance)
    share = ratio(excess, ends * rate[..., None], empty=0)
    # A class within sampling error of all or nothing gets no second population.
    noise = 2 * ratio(np.sqrt(ends * rate[..., None]), ends * rate[..., None], empty=0)
    share = np.where(damaged[..., None] & ((share > 1 - noise) | (ends == 0)), 1, share.clip(0, 1))
    return Populations(share * halves / 2, (1 - share) * halves / 2, rate, chance, floor)


def pooled_ancient(populations: Populations, library_is_damaged: Bools) -> tuple[Floats, Floats]:
    """For (group, library) populations: ancient molecules by length class, and each group's ancient share.

    A library that cannot tell, for want of reads or after UDG treatment, takes the others' share
    at each length.
    """
    everything = populations.ancient + populations.modern
    molecules = everything.sum(axis=2)
    known = (populations.hit_rate > 0) | (library_is_damaged & (molecules > ENOUGH_MOLECULES))
    share = ratio(
        (populations.ancient.sum(axis=2) * known).sum(axis=1), (molecules * known).sum(axis=1), empty=0
    )
    ancient, judged = ((table * known[..., None]).sum(axis=1) for table in (populations.ancient, everything))
    by_length = (ancient + share[:, None]) / (judged + 1)
    return np.where(known[..., None], populations.ancient, by_length[:, None] * everything), share


def molecules_by_hit(classes: Numbers) -> Floats:
    """Molecules without and with a damaged end, by length class."""
    total = classes[..., layout.HALF_FRAGMENTS].astype(np.float32) / 2
    hit = np.minimum(classes[..., layout.DAMAGED_ENDS] - classes[..., layout.BOTH_DAMAGED], total)
    return np.stack([total - hit, hit], axis=-2)


def expected_molecules(lengths: Floats, hit_rate: Floats, classes: Numbers) -> Floats:
    """A population's distribution over `molecules_by_hit`, in a group with these `classes`."""
    total = classes[..., layout.HALF_FRAGMENTS] / 2
    unhit = (1 - hit_rate.clip(MIN_CHANCE_RATE)[..., None]) ** ratio(
        classes[..., layout.ENDS], total, empty=2
    ).clip(0.01)
    # No length is impossible for either population.
    smoothed = lengths + SMOOTHING * (total + 1) * ratio(lengths.sum(-1) + 1, total.sum(-1) + 1)[..., None]
    by_length = smoothed / smoothed.sum(-1, keepdims=True)
    return np.stack([unhit * by_length, (1 - unhit) * by_length], axis=-2).astype(np.float32)


def ancient_posteriors(molecules: Floats, ancient: Floats, modern: Floats, prior: Floats) -> Floats:
    """The chance that each kind of molecule on each contig is ancient. EM finds each contig's share."""
    prior = prior.astype(np.float32)
    total = molecules.sum((-2, -1))

    def posterior(share: Floats) -> Floats:
        weighted = share[..., None, None] * ancient
        return weighted / (weighted + (1 - share[..., None, None]) * modern)

    def next_share(share: Floats) -> Floats:
        return ((np.einsum("...hl,...hl->...", molecules, posterior(share)) + prior) / (total + 1)).clip(0, 1)

    return posterior(converge(next_share, np.broadcast_to(prior, total.shape), MAX_SHARE_STEPS))
