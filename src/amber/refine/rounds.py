"""The refinement stage: fit the components, place every contig, and repeat.

A component is a bin, or a group of contigs that will not be reported but must not end up in one.
"""

from dataclasses import replace

import numpy as np

from amber.arrays import UNBINNED, Ints, groups, labels_of
from amber.binning import Binning, is_reportable, is_scraps
from amber.contigs import Contigs
from amber.genes.tokens import tokenise
from amber.markers.quality import Markers
from amber.progress import log, progress
from amber.reads.evidence import ReadEvidence
from amber.refine.abundance import Sample, Spread, learn_spread
from amber.refine.background import new_components, unknown_genome_likelihood
from amber.refine.drift import Drift
from amber.refine.merge import merge_components
from amber.refine.mixture import LENGTH_CLASSES, Evidence, Mixture, Placement, length_class, shared_by_strains
from amber.refine.signals import Signals
from amber.refine.split import split_components
from amber.refine.strains import BOTH
from amber.refine.tempering import USUAL_WEIGHT, learn_weight
from amber.settings import Settings

ROUNDS = 11
# The rounds that also learn the spread of the signals, add components, and merge and split them.
LEARN_IN = (0, 2, 5, 9)
GROW_IN = (1, 3, 6)
REGROUP_IN = (1, 2, 4, 6, 8)
MIN_COMPONENT = 30_000
USUAL_UNKNOWN_SHARE = 0.05
MAX_LEARNING_CONTIGS, MAX_LEARNING_COMPONENTS = 4000, 60


def refine(
    contigs: Contigs,
    libraries: list[ReadEvidence],
    markers: Markers,
    clusters: Binning,
    settings: Settings,
    threads: int = 1,
) -> Binning:
    members = _viable(groups(clusters.labels), contigs)
    if not settings.refine or not members:
        return clusters
    signals = Signals.of(contigs, libraries, settings)
    evidence = Evidence(
        tokenise(contigs, threads),
        signals,
        Spread.initial(signals),
        Drift.none(),
        USUAL_WEIGHT,
        unknown_reads=np.full(len(contigs), -np.inf, np.float32),
        unknown_share=np.full(LENGTH_CLASSES, USUAL_UNKNOWN_SHARE, np.float32),
    )
    carrier: Ints = np.full(len(contigs), BOTH, np.int8)
    tried: set[tuple[int, int]] = set()
    rng = np.random.default_rng(settings.random_seed)
    with progress("Refining bins", ROUNDS) as advance:
        for number in range(ROUNDS):
            if number in LEARN_IN:
                evidence = _with_learned_spread(evidence, members, carrier, contigs, settings)
            mixture = Mixture.fit(evidence, members, carrier if settings.strains else None, threads)
            placement = mixture.place(np.arange(len(contigs)), labels_of(members, len(contigs)), threads)
            evidence, carrier = _with_learned_weights(evidence, placement, settings), placement.carrier
            members = groups(placement.labels)
            if settings.regroup and number in REGROUP_IN:
                scraps = np.array([is_scraps(contigs.lengths[found], settings) for found in members], bool)
                members = _viable(merge_components(mixture, placement, markers, scraps), contigs)
                members = split_components(evidence, members, markers, tried, threads)
            if settings.background and number in GROW_IN:
                members += new_components(
                    np.flatnonzero(placement.labels == UNBINNED), evidence.tokens, signals, rng
                )
            members = _viable(members, contigs)
            log.debug(
                "round %d: %d components, codon weight %.2f", number + 1, len(members), evidence.codon_weight
            )
            advance(1)
            if not members:
                break
    confidence = placement.posterior.max(axis=1)
    needed = np.where(
        contigs.lengths < settings.anchor_length, settings.min_short_confidence, settings.min_confidence
    )
    return Binning(contigs.digest, np.where(confidence >= needed, placement.labels, UNBINNED), confidence)


def _viable(members: list[Ints], contigs: Contigs) -> list[Ints]:
    sizes = [contigs.lengths[found].sum() for found in members]
    least = max(1, min(MIN_COMPONENT, max(sizes, default=0)))
    return [found for found, size in zip(members, sizes, strict=True) if size >= least]


def _with_learned_spread(
    evidence: Evidence, members: list[Ints], carrier: Ints, contigs: Contigs, settings: Settings
) -> Evidence:
    genomes = [found for found in members if is_reportable(contigs.lengths[found], settings)] or members
    sample = Sample.of(shared_by_strains(genomes[:: 1 + len(genomes) // MAX_LEARNING_COMPONENTS], carrier))
    evidence = replace(evidence, spread=learn_spread(evidence.signals, evidence.spread, sample))
    if settings.drift:
        evidence = replace(evidence, drift=Drift.learn(evidence.tokens, sample))
    if not settings.background:
        return evidence
    return replace(evidence, unknown_reads=unknown_genome_likelihood(evidence.signals, evidence.spread))


def _with_learned_weights(evidence: Evidence, placement: Placement, settings: Settings) -> Evidence:
    lengths = evidence.signals.lengths
    classes, unexplained = length_class(lengths), (1 - placement.posterior.sum(axis=1)).clip(0)
    unknown, total = (np.bincount(classes, weights, LENGTH_CLASSES) for weights in (unexplained, None))
    rows = np.flatnonzero((placement.labels != UNBINNED) & (lengths >= settings.anchor_length))
    rows = rows[:: 1 + len(rows) // MAX_LEARNING_CONTIGS]
    weight = learn_weight(
        *(table[rows] for table in (placement.sequence, placement.prior, placement.reads, lengths))
    )
    return replace(
        evidence, codon_weight=weight, unknown_share=((unknown + 0.2) / (total + 20)).astype(np.float32)
    )
