"""Each population's base at each site, and what those bases say in turn of each read's age.

A site where some read disagrees with the contig has one other allele, and four hypotheses: neither
population has it, the ancient one, the modern one, or both. Beliefs pass between sites and molecules.
"""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints, Numbers, sum_by
from amber.core.compiled import kernel
from amber.deconvolve.bases import ERROR, base_chance, decay_chance, is_deamination
from amber.deconvolve.model import REACH, ReadModel
from amber.deconvolve.segments import MATCHES
from amber.sequence.contigs import BASE_CODE, Contigs

NEITHER, IN_ANCIENT, IN_MODERN, IN_BOTH = range(4)
# Rates per site, from which each contig's own are learned. Rows: the contig has what damage would make of
# the other allele, another transition, a transversion. Columns: IN_ANCIENT, IN_MODERN, IN_BOTH.
USUAL_RATES = np.array([[1e-3, 1e-3, 3e-4], [3e-4, 1e-3, 1e-4], [1e-4, 3e-4, 3e-5]])
ALLELES_PER_SITE = np.array([0.5, 0.5, 2])
PRIOR_EVENTS = 0.3
SETTLED = 0.01  # a site this unlikely to have the other allele is not looked at again


class Sites(NamedTuple):
    """The sites of a region at which some read disagrees with the contig."""

    site: Ints
    other: Bytes
    probability: Floats  # that the ancient, and the modern, population has the other allele


class Observations(NamedTuple):
    molecule: Ints
    site: Ints
    chance: Floats  # of the base: if ancient and the contig's allele is true, or the other; then if modern

    def take(self, rows: Ints) -> "Observations":
        return Observations(self.molecule[rows], self.site[rows], self.chance[rows])


@kernel
def _observe(
    segments: Numbers,
    molecule: Ints,
    before: Ints,
    start: int,
    sites: Ints,
    alleles: Bytes,
    group: Ints,
    model: ReadModel,
) -> Observations:
    """`before` counts the sites ahead of each position of the region."""
    firsts, lasts = np.empty((2, len(segments)), np.int64)
    for row in range(len(segments)):
        at = segments[row].site - start
        firsts[row], lasts[row] = before[max(at, 0)], before[min(at + segments[row].length, len(before) - 1)]
    total = (lasts - firsts).sum()
    found = Observations(
        np.empty(total, np.int32), np.empty(total, np.int32), np.empty((total, 4), np.float32)
    )
    count = 0
    for row in range(len(segments)):
        segment = segments[row]
        if firsts[row] == lasts[row]:
            continue
        damage, single_stranded = (
            model.damage[group[firsts[row]], segment.library],
            model.single_stranded[segment.library],
        )
        error, flipped, found_base = ERROR[segment.quality], segment.flipped, segment.base
        for site in range(np.uint64(firsts[row]), np.uint64(lasts[row])):
            offset, at = sites[site] - segment.site, np.uint64(count)
            left, right = (
                min(segment.left + offset, REACH - 1),
                min(max(segment.right - offset, 0), REACH - 1),
            )
            base = alleles[site, 0] if found_base == MATCHES else found_base
            for which in range(2):
                allele = alleles[site, which]
                decay = decay_chance(damage, single_stranded, flipped, allele, left, right)
                found.chance[at, which] = base_chance(allele, base, error, decay)
                found.chance[at, 2 + which] = base_chance(allele, base, error, 0.0)
            found.molecule[at], found.site[at] = molecule[row], site
            count += 1
    return found


@kernel
def _likelihoods(seen: Observations, odds: Floats, messages: Floats, sites: int) -> tuple[Floats, Floats]:
    """Each site's under each hypothesis, and each molecule's chance of being ancient but for that site."""
    likelihood, ancient = np.ones((sites, 4)), np.empty(len(messages))
    for row in range(len(messages)):
        site, here = seen.site[row], odds[seen.molecule[row]]
        weight = ancient[row] = here / (here + messages[row])
        total = 0.0
        for hypothesis in range(4):
            old, new = seen.chance[row, hypothesis & 1], seen.chance[row, 2 + (hypothesis >> 1)]
            likelihood[site, hypothesis] *= weight * old + (1 - weight) * new
            total += likelihood[site, hypothesis]
        if total < 1e-100:
            for hypothesis in range(4):
                likelihood[site, hypothesis] /= total
    return likelihood, ancient


