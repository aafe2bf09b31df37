"""New components for the contigs that no component explains: rare genomes, eukaryotes, viruses."""

import numpy as np

from amber.core.arrays import UNBINNED, Ints, groups, k_means, labels_of
from amber.markers.quality import Markers
from amber.refine.composition import Composition
from amber.refine.mixture import MixtureInputs
from amber.refine.reads import ReadTerm
from amber.sequence.binning import is_fragmentary

BASES_PER_COMPONENT = 400_000
# At most this many new components, or one for every few that there are; and the contigs that start each.
MAX_NEW_COMPONENTS, OLD_PER_NEW, CONTIGS_PER_COMPONENT = 60, 4, 667
MIN_UNEXPLAINED_SHARE = 0.01
COMPOSITION_AXES = 12
BLEND_CONTAMINATION = 50


def with_background(
    inputs: MixtureInputs, members: list[Ints], markers: Markers, rng: np.random.Generator
) -> list[Ints]:
    """With new components for the contigs that have none, or only one that holds many genomes' fragments."""
    blended = markers.assess(markers.hits_in(members)).contamination > BLEND_CONTAMINATION
    kept = [
        contigs
        for contigs, is_blend in zip(members, blended, strict=True)
        if not (is_blend and is_fragmentary(inputs.lengths[contigs]))
    ]
    loose = np.flatnonzero(labels_of(kept, len(inputs.lengths)) == UNBINNED)
    added = _new_components(inputs, loose, max(MAX_NEW_COMPONENTS, len(kept) // OLD_PER_NEW), rng)
    return kept + added if added else members


def _new_components(inputs: MixtureInputs, contigs: Ints, most: int, rng: np.random.Generator) -> list[Ints]:
    """Group unexplained contigs by composition, depth and fragment length."""
    bases = inputs.lengths[contigs].sum()
    count = min(int(bases // BASES_PER_COMPONENT), most, len(contigs) // 20)
    if not count or bases < MIN_UNEXPLAINED_SHARE * inputs.lengths.sum():
        return []
    contigs = np.sort(rng.permutation(contigs)[: most * CONTIGS_PER_COMPONENT])
    words = inputs.term(Composition).points(contigs)
    words -= words.mean(axis=0)
    usage = words @ np.linalg.eigh(words.T @ words)[1][:, -COMPOSITION_AXES:]
    # Halfway to whitening, since GC content would otherwise drown the other axes.
    usage /= np.sqrt(usage.std(axis=0) * usage.std()).clip(1e-9)
    reads = inputs.term(ReadTerm).points(contigs)
    points = np.hstack([usage, reads / reads.std(axis=0).clip(1e-9) / np.sqrt(max(1, reads.shape[1] / 4))])
    _, labels = k_means(points, points[rng.choice(len(points), count, replace=False)])
    return [contigs[part] for part in groups(labels) if len(part)]
