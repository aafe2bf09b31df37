"""Dividing components that hold two genomes."""

import numpy as np

from amber.arrays import UNBINNED, Ints, groups
from amber.markers.quality import Markers
from amber.parallel import gather
from amber.refine.abundance import Sample, fit_profiles, residuals
from amber.refine.composition import codon_counts
from amber.refine.mixture import Evidence, Mixture

# Even a pure bin has a few duplicates.
MIN_EXCESS, MIN_DUPLICATED_SHARE = 4, 0.06
MIN_ODDS = 3.0  # log odds of two genomes, from the markers
MIN_PART = 50_000
MAX_CONTIGS = 1200  # that a division is learned from, beside those with markers
CODON_CUTS = 3
SCREENING_ITERATIONS, SETTLING_ITERATIONS = 2, 4
SIZE_STEP = 1.15


def split_components(
    evidence: Evidence, members: list[Ints], markers: Markers, tried: set[tuple[int, int]], threads: int
) -> list[Ints]:
    """Divide each component with duplicated markers in two, if that parts the duplicates.

    `tried` remembers components by their longest contig and rough size, so that one is tried again only
    once it has changed.
    """
    quality, lengths = markers.assess(markers.hits_in(members)), evidence.signals.lengths
    suspect = (quality.excess >= MIN_EXCESS) & (
        quality.contamination > MIN_DUPLICATED_SHARE * quality.completeness
    )
    keys = [
        (int(c[lengths[c].argmax()]), round(np.log(lengths[c].sum()) / np.log(SIZE_STEP))) for c in members
    ]

    def parts(component: int) -> list[Ints]:
        untried = suspect[component] and keys[component] not in tried
        return _divide(evidence, members[component], markers) if untried else [members[component]]

    found = gather(parts, range(len(members)), threads)
    tried.update(key for key, doubted in zip(keys, suspect, strict=True) if doubted)
    return [part for parts in found for part in parts]


def _divide(evidence: Evidence, contigs: Ints, markers: Markers) -> list[Ints]:
    longest = contigs[np.argsort(-evidence.signals.lengths[contigs], kind="stable")[:MAX_CONTIGS]]
    sample = np.union1d(longest, np.intersect1d(contigs, markers.hit_contig))

    def odds(side: Ints) -> float:
        if _withered(evidence, sample, side):
            return -np.inf
        return markers.two_genome_odds(*markers.hits_in([sample[part] for part in groups(side)]))

    screened = [_settle(evidence, sample, cut, SCREENING_ITERATIONS) for cut in _first_cuts(evidence, sample)]
    side = _settle(evidence, sample, max(screened, key=odds), SETTLING_ITERATIONS)
    if odds(side) < MIN_ODDS:
        return [contigs]
    home = np.full(len(contigs), UNBINNED)
    home[np.searchsorted(contigs, sample)] = side
    return [
        contigs[part]
        for part in groups(_halves(evidence, sample, side).place(contigs, home).posterior.argmax(axis=1))
    ]


def _first_cuts(evidence: Evidence, contigs: Ints) -> list[Ints]:
    """Divisions along the main directions in which the reads, and the codons, vary."""
    signals = evidence.signals
    profile = fit_profiles(signals, evidence.spread, Sample.of([contigs])).take(np.zeros_like(contigs))
    found = residuals(signals, evidence.spread, contigs, profile)
    reads = (found.value / np.sqrt(found.variance(1))).clip(-6, 6)
    codons = codon_counts(evidence.tokens, contigs)
    expected = np.outer(codons.sum(axis=1), codons.sum(axis=0)) / (codons.sum() + 1)
    codons = (codons - expected) / np.sqrt(expected + 1)
    cuts = []
    for table, directions in ((reads, 1), (codons, CODON_CUTS)):
        axes = np.linalg.eigh(table.T @ table)[1][:, -directions:]
        cuts += list((table @ axes > 0).T.astype(np.int32))
    return cuts


def _withered(evidence: Evidence, contigs: Ints, side: Ints) -> bool:
    return bool(np.bincount(side, evidence.signals.lengths[contigs], 2).min() < MIN_PART)


def _halves(evidence: Evidence, contigs: Ints, side: Ints) -> Mixture:
    return Mixture.fit(evidence, [contigs[part] for part in groups(side)])


def _settle(evidence: Evidence, contigs: Ints, side: Ints, iterations: int) -> Ints:
    """Fit a component to each side, and let the contigs choose again."""
    for _ in range(iterations):
        if _withered(evidence, contigs, side):
            break
        side = _halves(evidence, contigs, side).place(contigs, side).posterior.argmax(axis=1)
    return side
