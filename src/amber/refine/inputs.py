"""The terms that refinement adds up."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logit

from amber.core.arrays import Ints, batches
from amber.core.parallel import beside, gather, stream
from amber.damage.pools import pooled
from amber.markers.domains import IN_GENES, TRAITS, sequence_traits
from amber.markers.quality import Markers
from amber.reads.libraries import Libraries, aligned
from amber.refine.coding import Coding
from amber.refine.composition import WORDS, Composition, word_frequencies
from amber.refine.mixture import MixtureInputs
from amber.refine.neighbours import Neighbours
from amber.refine.reads import ReadTerm
from amber.refine.sizes import Sizes
from amber.refine.terms import Term, Weight
from amber.sequence.binning import Binning
from amber.sequence.contigs import Contigs
from amber.sequence.orthologues import gene_keys, orthologues
from amber.sequence.overlaps import end_overlaps
from amber.sequence.tokens import tokenise
from amber.settings import Settings

USUAL_NO_BIN_SHARE = 0.05
MAX_LEARNING_GENOMES = 60
# The embedding is made of composition and reads, so neither can referee its weight.
EMBEDDING_WEIGHT, VOTES_PER_EDGE = Weight(0.3, is_learned=False, guides_splits=False), 10
LINK_WEIGHT, ORTHOLOGUE_WEIGHT = Weight(2.0), Weight(-1.0)
MAX_MATE_VOTES = 4
BATCH_BASES = 2_000_000


def mixture_inputs(
    contigs: Contigs,
    libraries: Libraries,
    markers: Markers,
    clusters: Binning,
    assembly_links: Ints | None,
    settings: Settings,
    threads: int,
) -> MixtureInputs:
    libraries = pooled(libraries, settings, threads)
    lengths = contigs.lengths.astype(np.float32)
    with beside(
        threads,
        partial(ReadTerm.of, contigs, libraries, settings),
        partial(_links, contigs, libraries, assembly_links) if settings.links else dict,
    ) as found:
        words, traits, rivals = _from_genes(contigs, markers, settings, threads)
    reads, links = found
    terms: dict[str, Term] = {
        "reads": reads,
        "composition": Composition.of(words, lengths, settings.drift),
        "coding density": Coding(traits[:, IN_GENES].astype(np.float32) / lengths, traits, lengths),
        "sizes": Sizes(lengths, markers),
    }
    votes = VOTES_PER_EDGE * clusters.closeness
    neighbours = {"embedding": Neighbours.of(clusters.neighbours, votes, len(contigs), EMBEDDING_WEIGHT)}
    neighbours |= links | {"orthologues": rivals}
    terms |= {name: term for name, term in neighbours.items() if term.adjacency.nnz}
    prior = np.full(len(contigs), logit(USUAL_NO_BIN_SHARE), np.float32)
    return MixtureInputs(terms, {name: term.weight for name, term in terms.items()}, lengths, prior)


def _links(contigs: Contigs, libraries: Libraries, assembly_links: Ints | None) -> dict[str, Neighbours]:
    overlaps, branches = end_overlaps(contigs)
    mates = np.concatenate([np.empty((0, 3), np.int64), *(library.mates for library in aligned(libraries))])
    found = {"overlaps": overlaps, "branches": branches, "assembly graph": assembly_links}
    links = {
        name: Neighbours.of(pairs, np.ones(len(pairs)), len(contigs), LINK_WEIGHT, is_physical=True)
        for name, pairs in found.items()
        if pairs is not None
    }
    # One pair of mates may be a chimera, and very many say no more than a few.
    paired = Neighbours.of(mates[:, :2], mates[:, 2] / MAX_MATE_VOTES, len(contigs), LINK_WEIGHT, True)
    return links | {"mates": replace(paired, adjacency=paired.adjacency.minimum(1))}


def _from_genes(
    contigs: Contigs, markers: Markers, settings: Settings, threads: int
) -> tuple[Ints, Ints, Neighbours]:
    """Word frequencies, traits and orthologues, by batch: all tokens would fill as much as the contigs."""
    words, traits = np.empty((len(contigs), WORDS), np.int16), np.empty((len(contigs), len(TRAITS)), np.int64)

    def describe(rows: slice) -> Ints:
        tokens = tokenise(some := contigs.take(np.arange(rows.start, rows.stop)))
        words[rows], traits[rows] = word_frequencies(some, tokens), sequence_traits(some, tokens)
        return gene_keys(tokens, rows.start) if settings.links else np.empty(0, np.int64)

    keys = stream(describe, batches(contigs.lengths, BATCH_BASES), threads)
    pairs, shared = orthologues(keys, len(contigs), threads)
    # Markers judge the finished bins, so they must not also push contigs out of them.
    unmarked = markers.shared(*pairs.T) == 0
    return (
        words,
        traits,
        Neighbours.of(pairs[unmarked], shared[unmarked] / 2, len(contigs), ORTHOLOGUE_WEIGHT),
    )


def with_learned_terms(inputs: MixtureInputs, genomes: list[Ints], threads: int) -> MixtureInputs:
    genomes = genomes[:: 1 + len(genomes) // MAX_LEARNING_GENOMES]
    terms = gather(lambda term: term.learn(genomes), inputs.terms.values(), threads)
    return replace(inputs, terms=dict(zip(inputs.terms, terms, strict=True)))
