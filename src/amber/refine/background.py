"""Contigs that belong to no bin: their reads' likelihood, and new components for the scraps among them."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from amber.arrays import Floats, Ints, batches, groups, ratio
from amber.genes.tokens import Tokens
from amber.refine.abundance import Sample, Spread, fit_profiles, log_likelihood
from amber.refine.composition import codon_counts
from amber.refine.signals import Signals
from amber.refine.tempering import log_sum_exp

BROAD_PROFILES = 3
BROAD_INFLATIONS = np.geomspace(2, 2000, 16).astype(np.float32)
BASES_PER_COMPONENT = 400_000
MAX_NEW_COMPONENTS = 60
MAX_CONTIGS = 40_000
MIN_UNEXPLAINED_SHARE = 0.01
CODON_AXES = 12


def _mean_log_length(signals: Signals, contigs: Ints) -> Floats:
    total, count = (
        table[contigs, signals.counted :].sum(axis=1) for table in (signals.value, signals.exposure)
    )
    return ratio(total, count, empty=0)


def unknown_genome_likelihood(signals: Signals, spread: Spread) -> Floats:
    """Of each contig's reads, under a few broad profiles that span the whole assembly."""
    everything = np.arange(len(signals.lengths))
    by_length = np.argsort(_mean_log_length(signals, everything), kind="stable")
    members: list[Ints] = [part for part in np.array_split(by_length, BROAD_PROFILES) if len(part)]
    profiles = fit_profiles(signals, spread, Sample.of(members), BROAD_INFLATIONS)
    fits = np.empty((len(everything), len(members)), np.float32)
    for rows in batches(np.full(len(everything), len(signals.family)), 1_000_000):
        for profile in range(len(members)):
            repeated = profiles.take(np.full_like(everything[rows], profile))
            fits[rows, profile] = log_likelihood(signals, spread, everything[rows], repeated)
    return log_sum_exp(fits)[:, 0] - np.float32(np.log(len(members)))


def new_components(contigs: Ints, tokens: Tokens, signals: Signals, rng: np.random.Generator) -> list[Ints]:
    """Group unexplained contigs by codon usage, depth and fragment length."""
    bases = signals.lengths[contigs].sum()
    count = min(int(bases // BASES_PER_COMPONENT), MAX_NEW_COMPONENTS, len(contigs) // 20)
    if not count or bases < MIN_UNEXPLAINED_SHARE * signals.lengths.sum():
        return []
    contigs = np.sort(rng.permutation(contigs)[:MAX_CONTIGS])
    codons = codon_counts(tokens, contigs) + 0.5
    codons = np.sqrt(codons / codons.sum(axis=1, keepdims=True))
    codons -= codons.mean(axis=0)
    usage = codons @ np.linalg.eigh(codons.T @ codons)[1][:, -CODON_AXES:]
    # Halfway to whitening, since GC content would otherwise drown the other axes.
    usage /= np.sqrt(usage.std(axis=0) * usage.std()).clip(1e-9)
    depth = np.log((signals.value[contigs, 0] + 1) / signals.lengths[contigs])
    reads = np.column_stack([depth, _mean_log_length(signals, contigs)])
    points = np.hstack([usage, reads / reads.std(axis=0).clip(1e-9)])
    with warnings.catch_warnings(action="ignore"):  # of empty clusters
        _, labels = kmeans2(points, count, minit="points", seed=rng)
    return [contigs[part] for part in groups(labels) if len(part)]
