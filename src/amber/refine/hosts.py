"""Plasmids and second chromosomes, which only their reads tie to a genome.

They differ from their host in composition, and so form components of their own, often with those of its
relatives. But they have its depth, damage and fragment length. That counts only if no other genome has.
"""

import numpy as np
from scipy.special import softmax

from amber.core.arrays import Floats, Ints, groups
from amber.markers.domains import EUKARYOTE
from amber.markers.quality import Markers
from amber.refine.coding import Coding
from amber.refine.mixture import Mixture, Placement
from amber.refine.reads import NEVER, ReadParameters, ReadTerm
from amber.refine.sizes import ENOUGH_MARKERS, Sizes
from amber.sequence.binning import which_fragmentary

# Among the contigs of many genomes' mobile DNA, a few would share any genome's reads by chance.
MIN_CONTIGS, MIN_SHARE = 20, 0.25
SHARE_ITERATIONS = 5
# In nats per contig, by which a genome's reads fit worse than the contigs' own: the host's, and any other's.
HOST_MISFIT, RIVAL_MISFIT = 0.4, 1.5
SURE = 0.8  # that a contig's reads are its host's


def with_hosts(mixture: Mixture, placement: Placement, markers: Markers) -> Placement:
    """Contigs of components that are no genome go to the one genome, if any, whose reads they share."""
    inputs, members = mixture.inputs, groups(placement.labels, mixture.components)
    prokaryotic = inputs.term(Coding).domains(members, markers) != EUKARYOTE
    prokaryotic &= ~which_fragmentary(members, inputs.lengths)
    found = markers.assess(markers.hits_in(members)).completeness
    genomes = np.flatnonzero(prokaryotic & (found >= ENOUGH_MARKERS))
    candidates, log_odds = placement.candidates.copy(), placement.log_odds.copy()
    for part in np.flatnonzero(prokaryotic & inputs.term(Sizes).is_marker_poor(members)):
        contigs = members[part]
        for host, guests in _guests(mixture, contigs, genomes).items():
            rows = candidates[guests]
            log_odds[guests] = np.where(rows == host, NEVER, log_odds[guests])
            candidates[guests] = np.where(rows == part, host, rows)
    return Placement.of(candidates, log_odds)


def _guests(mixture: Mixture, contigs: Ints, genomes: Ints) -> dict[int, Ints]:
    if len(contigs) < MIN_CONTIGS or not len(genomes):
        return {}
    fits, shares = _fits(mixture.model(ReadParameters), contigs, genomes), np.ones(len(genomes))
    for _ in range(SHARE_ITERATIONS):
        chances = softmax(fits + np.log(shares + 1e-9), axis=1)
        shares = chances.mean(axis=0)
    found = {}
    for host, rows in enumerate(groups(chances.argmax(axis=1))):
        if len(rows) >= max(MIN_CONTIGS, MIN_SHARE * len(contigs)):
            own = _fits(mixture.inputs.term(ReadTerm).fit([contigs[rows]]), contigs[rows], np.zeros(1, int))
            weights = np.sqrt(mixture.inputs.lengths[contigs[rows]].clip(0, 2e4))
            misfits = np.average((own - fits[rows]).clip(-5, 10), axis=0, weights=weights)
            if misfits[host] < HOST_MISFIT and np.count_nonzero(misfits < RIVAL_MISFIT) == 1:
                found[int(genomes[host])] = contigs[rows[chances[rows, host] > SURE]]
    return found


def _fits(reads: ReadParameters, contigs: Ints, components: Ints) -> Floats:
    return reads.score(contigs, np.tile(components, (len(contigs), 1)), 0 * contigs).candidates
