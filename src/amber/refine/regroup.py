"""Marker-guided splitting and merging of components."""

import numpy as np
from scipy.sparse import coo_array

from amber.arrays import Floats, Ints, groups
from amber.markers.quality import Markers
from amber.parallel import gather
from amber.refine.abundance import Sample, fit_profiles, residuals
from amber.refine.composition import coarse_counts
from amber.refine.mixture import Evidence, Mixture, Placement

MIN_EXCESS = 4  # duplicated markers that make a split worth trying
SPLIT_ITERATIONS = 5
MIN_PART = 50_000
# Two halves of one genome share about this much of what two genomes would.
SAME_GENOME_OVERLAP = 0.08
MARKER_EVIDENCE = 3.0  # nats
MIN_RUNNER_UP_SHARE = 0.25
READS_TOLERANCE, READS_TOLERANCE_WITH_MARKERS = 0.7, 3.0  # nats per contig
SEQUENCE_TOLERANCE = 0.02  # nats per codon


def two_genome_evidence(markers: Markers, first: Ints, second: Ints) -> float:
    """Log odds, from the markers that two sets of contigs share, that they are two genomes and not one."""
    copies = np.stack([first, second])
    expected_in = markers.weights[markers.assess(copies.sum(axis=0, keepdims=True)).domain[0]] > 0
    smaller, larger = sorted((copies[:, expected_in] > 0), key=np.count_nonzero)
    shared, lacking = (smaller & larger).sum(), (smaller & ~larger).sum()
    apart = np.clip(larger.mean(), 0.02, 0.85)
    together = SAME_GENOME_OVERLAP * apart
    evidence = shared * np.log(apart / together) + lacking * np.log((1 - apart) / (1 - together))
    # Markers lie in clusters, so they are not independent witnesses.
    return float(evidence / 2)


def split(evidence: Evidence, members: list[Ints], markers: Markers, threads: int) -> list[Ints]:
    """Divide each component with duplicated markers in two, if that parts the duplicates."""
    excess = markers.assess(markers.copies_in(members)).excess

    def parts(component: int) -> list[Ints]:
        contigs = members[component]
        best, most = [contigs], MARKER_EVIDENCE
        for side in _first_cuts(evidence, contigs) if excess[component] >= MIN_EXCESS else ():
            if halves := _settle(evidence, contigs, side):
                support = two_genome_evidence(markers, *markers.copies_in(halves))
                if support > most:
                    best, most = halves, support
        return best

    return [part for found in gather(parts, range(len(members)), threads) for part in found]


def _first_cuts(evidence: Evidence, contigs: Ints) -> list[Ints]:
    """Divisions along the main directions in which the reads, and the codons, vary."""
    signals, sample = evidence.signals, Sample.of([contigs])
    profile = fit_profiles(signals, evidence.spread, sample).take(np.zeros(len(contigs), np.int64))
    found = residuals(signals, evidence.spread, contigs, profile)
    reads = (found.value / np.sqrt(found.variance(np.float32(1)))).clip(-6, 6)
    codons = coarse_counts(evidence.tokens, contigs)[:, :256].reshape(-1, 4, 64).sum(axis=1)
    expected = np.outer(codons.sum(axis=1), codons.sum(axis=0)) / (codons.sum() + 1) + 1
    codons = (codons + 1 - expected) / np.sqrt(expected)
    cuts = []
    for table, directions in ((reads, 1), (codons, 3)):
        axes = np.linalg.eigh(table.T @ table)[1][:, -directions:]
        cuts += list((table @ axes > 0).T.astype(np.int32))
    return cuts


def _settle(evidence: Evidence, contigs: Ints, side: Ints) -> list[Ints]:
    """Two components fitted from a first cut; nothing if one of them withers."""
    lengths = evidence.signals.lengths[contigs]
    for iteration in range(SPLIT_ITERATIONS + 1):
        if np.bincount(side, lengths, 2).min() < MIN_PART:
            return []
        halves = [contigs[part] for part in groups(side)]
        if iteration < SPLIT_ITERATIONS:
            side = Mixture.fit(evidence, halves).place(contigs, side).posterior.argmax(axis=1)
    return halves


def merge_targets(placement: Placement, labels: Ints, evidence: Evidence, markers: Markers) -> Ints:
    """For each component, the larger one that it is part of, or itself."""
    count, lengths = labels.max() + 1, evidence.signals.lengths
    sizes = np.bincount(labels[labels >= 0], lengths[labels >= 0])
    at_home = placement.component == labels[:, None]
    contigs = np.flatnonzero(at_home.any(axis=1))
    rival = np.where(at_home, -1, placement.posterior)[contigs].argmax(axis=1)
    pairs = labels[contigs], placement.component[contigs, rival]
    wanted = coo_array((lengths[contigs], pairs), shape=(count, count)).tocsr()

    def cost(table: Floats, rows: Ints, other: int) -> Floats:
        listed = np.where(placement.component[rows] == other, table[rows], -np.inf).max(axis=1)
        return table[rows][at_home[rows]] - listed

    target, copies, members = np.arange(count), markers.copies(labels), groups(labels)
    for part in np.argsort(sizes):
        whole = wanted[[part]].argmax()
        if wanted[part, whole] < MIN_RUNNER_UP_SHARE * sizes[part] or sizes[whole] <= sizes[part]:
            continue
        rows = members[part][at_home[members[part]].any(axis=1)]
        reads = np.median(cost(placement.reads, rows, whole))
        sequence = np.median(cost(placement.sequence, rows, whole) / evidence.tokens.counts[rows].clip(1))
        apart = two_genome_evidence(markers, copies[part], copies[whole])
        alike = reads < READS_TOLERANCE and sequence < SEQUENCE_TOLERANCE
        if (apart < -MARKER_EVIDENCE and reads < READS_TOLERANCE_WITH_MARKERS) or (apart < MARKER_EVIDENCE and alike):
            target[target == part] = whole
            copies[whole] += copies[part]
    return target
