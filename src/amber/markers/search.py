"""The two ways of finding markers in contigs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from pyhmmer.easel import DigitalSequence, TextSequence, VectorU8

from amber.core.arrays import Ints, batches, groups
from amber.core.parallel import stream
from amber.core.progress import progress
from amber.markers import prefilter
from amber.markers.profiles import AMINO, MIN_COVERAGE, MarkerProfiles, Profile
from amber.markers.quality import LACKS_END, LACKS_START, WHOLE, Markers
from amber.sequence.codons import ANY_RESIDUE
from amber.sequence.contigs import Contigs
from amber.sequence.frames import open_frames
from amber.settings import Settings

BATCH_BASES = 2_000_000
EVERY_BATCH = slice(None)
# Genes this close are neighbours, and hits to one marker on neighbours are one split gene.
NEIGHBOUR_GAP = 300
MIN_LACK = 0.2  # of a profile, for a hit to be only a part
# Shares of the raw score that a hit needs. A chain below the first is dropped, one above the second
# is a hit, and HMMER decides between them.
HOPELESS, CERTAIN = 0.5, 1.15
# HMMER's own filters. Chains were chosen for a good stretch, so nearly all would pass the usual ones.
FILTERS = {"F1": 1e-3, "F2": 1e-4}
NEAR_CUTOFF = 0.95  # a protein that scores less is spared the costly search for its domains
FLANK = 40  # residues around the profile's expected span that HMMER sees

# The columns of a table of hits.
CONTIG, MARKER, FIRST_BASE, LAST_BASE, PART = range(5)
Search = Callable[[Contigs], Ints]


def find_markers(
    contigs: Contigs,
    settings: Settings,
    threads: int = 1,
    library: MarkerProfiles | None = None,
    chunk: slice = EVERY_BATCH,
) -> Markers:
    """Find the single-copy marker genes.

    Args:
        contigs: Those that may be binned.
        library: The profiles to look for; the packaged ones unless given.
        chunk: Which batches of contigs to search, if several machines share the work.

    Returns:
        Arrays of shape (hits,): the contig, the marker, and which part of it was found.
    """
    library = library or MarkerProfiles.load()
    search: Search = partial(_search_genes, library.profiles)
    if settings.marker_search == "fast":
        search = partial(_search_frames, library.profiles, prefilter.index_of(library, threads))

    chosen = list(batches(contigs.lengths, BATCH_BASES))[chunk]
    with progress("Finding markers", sum(contigs.lengths[batch].sum() for batch in chosen)) as advance:

        def search_batch(batch: slice) -> Ints:
            hits = search(contigs.take(np.arange(batch.start, batch.stop)))
            advance(contigs.lengths[batch].sum())
            hits[:, CONTIG] += batch.start
            return hits

        found = [
            np.empty((0, 5), np.int64),
            *stream(search_batch, chosen, threads),
        ]
    contig, marker, _, _, part = join_split_genes(np.concatenate(found)).T
    if not settings.join_broken_genes:
        part = np.full_like(part, WHOLE)
    names = [profile.accession for profile in library.profiles]
    return Markers(contigs.digest, len(contigs), names, library.sets, contig, marker, part)


def find_markers_on(
    some: Ints, contigs: Contigs, settings: Settings, threads: int, library: MarkerProfiles
) -> Markers:
    """As `find_markers`, where only some of the contigs can matter."""
    found = find_markers(contigs.take(some), settings, threads, library)
    return replace(found, digest=contigs.digest, contigs=len(contigs), hit_contig=some[found.hit_contig])


def join_split_genes(hits: Ints) -> Ints:
    hits = hits[np.lexsort(hits.T[::-1])]
    continues = np.zeros(len(hits), bool)
    later, earlier = hits[1:], hits[:-1]
    alike = (later[:, CONTIG] == earlier[:, CONTIG]) & (later[:, MARKER] == earlier[:, MARKER])
    continues[1:] = alike & (later[:, FIRST_BASE] - earlier[:, LAST_BASE] <= NEIGHBOUR_GAP)
    if len(hits):
        hits[~continues, PART] = np.bitwise_and.reduceat(hits[:, PART], np.flatnonzero(~continues))
    return hits[~continues]


def _part(short_before: Ints | int, short_after: Ints | int, states: Ints | int) -> Ints | int:
    return LACKS_START * (short_before > MIN_LACK * states) + LACKS_END * (short_after > MIN_LACK * states)


def _search_genes(profiles: list[Profile], contigs: Contigs) -> Ints:
    import pyrodigal

    # Metagenome mode picks a model, and with it genetic code 4 or 11, for each contig.
    finder = pyrodigal.GeneFinder(meta=True)
    genes = [
        (contig, gene)
        for contig in range(len(contigs))
        for gene in finder.find_genes(contigs.sequence(contig))
    ]
    proteins = [
        TextSequence(name=str(number), sequence=gene.translate(include_stop=False)).digitize(AMINO)
        for number, (_, gene) in enumerate(genes)
    ]
    hits = [
        (
            genes[number][0],
            marker,
            genes[number][1].begin,
            genes[number][1].end,
            _part(before, after, profile.hmm.M),
        )
        for marker, profile in enumerate(profiles)
        for number, before, after in profile.matches(proteins)
    ]
    return np.array(hits, np.int64).reshape(-1, 5)


def _search_frames(profiles: list[Profile], index: prefilter.SeedIndex, contigs: Contigs) -> Ints:
    frames = open_frames(contigs)
    states = np.array([profile.hmm.M for profile in profiles])
    needed = np.array([profile.raw_cutoff for profile in profiles])
    chains, scores = prefilter.best_chains(frames.residues, frames.offsets, index, HOPELESS * needed)
    frame, marker, first, last, first_state, last_state = chains.T
    is_hit = (scores >= CERTAIN * needed[marker]) & (
        last_state - first_state + 1 >= MIN_COVERAGE * states[marker]
    )

    frame_start, frame_stop = frames.offsets[frame], frames.offsets[frame + 1]
    states_before = first_state - np.searchsorted(index.profile_of_state[1:], marker) - 1
    states_after = states[marker] - states_before - (last_state - first_state + 1)
    start = np.maximum(first - states_before - FLANK, frame_start)
    stop = np.minimum(last + states_after + FLANK, frame_stop)
    residues = np.where(frames.residues == ANY_RESIDUE, AMINO.symbols.index("X"), frames.residues).astype(
        np.uint8
    )
    for profile, doubtful in zip(profiles, groups(np.where(is_hit, -1, marker)), strict=False):
        proteins = [
            DigitalSequence(AMINO, name=str(chain), sequence=VectorU8(residues[start[chain] : stop[chain]]))
            for chain in doubtful
        ]
        if proteins:
            matches = profile.matches(
                proteins, **FILTERS, F3=profile.p_value(NEAR_CUTOFF * profile.cutoff - 2)
            )
            is_hit[[chain for chain, _, _ in matches]] = True

    contig = frames.contig[frame]
    span = frames.start[frame] + 3 * (np.stack([start, stop]) - frame_start)
    span = np.where(frames.reverse[frame], contigs.lengths[contig] - span[::-1], span)
    part = _part(frame_start - first + states_before, last + 1 + states_after - frame_stop, states[marker])
    return np.column_stack([contig, marker, *span, part])[is_hit]
