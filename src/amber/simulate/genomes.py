"""Made-up bacterial genomes, each with its own codon usage and one copy of every marker gene."""

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints
from amber.markers.lineages import WIDESPREAD
from amber.markers.profiles import MarkerProfiles
from amber.sequence.codons import CODON_BASES, NO_CODON, RESIDUE, STOP, codon_usage
from amber.sequence.contigs import A, G, T, reverse_complement

GENOME_LENGTH = 400_000
# Below 1, a marker's residues lie nearer to its profile's consensus, as real proteins' do.
MARKER_TEMPERATURE = 0.5


def _draw_rows(chances: Floats, rng: np.random.Generator) -> Ints:
    cumulative = chances.cumsum(axis=1)
    return (cumulative < rng.random((len(chances), 1)) * cumulative[:, -1:]).sum(axis=1)


def generate_genome(profiles: MarkerProfiles, gc: float, rng: np.random.Generator) -> Bytes:
    usage = codon_usage(gc) * rng.lognormal(0, 0.3, NO_CODON)
    synonyms = usage * (RESIDUE[:NO_CODON] == np.arange(STOP)[:, None])

    def filler(size: int) -> Ints:
        return rng.choice(NO_CODON, size, p=usage / usage.sum())

    genes, widespread = [], [at for at, each in enumerate(profiles.profiles) if each.accession in WIDESPREAD]
    for marker in sorted(set(widespread).union(*profiles.sets["bacteria"])):
        protein = _draw_rows(profiles.profiles[marker].emissions ** (1 / MARKER_TEMPERATURE), rng)
        genes.append(np.concatenate([filler(10), _draw_rows(synonyms[protein], rng), filler(10)]))
    room = GENOME_LENGTH // 3 - sum(map(len, genes))
    genes += [filler(size) for size in rng.integers(100, 500, room // 330)]

    pieces = []
    for gene in rng.permutation(len(genes)):
        spacer = rng.choice(4, rng.integers(20, 150), p=np.array([1 - gc, gc, gc, 1 - gc]) / 2)
        ribosome_site, start, stop = [A, G, G, A, G, G, A, A, T, A, A, T], [A, T, G], [T, A, A]
        piece = np.concatenate([spacer, ribosome_site, start, CODON_BASES[genes[gene]].ravel(), stop]).astype(
            np.uint8
        )
        pieces.append(reverse_complement(piece) if rng.random() < 0.5 else piece)
    return np.concatenate(pieces)
