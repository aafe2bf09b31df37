"""New components for the contigs that no component explains: rare genomes, eukaryotes, viruses."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from amber.arrays import UNBINNED, Ints, groups, labels_of
from amber.binning import is_fragmentary
from amber.markers.quality import Markers
from amber.refine.composition import Composition
from amber.refine.mixture import Evidence
from amber.refine.reads import Reads

BASES_PER_COMPONENT = 400_000
MAX_NEW_COMPONENTS = 60
MAX_CONTIGS = 40_000
MIN_UNEXPLAINED_SHARE = 0.01
COMPOSITION_AXES = 12
BLEND_CONTAMINATION = 50


def with_background(
    evidence: Evidence, members: list[Ints], markers: Markers, rng: np.random.Generator
) -> list[Ints]:
    """With new components for the contigs that have none, or only one that holds many genomes' fragments."""
    blended = markers.assess(markers.hits_in(members)).contamination > BLEND_CONTAMINATION
    kept = [
        contigs
        for contigs, is_blend in zip(members, blended, strict=True)
        if not (is_blend and is_fragmentary(evidence.lengths[contigs]))
    ]
    added = _new_components(evidence, np.flatnonzero(labels_of(kept, len(evidence.lengths)) == UNBINNED), rng)
    return kept + added if added else members


def _new_components(evidence: Evidence, contigs: Ints, rng: np.random.Generator) -> list[Ints]:
    """Group unexplained contigs by composition, depth and fragment length."""
    bases = evidence.lengths[contigs].sum()
    count = min(int(bases // BASES_PER_COMPONENT), MAX_NEW_COMPONENTS, len(contigs) // 20)
    if not count or bases < MIN_UNEXPLAINED_SHARE * evidence.lengths.sum():
        return []
    contigs = np.sort(rng.permutation(contigs)[:MAX_CONTIGS])
    words = evidence.term(Composition).points(contigs)
    words -= words.mean(axis=0)
    usage = words @ np.linalg.eigh(words.T @ words)[1][:, -COMPOSITION_AXES:]
    # Halfway to whitening, since GC content would otherwise drown the other axes.
    usage /= np.sqrt(usage.std(axis=0) * usage.std()).clip(1e-9)
    reads = evidence.term(Reads).points(contigs)
    points = np.hstack([usage, reads / reads.std(axis=0).clip(1e-9) / np.sqrt(max(1, reads.shape[1] / 4))])
    with warnings.catch_warnings(action="ignore"):  # of empty clusters
        _, labels = kmeans2(points, count, minit="points", seed=rng)
    return [contigs[part] for part in groups(labels) if len(part)]
