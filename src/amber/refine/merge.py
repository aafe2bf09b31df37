"""Joining components that are parts of one genome, and dissolving those that are parts of several.

A genome's islands and its highly expressed genes differ from the rest in composition but not in reads, and
two genomes have the same markers. A gap in the markers is never reason enough, so reduced genomes stay apart.
"""

from collections.abc import Iterator

import numpy as np

from amber.core.arrays import UNBINNED, Bools, Floats, Ints, groups, thinned
from amber.markers.domains import EUKARYOTE
from amber.markers.quality import Markers
from amber.refine.coding import Coding
from amber.refine.composition import Centres
from amber.refine.mixture import Mixture, Placement
from amber.refine.reads import ReadParameters
from amber.refine.sizes import ENOUGH_MARKERS, Sizes
from amber.refine.terms import log_sum_exp
from amber.sequence.binning import which_fragmentary

RIVALS, LEAST_WANTED = 3, 0.05
MAX_CONTIGS = 300
# The log odds of one genome: for two components that look alike, less so much for each nat per contig by
# which their reads differ, and for each typical contig's distance between their compositions.
ALIKE_ODDS, READS_COST, COMPOSITION_COST = 3.0, 2.5, 4.0
# Fragments of a rare genome have few markers to object with.
FRAGMENTS_COST = 5.0
# A component is dissolved if genomes would take this share of it, unless its markers object this strongly.
MIN_TAKEN, MAX_OBJECTION, LARGEST_DISSOLVED = 0.4, 2.0, 1_500_000


def merge_components(mixture: Mixture, placement: Placement, markers: Markers) -> list[Ints]:
    """The placement's components, each joined to the one that it is part of, or dissolved."""
    members, lengths = groups(placement.labels, mixture.components), mixture.inputs.lengths
    sizes, hits = np.array([lengths[contigs].sum() for contigs in members]), markers.hits_in(members)
    smallest_first = [part for part in np.argsort(sizes, kind="stable") if sizes[part]]
    fragmentary = which_fragmentary(members, lengths)
    # These markers are single-copy only in prokaryotes.
    hits[mixture.inputs.term(Coding).domains(members, markers) == EUKARYOTE] = 0
    target = np.arange(len(members))
    for part in smallest_first:
        best, most = part, FRAGMENTS_COST * fragmentary[part]
        for whole, odds in _rivals(mixture, placement, thinned(members[part], MAX_CONTIGS), part):
            if sizes[whole] and target[whole] != part:
                odds -= markers.two_genome_odds(hits[part], hits[target[whole]])
                best, most = (target[whole], odds) if odds > most else (best, most)
        if best != part:
            target[target == part] = best
            hits[best] += hits[part]

    is_genome = markers.assess(hits).completeness[target] >= ENOUGH_MARKERS
    is_alone = np.bincount(target)[target] == 1
    for part in smallest_first:
        if is_genome[part] or not is_alone[part] or fragmentary[part] or sizes[part] > LARGEST_DISSOLVED:
            continue
        contigs = members[part]
        taker = _next_best(placement, contigs, is_genome)
        fitting = 1 - mixture.model(ReadParameters).outlying(contigs, taker.clip(0))
        takers = np.unique(taker[taker != UNBINNED])
        taken = markers.hits_in([contigs[taker == each] for each in takers])
        objection = sum(map(markers.two_genome_odds, taken, hits[target[takers]]))
        bases_taken = (lengths[contigs] * fitting)[taker >= 0].sum()
        if bases_taken > MIN_TAKEN * sizes[part] and objection < MAX_OBJECTION:
            target[part] = UNBINNED
    return groups(np.append(target, UNBINNED)[placement.labels])


def is_shared_dna(mixture: Mixture, placement: Placement, markers: Markers) -> Bools:
    """Which components are no genome, but hold the mobile DNA of several that could each have taken it."""
    members, lengths = groups(placement.labels, mixture.components), mixture.inputs.lengths
    shared = mixture.inputs.term(Sizes).is_marker_poor(members)
    is_genome = ~shared
    shared &= mixture.inputs.term(Coding).domains(members, markers) != EUKARYOTE
    for part in np.flatnonzero(shared):
        contigs = members[part]
        shared[part] = (
            np.average(_next_best(placement, contigs, is_genome) >= 0, weights=lengths[contigs]) > 0.5
        )
    return shared


def _next_best(placement: Placement, contigs: Ints, allowed: Bools) -> Ints:
    """Each contig's likeliest component among some, or UNBINNED if no bin is likelier."""
    candidates = placement.candidates[contigs]
    log_odds = np.where(allowed[candidates], placement.log_odds[contigs], -np.inf)
    best = np.arange(len(contigs)), log_odds.argmax(axis=1)
    return np.where(log_odds[best] > 0, candidates[best], UNBINNED)


def _rivals(mixture: Mixture, placement: Placement, contigs: Ints, part: int) -> Iterator[tuple[int, float]]:
    """Where a component's contigs would go without it, and the log odds that the two are one genome."""
    if mixture.components < 2:
        return
    candidates, weights = (
        placement.candidates[contigs],
        np.sqrt(mixture.inputs.lengths[contigs].clip(0, 2e4)),
    )
    others = np.where(candidates == part, -np.inf, placement.log_odds[contigs])
    chances: Floats = np.exp(others - log_sum_exp(others)) * weights[:, None] / weights.sum()
    wanted = np.bincount(candidates.ravel(), chances.ravel())
    rivals = [
        int(whole) for whole in np.argsort(-wanted, kind="stable")[:RIVALS] if wanted[whole] > LEAST_WANTED
    ]
    table, home = np.tile([part, *rivals], (len(contigs), 1)), np.full(len(contigs), part)
    reads = mixture.model(ReadParameters).score(contigs, table, home).candidates
    differences = np.average((reads[:, :1] - reads[:, 1:]).clip(-5, 10), axis=0, weights=weights)
    for whole, difference in zip(rivals, differences, strict=True):
        gap = mixture.model(Centres).gap(part, whole)
        yield whole, ALIKE_ODDS - READS_COST * difference - COMPOSITION_COST * gap + np.log(wanted[whole])
