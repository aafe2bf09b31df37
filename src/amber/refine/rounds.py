"""The refinement stage: fit the components, place every contig, and repeat."""

from dataclasses import replace

import numpy as np

from amber.arrays import UNBINNED, Ints, groups, labels_of
from amber.binning import Binning
from amber.contigs import Contigs, n50
from amber.genes.tokens import tokenise
from amber.markers.quality import Markers
from amber.progress import progress
from amber.reads.evidence import ReadEvidence
from amber.refine import background, regroup
from amber.refine.abundance import Sample, Spread, learn_spread
from amber.refine.mixture import Evidence, Mixture, Placement, shared_by_strains
from amber.refine.signals import Signals
from amber.refine.tempering import Tempering, learn_tempering
from amber.settings import Settings

ROUNDS = 12
LEARN_AT = (0, 2, 5, 9)
GROW_AT = (0, 3)
REGROUP_AT = (1, 2, 4, 6, 8)
MIN_COMPONENT = 30_000
MAX_LEARNING_CONTIGS = 4000
MAX_LEARNING_COMPONENTS = 60
DEBUG = None


def refine(
    contigs: Contigs, libraries: list[ReadEvidence], markers: Markers, clusters: Binning, settings: Settings, threads: int = 1
) -> Binning:
    members = [found for found in groups(clusters.labels) if len(found)]
    if not settings.refine or not members:
        return clusters
    signals = Signals.of(contigs, libraries, settings)
    evidence = Evidence(tokenise(contigs, threads), signals, Spread.initial(signals), Tempering())
    everything, carrier = np.arange(len(contigs)), np.zeros(len(contigs), np.int8)
    rng = np.random.default_rng(settings.random_seed)
    with progress("Refining bins", ROUNDS) as advance:
        for number in range(ROUNDS):
            if number in LEARN_AT:
                evidence = _with_learned_spread(evidence, members, carrier, settings)
            mixture = Mixture.fit(evidence, members, carrier if settings.strains else None, threads)
            placement = mixture.place(everything, labels_of(members, len(contigs)), threads)
            labels, carrier = placement.of_best(placement.component), placement.of_best(placement.carrier)
            if DEBUG: DEBUG(number, labels, placement, evidence, mixture)
            if number in LEARN_AT:
                evidence = _with_learned_tempering(evidence, placement)
            regrouping = settings.regroup and number in REGROUP_AT
            if regrouping:
                labels = regroup.merge_targets(placement, labels, evidence, markers)[labels]
            if settings.background and number in GROW_AT:
                first = labels.max() + 1
                for label, found in enumerate(background.new_components(background.unexplained(placement, evidence), evidence, rng), first):
                    labels[found], carrier[found] = label, 0
            members = _viable(groups(labels), contigs.lengths)
            if regrouping:
                members = regroup.split(evidence, members, markers, threads)
            advance(1)
    confidence = placement.posterior.max(axis=1)
    return Binning(contigs.digest, np.where(confidence >= settings.min_confidence, labels, UNBINNED), confidence)


def _viable(members: list[Ints], lengths: Ints) -> list[Ints]:
    sizes = [lengths[contigs].sum() for contigs in members]
    return [contigs for contigs, size in zip(members, sizes, strict=True) if size >= min(MIN_COMPONENT, max(sizes))]


def _with_learned_spread(evidence: Evidence, members: list[Ints], carrier: Ints, settings: Settings) -> Evidence:
    lengths = evidence.signals.lengths
    genomes = [c for c in members if lengths[c].sum() >= settings.min_bin_size and n50(lengths[c]) >= settings.min_bin_n50]
    genomes = (genomes or members)[:: 1 + len(genomes) // MAX_LEARNING_COMPONENTS]
    sample = Sample.of(shared_by_strains(genomes, carrier))
    return replace(evidence, spread=learn_spread(evidence.signals, evidence.spread, sample))


def _with_learned_tempering(evidence: Evidence, placement: Placement) -> Evidence:
    lengths = evidence.signals.lengths
    # Evenly along the assembly, so that long contigs count for their bases.
    ends = np.cumsum(lengths, dtype=np.float64)
    rows = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], MAX_LEARNING_CONTIGS, endpoint=False)))
    tables = (table[rows] for table in (placement.sequence, placement.prior, placement.reads, lengths))
    return replace(evidence, tempering=learn_tempering(evidence.tempering, *tables))