@kernel
def _pass_back(
    seen: Observations, posterior: Floats, ancient: Floats, messages: Floats, odds: Floats
) -> None:
    """Replace what each site told each molecule by what the site's other molecules make of it."""
    for row in range(len(messages)):
        weight, if_ancient, if_modern = ancient[row], 0.0, 0.0
        for hypothesis in range(4):
            old, new = seen.chance[row, hypothesis & 1], seen.chance[row, 2 + (hypothesis >> 1)]
            others = posterior[seen.site[row], hypothesis] / (weight * old + (1 - weight) * new)
            if_ancient += others * old
            if_modern += others * new
        odds[seen.molecule[row]] *= if_ancient / if_modern / messages[row]
        messages[row] = if_ancient / if_modern


@kernel
def _kinds(alleles: Bytes) -> Ints:
    kinds = np.empty(len(alleles), np.int64)
    for site in range(len(alleles)):
        ours, other = alleles[site, 0], alleles[site, 1]
        kinds[site] = 0 if is_deamination(other, ours) else 1 if ours ^ other == 2 else 2
    return kinds


def infer_alleles(
    segments: Numbers,
    molecule: Ints,
    log_odds: Floats,
    region: range,
    contigs: Contigs,
    model: ReadModel,
    iterations: int,
) -> tuple[Sites, Floats]:
    """Also corrects `log_odds`, which take the contigs for true. `molecule` is each segment's row there."""
    differing = segments.compress(segments["base"] != MATCHES)
    sites, which = np.unique(differing["site"], return_inverse=True)
    reference = BASE_CODE[contigs.text[sites]]
    votes = np.bincount(
        4 * which + differing["base"], 1 - ERROR[differing["quality"]], 4 * len(sites)
    ).reshape(-1, 4)
    alleles = np.column_stack([reference, votes.argmax(axis=1)]).astype(np.uint8)
    before = np.zeros(len(region) + 1, np.int32)
    before[sites - region.start + 1] = 1
    contig = contigs.contig_at(sites)
    seen = _observe(
        segments,
        molecule,
        before.cumsum(dtype=np.int32),
        region.start,
        sites,
        alleles,
        model.group[contig],
        model,
    )

    present, local = np.unique(contig, return_inverse=True)
    ends = contigs.starts[present], contigs.starts[present] + contigs.lengths[present]
    room = np.outer(np.minimum(ends[1], region.stop) - np.maximum(ends[0], region.start), ALLELES_PER_SITE)
    cell = 3 * local + _kinds(alleles)
    rates = np.tile(USUAL_RATES, (len(present), 1))

    odds = np.exp(log_odds.clip(-200, 200), dtype=np.float64)
    messages = seen.chance[:, 0].astype(np.float64) / seen.chance[:, 2]
    probability, open_sites = np.zeros((len(sites), 2)), np.arange(len(sites))
    for iteration in range(iterations + 1):
        likelihood, ancient = _likelihoods(seen, odds, messages, len(open_sites))
        posterior = likelihood * np.column_stack([np.ones(len(rates)), rates])[cell[open_sites]]
        posterior /= posterior.sum(axis=1, keepdims=True)
        probability[open_sites] = posterior[:, [IN_ANCIENT, IN_MODERN]] + posterior[:, [IN_BOTH]]
        events = sum_by(cell[open_sites], posterior[:, IN_ANCIENT:], len(rates))
        rates = (events + PRIOR_EVENTS) / (
            room.reshape(-1, 1) + PRIOR_EVENTS / np.tile(USUAL_RATES, (len(present), 1))
        )
        if iteration == 0:
            # A population without reads keeps its prior, which is no reason to look again.
            doubtful = (
                likelihood[:, IN_ANCIENT:].max(axis=1) * USUAL_RATES.max() > SETTLED * likelihood[:, NEITHER]
            )
            kept = np.flatnonzero(doubtful[seen.site])
            seen, messages, ancient = seen.take(kept), messages[kept], ancient[kept]
            seen.site[:] = (np.cumsum(doubtful) - 1)[seen.site]
            open_sites, posterior = open_sites[doubtful], posterior[doubtful]
        if iteration < iterations:
            _pass_back(seen, posterior, ancient, messages, odds)
    return Sites(sites, alleles[:, 1], probability), np.log(odds.clip(1e-200))


@kernel
def population_depths(segments: Numbers, ancient: Floats, start: int, size: int) -> Floats:
    """The expected number of ancient, and of modern, reads at each position of a region."""
    depths = np.zeros((2, size + 1))
    for row, segment in enumerate(segments):
        first, last = max(segment.site - start, 0), min(segment.site + segment.length - start, size)
        for population, weight in enumerate((ancient[row], 1 - ancient[row])):
            depths[population, first] += weight
            depths[population, last] -= weight
    for position in range(1, size):
        depths[0, position] += depths[0, position - 1]
        depths[1, position] += depths[1, position - 1]
    return depths[:, :size]
