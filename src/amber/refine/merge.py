"""Joining components that are parts of one genome.

A genome's two strands, its islands and its highly expressed genes differ in codons but not in reads, so
the reads and the markers decide, and the codons only set the odds beforehand.
"""

from collections.abc import Iterator

import numpy as np

from amber.arrays import UNBINNED, Bools, Floats, Ints, groups, ratio
from amber.markers.quality import Markers
from amber.refine.abundance import MAX_SAMPLE, log_density, residuals
from amber.refine.mixture import Mixture, Placement
from amber.refine.strains import BOTH, CARRIERS
from amber.refine.tempering import given_sequence, log_sum_exp

RIVALS = 3
# Parts of a genome differ by this share of the variance between its contigs.
PART_VARIANCE = 0.5
FREEDOM = np.array(4, np.float32)
# Log odds that a merge needs. Scraps may well be a genome of their own; other marker-poor parts seldom are.
NEEDED, NEEDED_FOR_SCRAPS = 0.0, 4.0
# Long contigs whose reads vary this much (in log inflation), with few markers, are many genomes' islands.
MOTLEY_SPREAD, MOTLEY_COMPLETENESS = 2.5, 30


def merge_components(
    mixture: Mixture, placement: Placement, markers: Markers, is_scraps: Bools
) -> list[Ints]:
    """The placement's components, each joined to the one that it is part of, or dissolved if it is motley."""
    members = groups(placement.labels)
    sizes = [mixture.evidence.signals.lengths[contigs].sum() for contigs in members]
    hits = markers.hits_in(members)
    profiles = mixture.profiles.take(np.arange(len(mixture.mixed)) * CARRIERS + BOTH)
    deviation = np.abs(profiles.level - np.median(profiles.level, axis=0))
    between = 2 * (1.48 * np.median(deviation, axis=0)) ** 2

    target = np.arange(len(members))
    for part in np.argsort(sizes, kind="stable"):
        contigs = members[part][:: 1 + len(members[part]) // MAX_SAMPLE]
        best, most = part, NEEDED_FOR_SCRAPS if is_scraps[part] else NEEDED
        for whole, odds in _rivals(mixture, placement, contigs, part):
            if whole >= len(members):
                continue
            odds += _same_reads_odds(mixture, contigs, whole, between)
            if target[whole] != part:
                odds -= markers.two_genome_odds(hits[part], hits[target[whole]])
            if odds > most:
                best, most = target[whole], odds
        if best != part:
            target[target == part] = best
            hits[best] += hits[part]

    spread = np.log(profiles.inflation[: len(members)].clip(1)).sum(axis=1)
    motley = (spread > MOTLEY_SPREAD) & (markers.assess(hits).completeness < MOTLEY_COMPLETENESS) & ~is_scraps
    target[motley & (np.bincount(target, minlength=len(target)) == 1)] = UNBINNED
    return groups(np.append(target, UNBINNED)[placement.labels])


def _rivals(mixture: Mixture, placement: Placement, contigs: Ints, part: int) -> Iterator[tuple[int, float]]:
    """Where a component's contigs would go without it, and the log chance of that by their sequence."""
    candidate, count, evidence = placement.component[contigs], len(mixture.mixed), mixture.evidence
    if count < 2 or not len(contigs):
        return
    others = np.where(candidate == part, -1e9, placement.sequence[contigs])
    by_sequence = given_sequence(
        others, placement.prior[contigs], evidence.signals.lengths[contigs], evidence.codon_weight
    )
    joint = np.where(candidate == part, -np.inf, by_sequence + placement.reads[contigs])
    alike, wanted = (
        np.bincount(candidate.ravel(), np.exp(table).ravel(), count) / len(contigs)
        for table in (by_sequence, joint - log_sum_exp(joint))
    )
    for whole in np.argsort(-wanted, kind="stable")[:RIVALS]:
        if wanted[whole]:
            yield int(whole), float(np.log(alike[whole] + 0.1 / count))


def _same_reads_odds(mixture: Mixture, contigs: Ints, whole: int, between: Floats) -> float:
    """Log odds that the contigs' offsets from a component's levels are a part's, not another genome's."""
    signals, spread = mixture.evidence.signals, mixture.evidence.spread
    _, carrier = mixture.reads_likelihood(contigs, np.full((len(contigs), 1), whole))
    found = residuals(
        signals, spread, contigs, mixture.profiles.take(whole * CARRIERS + carrier[:, 0].astype(np.int64))
    )
    pull = found.gain / found.variance(1)
    information = (pull * found.gain).sum(axis=0)
    offset = ratio((pull * found.value).sum(axis=0), information, empty=0)
    within = ratio(np.ones(1), information, empty=1) + PART_VARIANCE * np.exp(
        spread.variance[signals.family, 0]
    )
    return float(
        (log_density(offset, within, FREEDOM) - log_density(offset, within + between, FREEDOM)).sum()
    )
