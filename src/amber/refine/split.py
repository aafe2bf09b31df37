"""Dividing components that hold two genomes, or a genome and a eukaryote's DNA."""

from dataclasses import replace

import numpy as np

from amber.core.arrays import UNBINNED, Ints, groups, robust_spread
from amber.core.parallel import gather
from amber.markers.domains import EUKARYOTE, is_prokaryote
from amber.markers.quality import Markers
from amber.refine.coding import Coding
from amber.refine.composition import Composition
from amber.refine.mixture import Mixture, MixtureInputs
from amber.refine.reads import ReadTerm
from amber.sequence.binning import is_fragmentary

# Even a pure bin has a few duplicates.
MIN_EXCESS, MIN_DUPLICATED_SHARE = 4, 0.06
MIN_ODDS = 3.0  # log odds of two genomes, from the markers
LEAST_MARKER_SHARE = 0.5  # of what a part's size would give it
MIN_PART = 50_000
MAX_CONTIGS = 800  # that a division is learned from, beside those with markers
COMPOSITION_CUTS = 3
SCREENING_ITERATIONS, SETTLING_ITERATIONS = 2, 4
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
    fragmentary = np.array([is_fragmentary(lengths[c]) for c in members], bool)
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

    inputs = _essentials(inputs)

    def parts(component: int) -> list[Ints]:
        contigs = members[component]
        if keys[component] in tried:
            return [contigs]
        if may_hide[component] and (found := _part_from_eukaryote(coding, contigs, markers)):
            return found
        return _divide(inputs, contigs, markers) if suspect[component] else [contigs]

    found = gather(parts, range(len(members)), threads)
    tried.update(key for key, doubted in zip(keys, suspect, strict=True) if doubted)
    return [part for parts in found for part in parts]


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
    (own_bases, *_, own_repeats), (bases, *_, repeats) = (coding.traits[part].sum(axis=0) for part in parts)
    if bases < MIN_PART or repeats < MIN_REPEATS + REPEATS_FACTOR * own_repeats * bases / max(1, own_bases):
        return []
    domains = coding.domains(parts, markers)
    return parts if is_prokaryote(domains)[0] and domains[1] == EUKARYOTE else []


def _divide(inputs: MixtureInputs, contigs: Ints, markers: Markers) -> list[Ints]:
    longest = contigs[np.argsort(-inputs.lengths[contigs], kind="stable")[:MAX_CONTIGS]]
    sample = np.union1d(longest, contigs[markers.presence[contigs].sum(axis=1) > 0])

    def odds(side: Ints) -> float:
        if _too_small(inputs, sample, side):
            return -np.inf
        return markers.two_genome_odds(*markers.hits_in([sample[part] for part in groups(side)]))

    screened = [_settle(inputs, sample, cut, SCREENING_ITERATIONS) for cut in _first_cuts(inputs, sample)]
    side = _settle(inputs, sample, max(screened, key=odds), SETTLING_ITERATIONS)
    if odds(side) < MIN_ODDS:
        return [contigs]
    home = np.full(len(contigs), UNBINNED)
    home[np.searchsorted(contigs, sample)] = side
    side = _halves(inputs, sample, side).place(contigs, home).log_odds.argmax(axis=1)
    parts = [contigs[part] for part in groups(side, 2)]
    # Essential genes differ from the rest in any genome. Two genomes each have their share of them.
    copies = markers.hits_in(parts).sum(axis=(1, 2))
    bases = np.array([inputs.lengths[part].sum() for part in parts])
    return parts if (copies / copies.sum() >= LEAST_MARKER_SHARE * bases / bases.sum()).all() else [contigs]


def _first_cuts(inputs: MixtureInputs, contigs: Ints) -> list[Ints]:
    """Divisions along the main directions in which the reads, and the composition, vary."""
    composition, weights = inputs.term(Composition), np.sqrt(inputs.lengths[contigs].clip(max=10_000))
    reads = inputs.term(ReadTerm).points(contigs)
    reads = ((reads - np.median(reads, axis=0)) / robust_spread(reads).clip(1e-6)).clip(-2, 2)
    words = composition.points(contigs) @ composition.whitening
    words -= np.average(words, axis=0, weights=weights**2)
    words /= np.linalg.norm(words, axis=1, keepdims=True).clip(1e-9)
    cuts = []
    for table, directions in ((reads, 1), (words, COMPOSITION_CUTS)):
        weighted = table * weights[:, None]
        axes = np.linalg.eigh(weighted.T @ weighted)[1][:, -directions:]
        cuts += list((table @ axes > 0).T.astype(np.int32))
    return cuts


def _too_small(inputs: MixtureInputs, contigs: Ints, side: Ints) -> bool:
    return bool(np.bincount(side, inputs.lengths[contigs], 2).min() < MIN_PART)


def _halves(inputs: MixtureInputs, contigs: Ints, side: Ints) -> Mixture:
    return Mixture.fit(inputs, [contigs[part] for part in groups(side)])


def _settle(inputs: MixtureInputs, contigs: Ints, side: Ints, iterations: int) -> Ints:
    """Fit a component to each side, and let the contigs choose again."""
    for _ in range(iterations):
        if _too_small(inputs, contigs, side):
            break
        side = _halves(inputs, contigs, side).place(contigs, side).log_odds.argmax(axis=1)
    return side
