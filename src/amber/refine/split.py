"""Dividing components that hold two genomes."""

from dataclasses import replace

import numpy as np

from amber.arrays import UNBINNED, Ints, groups, robust_spread
from amber.binning import is_fragmentary
from amber.markers.domains import EUKARYOTE
from amber.markers.quality import Markers
from amber.parallel import gather
from amber.refine.coding import Coding
from amber.refine.composition import Composition
from amber.refine.mixture import Evidence, Mixture
from amber.refine.reads import Reads

# Even a pure bin has a few duplicates.
MIN_EXCESS, MIN_DUPLICATED_SHARE = 4, 0.06
MIN_ODDS = 3.0  # log odds of two genomes, from the markers
LEAST_MARKER_SHARE = 0.5  # of what a part's size would give it
MIN_PART = 50_000
MAX_CONTIGS = 800  # that a division is learned from, beside those with markers
COMPOSITION_CUTS = 3
SCREENING_ITERATIONS, SETTLING_ITERATIONS = 2, 4
SIZE_STEP = 1.15


def split_components(
    evidence: Evidence, members: list[Ints], markers: Markers, tried: set[tuple[int, int]], threads: int
) -> list[Ints]:
    """Divide each component with duplicated markers in two, if that parts the duplicates.

    `tried` remembers components by their longest contig and rough size, so that one is tried again only
    once it has changed.
    """
    quality, lengths = markers.assess(markers.hits_in(members)), evidence.lengths
    suspect = (
        ~np.array([is_fragmentary(lengths[c]) for c in members], bool)
        & (quality.excess >= MIN_EXCESS)
        & (quality.contamination > MIN_DUPLICATED_SHARE * quality.completeness)
    )
    suspect &= evidence.term(Coding).domains(members, markers) != EUKARYOTE
    keys = [
        (int(c[lengths[c].argmax()]), round(np.log(lengths[c].sum()) / np.log(SIZE_STEP))) for c in members
    ]

    evidence = _essentials(evidence)

    def parts(component: int) -> list[Ints]:
        untried = suspect[component] and keys[component] not in tried
        return _divide(evidence, members[component], markers) if untried else [members[component]]

    found = gather(parts, range(len(members)), threads)
    tried.update(key for key, doubted in zip(keys, suspect, strict=True) if doubted)
    return [part for parts in found for part in parts]


def _essentials(evidence: Evidence) -> Evidence:
    """The terms that can tell two relatives apart before either is known. A division is fitted many times."""
    left_out = "embedding", "coding density", "sizes"
    terms = {name: term for name, term in evidence.terms.items() if name not in left_out}
    return replace(evidence, terms=terms | {"reads": replace(evidence.term(Reads), strains=None)})


def _divide(evidence: Evidence, contigs: Ints, markers: Markers) -> list[Ints]:
    longest = contigs[np.argsort(-evidence.lengths[contigs], kind="stable")[:MAX_CONTIGS]]
    sample = np.union1d(longest, np.intersect1d(contigs, markers.hit_contig))

    def odds(side: Ints) -> float:
        if _too_small(evidence, sample, side):
            return -np.inf
        return markers.two_genome_odds(*markers.hits_in([sample[part] for part in groups(side)]))

    screened = [_settle(evidence, sample, cut, SCREENING_ITERATIONS) for cut in _first_cuts(evidence, sample)]
    side = _settle(evidence, sample, max(screened, key=odds), SETTLING_ITERATIONS)
    if odds(side) < MIN_ODDS:
        return [contigs]
    home = np.full(len(contigs), UNBINNED)
    home[np.searchsorted(contigs, sample)] = side
    side = _halves(evidence, sample, side).place(contigs, home).log_odds.argmax(axis=1)
    parts = [contigs[part] for part in groups(side, 2)]
    # Essential genes differ from the rest in any genome. Two genomes each have their share of them.
    copies = markers.hits_in(parts).sum(axis=(1, 2))
    bases = np.array([evidence.lengths[part].sum() for part in parts])
    return parts if (copies / copies.sum() >= LEAST_MARKER_SHARE * bases / bases.sum()).all() else [contigs]


def _first_cuts(evidence: Evidence, contigs: Ints) -> list[Ints]:
    """Divisions along the main directions in which the reads, and the composition, vary."""
    composition, weights = evidence.term(Composition), np.sqrt(evidence.lengths[contigs].clip(max=10_000))
    reads = evidence.term(Reads).points(contigs)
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


def _too_small(evidence: Evidence, contigs: Ints, side: Ints) -> bool:
    return bool(np.bincount(side, evidence.lengths[contigs], 2).min() < MIN_PART)


def _halves(evidence: Evidence, contigs: Ints, side: Ints) -> Mixture:
    return Mixture.fit(evidence, [contigs[part] for part in groups(side)])


def _settle(evidence: Evidence, contigs: Ints, side: Ints, iterations: int) -> Ints:
    """Fit a component to each side, and let the contigs choose again."""
    for _ in range(iterations):
        if _too_small(evidence, contigs, side):
            break
        side = _halves(evidence, contigs, side).place(contigs, side).log_odds.argmax(axis=1)
    return side
