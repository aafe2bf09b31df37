"""Dividing components that hold two genomes, or a genome and a eukaryote's DNA."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from amber.core.arrays import Ints, groups, slices
from amber.core.parallel import gather
from amber.markers.domains import BASES, EUKARYOTE, REPEATS, is_prokaryote
from amber.markers.quality import Markers
from amber.refine.coding import Coding
from amber.refine.division import MIN_PART, divided
from amber.refine.mixture import MixtureInputs
from amber.refine.reads import ReadTerm
from amber.sequence.binning import which_fragmentary

# Even a pure bin has a few duplicates.
MIN_EXCESS, MIN_DUPLICATED_SHARE = 4, 0.06
DIVISIONS_AT_ONCE = 12
SIZE_STEP = 1.15
GENE_POOR = 0.55  # the share of a contig that lies in genes
# A eukaryote's part has this many simple repeats, beyond this multiple of the genome's own rate.
MIN_REPEATS, REPEATS_FACTOR = 10, 5


def split_components(
    inputs: MixtureInputs, members: list[Ints], markers: Markers, tried: set[tuple[int, int]], threads: int
) -> list[Ints]:
    """Divide each component with duplicated markers in two, if that parts the duplicates.

    `tried` remembers components by their longest contig and rough size, so that one is tried again only
    once it has changed.
    """
    quality, lengths = markers.assess(markers.hits_in(members)), inputs.lengths
    fragmentary = which_fragmentary(members, lengths)
    suspect = (
        ~fragmentary
        & (quality.excess >= MIN_EXCESS)
        & (quality.contamination > MIN_DUPLICATED_SHARE * quality.completeness)
    )
    domains = (coding := inputs.term(Coding)).domains(members, markers)
    suspect &= domains != EUKARYOTE
    may_hide = is_prokaryote(domains) & ~fragmentary
    keys = [
        (int(c[lengths[c].argmax()]), round(np.log(lengths[c].sum()) / np.log(SIZE_STEP))) for c in members
    ]

    found = [[contigs] for contigs in members]
    for component in np.flatnonzero(may_hide):
        found[component] = _part_from_eukaryote(coding, members[component], markers) or found[component]
    due = [each for each in np.flatnonzero(suspect) if len(found[each]) == 1 and keys[each] not in tried]
    tried.update(keys[each] for each in due)
    divide = partial(divided, _essentials(inputs), markers)
    batches = [[members[each] for each in due[rows]] for rows in slices(len(due), DIVISIONS_AT_ONCE)]
    for component, parts in zip(due, chain(*gather(divide, batches, threads)), strict=True):
        found[component] = parts
    return list(chain(*found))


def _essentials(inputs: MixtureInputs) -> MixtureInputs:
    """A division is fitted many times, so it gets only the terms that it needs, and no strains."""
    terms = {
        name: replace(term, strains=None) if isinstance(term, ReadTerm) else term
        for name, term in inputs.terms.items()
        if term.weight.guides_splits
    }
    return replace(inputs, terms=terms)


def _part_from_eukaryote(coding: Coding, contigs: Ints, markers: Markers) -> list[Ints]:
    """A eukaryote's DNA duplicates no marker. A bacterium may have as few genes, but not its repeats."""
    parts = [contigs[part] for part in groups((coding.shares[contigs] < GENE_POOR).astype(int), 2)]
    own, other = (coding.traits[part].sum(axis=0) for part in parts)
    expected = own[REPEATS] * other[BASES] / max(1, own[BASES])
    if other[BASES] < MIN_PART or other[REPEATS] < MIN_REPEATS + REPEATS_FACTOR * expected:
        return []
    domains = coding.domains(parts, markers)
    return parts if is_prokaryote(domains)[0] and domains[1] == EUKARYOTE else []
