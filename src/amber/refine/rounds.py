"""The refinement stage: fit the components, place every contig, and repeat."""

import numpy as np

from amber.arrays import UNBINNED, Floats, Ints, groups, labels_of
from amber.binning import Binning, is_fragmentary
from amber.contigs import Contigs
from amber.markers.quality import Markers
from amber.progress import log, progress
from amber.reads.depths import Libraries
from amber.refine.background import with_background
from amber.refine.confidence import calibrated
from amber.refine.evidence import gather_evidence, with_learned_terms
from amber.refine.merge import is_shared_dna, merge_components
from amber.refine.mixture import Mixture, Placement
from amber.refine.split import split_components
from amber.refine.weights import with_learned_weights
from amber.settings import Settings

ROUNDS = 9
# The rounds that also learn what genomes have in common, add components, and split and merge them.
LEARN_IN = (0, 2, 5)
GROW_IN = (0, 2, 3, 5)
SPLIT_IN = (1, 2, 3, 5)
MERGE_IN = (1, 2, 3, 5, 6)
MIN_COMPONENT = 30_000
# A component is fitted to the contigs that are this surely its own (log odds), if they are this much of it.
SURE_MARGIN, LEAST_SURE_SHARE = 3.0, 0.3


def refine(
    contigs: Contigs,
    libraries: Libraries,
    markers: Markers,
    clusters: Binning,
    settings: Settings,
    threads: int = 1,
    assembly_links: Ints | None = None,
) -> Binning:
    """Improve the clusters, and add the contigs that were too short to embed.

    `assembly_links` has a row for each pair of contigs that the assembler's graph joins.
    """
    members = _viable(groups(clusters.labels), contigs.lengths)
    if not settings.refine or not members:
        return clusters
    evidence = gather_evidence(contigs, libraries, markers, clusters, assembly_links, settings, threads)
    tried: set[tuple[int, int]] = set()
    rng, everything = np.random.default_rng(settings.random_seed), np.arange(len(contigs))
    with progress("Refining bins", ROUNDS) as advance:
        for number in range(ROUNDS):
            if number in LEARN_IN:
                evidence = with_learned_terms(evidence, _genomes(members, contigs.lengths, settings), threads)
            mixture, home = Mixture.fit(evidence, members, threads), labels_of(members, len(contigs))
            placement = mixture.place(everything, home, threads)
            evidence = with_learned_weights(mixture, placement, home)
            members = groups(placement.labels)
            if settings.regroup and number in MERGE_IN:
                members = _viable(merge_components(mixture, placement, markers), contigs.lengths)
            if settings.regroup and number in SPLIT_IN:
                members = split_components(evidence, members, markers, tried, threads)
            if settings.background and number in GROW_IN:
                members = with_background(evidence, members, markers, rng)
            members = [_sure(some, placement, evidence.lengths) for some in _viable(members, contigs.lengths)]
            weights = ", ".join(f"{name} {weight.typical:.2f}" for name, weight in evidence.weights.items())
            log.debug("round %d: %d components; weights: %s", number + 1, len(members), weights)
            advance(1)
            if not members:
                break
    shared = is_shared_dna(mixture, placement, markers)
    confidence = calibrated(mixture, placement)
    is_short = contigs.lengths < settings.anchor_length
    binned = confidence >= np.where(is_short, settings.min_short_confidence, settings.min_confidence)
    binned &= ~shared[placement.labels]
    return Binning(contigs.digest, np.where(binned, placement.labels, UNBINNED), confidence)


def _viable(members: list[Ints], lengths: Ints) -> list[Ints]:
    sizes = [lengths[found].sum() for found in members]
    least = max(1, min(MIN_COMPONENT, max(sizes, default=0)))
    return [found for found, size in zip(members, sizes, strict=True) if size >= least]


def _genomes(members: list[Ints], lengths: Ints, settings: Settings) -> list[Ints]:
    large = [found for found in members if lengths[found].sum() >= settings.min_bin_size]
    return [found for found in large if not is_fragmentary(lengths[found])] or members


def _sure(contigs: Ints, placement: Placement, lengths: Floats) -> Ints:
    """Doubtful members would draw a component toward its rivals, and so bring in more of their contigs."""
    sure = contigs[placement.margin[contigs] > SURE_MARGIN]
    if is_fragmentary(lengths[contigs]):
        return contigs
    return sure if lengths[sure].sum() > LEAST_SURE_SHARE * lengths[contigs].sum() else contigs
