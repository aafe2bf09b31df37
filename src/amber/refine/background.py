"""New components for contigs that no component explains, such as the scraps of rare genomes."""

import numpy as np
from scipy.cluster.vq import kmeans2

from amber.arrays import Ints, groups
from amber.refine.composition import coarse_counts
from amber.refine.mixture import Evidence, Placement
from amber.refine.tempering import log_sum_exp

BASES_PER_COMPONENT = 600_000
MAX_NEW_COMPONENTS = 60
MAX_CONTIGS = 40_000
MIN_UNEXPLAINED_SHARE = 0.02
CODON_AXES = 12


def unexplained(placement: Placement, evidence: Evidence) -> Ints:
    """Contigs whose reads are not what their sequence predicts."""
    lengths = evidence.signals.lengths
    by_sequence = evidence.tempering.log_posterior(placement.sequence, placement.prior, lengths)
    predicted = log_sum_exp(by_sequence + placement.reads)[:, 0]
    typical = np.median(predicted[lengths >= np.median(lengths)])
    return np.flatnonzero(predicted < typical - 3)


def new_components(contigs: Ints, evidence: Evidence, rng: np.random.Generator) -> list[Ints]:
    """Group contigs by codon usage and depth."""
    signals = evidence.signals
    bases = signals.lengths[contigs].sum()
    count = min(int(bases // BASES_PER_COMPONENT), MAX_NEW_COMPONENTS, len(contigs) // 20)
    if not count or bases < MIN_UNEXPLAINED_SHARE * signals.lengths.sum():
        return []
    contigs = np.sort(rng.permutation(contigs)[:MAX_CONTIGS])
    codons = coarse_counts(evidence.tokens, contigs)[:, :256].reshape(-1, 4, 64).sum(axis=1) + 0.5
    codons = np.sqrt(codons / codons.sum(axis=1, keepdims=True))
    codons -= codons.mean(axis=0)
    usage = codons @ np.linalg.eigh(codons.T @ codons)[1][:, -CODON_AXES:]
    rates = (signals.value[contigs] + 1) / (signals.exposure[contigs] + 1)
    reads = np.column_stack([np.log(rates[:, 0]), rates[:, signals.counted :].mean(axis=1)])
    points = np.hstack([usage / usage.std(axis=0).clip(1e-9) ** 0.5 / usage.std() ** 0.5, reads / reads.std(axis=0).clip(1e-9)])
    _, labels = kmeans2(points, count, minit="points", seed=rng)
    return [contigs[part] for part in groups(labels) if len(part)]
