"""A seed-and-extend filter that finds which reading frames resemble which profiles."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pyhmmer.plan7 import Background
from scipy.sparse import csr_array

from amber.core.arrays import Bytes, Floats, Ints, offsets_of
from amber.core.compiled import inlined, kernel
from amber.core.parallel import gather
from amber.markers.profiles import AMINO, MarkerProfiles, Profile
from amber.sequence.codons import ANY_RESIDUE

WORD = 5
WORDS = 20**WORD
# Each profile gets its best words, until a protein that only just passes would hold about this many.
SEEDS_PER_PROTEIN = 3.0
WORD_SCORES = np.arange(16, 7.9, -0.5)  # bits
# A seed is extended only if this many residues on one side of it, or on both, score at least this.
SIDE, LEAST_SIDE, LEAST_SIDES = 12, 5.0, 1.0
STEPS_PER_BIT = 8  # of the scores that test those sides
DROP = 9.0  # an extension stops this far below its best
MIN_SEGMENT = 13.0
GAP_OPEN, GAP_EXTEND = 7.0, 0.8
MAX_SEGMENTS = 512
WALL = -1000.0

# Columns of a segment, and of a chain of them.
FRAME, PROFILE, FIRST_RESIDUE, LAST_RESIDUE, FIRST_STATE, LAST_STATE = range(6)


class SeedIndex(NamedTuple):
    scores: Floats  # bits by state and residue: all profiles end to end, with a wall around each
    profile_of_state: Ints
    coarse: Ints  # the same in 8 bits and without walls, which fits in cache; SIDE rows pad each end
    first_seed: Ints  # per word
    seed_states: Ints


@kernel
def _words_above(scores: Floats, background: Floats, threshold: float) -> tuple[Ints, float]:
    """Each (word, state) that scores at least `threshold`, and how many of them a true protein holds."""
    found, expected = [(0, 0)][:0], 0.0
    tops = np.array([row.max() for row in scores])
    for state in range(len(scores) - WORD + 1):
        prefixes = [(0, 0.0, 1.0)]
        for offset in range(WORD):
            needed = threshold - tops[state + offset + 1 : state + WORD].sum()
            longer = prefixes[:0]
            for word, score, chance in prefixes:
                for residue in range(20):
                    total = score + scores[state + offset, residue]
                    if total >= needed:
                        longer.append((word * 20 + residue, total, chance * background[residue]))
            prefixes = longer
        for word, score, chance in prefixes:
            found.append((word, state))
            expected += chance * 2.0**score
    table = np.empty((len(found), 2), np.int64)
    for row in range(len(found)):
        table[row, 0], table[row, 1] = found[row]
    return table, expected


_INDICES: WeakKeyDictionary[MarkerProfiles, SeedIndex] = WeakKeyDictionary()


def index_of(library: MarkerProfiles, threads: int = 1) -> SeedIndex:
    """It takes a second to build, so it is kept as long as the profiles are."""
    if library not in _INDICES:
        _INDICES[library] = _index_profiles(library.profiles, threads)
    return _INDICES[library]


def _index_profiles(profiles: Sequence[Profile], threads: int) -> SeedIndex:
    background = np.asarray(Background(AMINO).residue_frequencies, np.float64)
    tables = [np.log2(profile.emissions.clip(1e-9) / background) for profile in profiles]
    first_states = 1 + offsets_of(np.array([len(table) + 1 for table in tables]))

    def seeds_of(number: int) -> Ints:
        scores = tables[number]
        usual_score = (background * 2**scores * scores).sum()
        for threshold in WORD_SCORES:
            words, expected = _words_above(scores, background, threshold)
            if expected * min(1, profiles[number].raw_cutoff / usual_score) >= SEEDS_PER_PROTEIN:
                break
        return (words + np.array([0, first_states[number]])).astype(np.int32)

    words, states = np.concatenate(gather(seeds_of, range(len(profiles)), threads)).T
    by_word = csr_array((np.ones(len(words), bool), (words, states)), shape=(WORDS, first_states[-1]))
    scores = np.full((first_states[-1], 32), WALL, np.float32)
    for first, table in zip(first_states, tables, strict=False):
        scores[first : first + len(table)] = np.pad(table, ((0, 0), (0, 12)), constant_values=-1)
    coarse = np.pad(np.where(scores == WALL, -1, scores), ((SIDE, SIDE), (0, 0)), constant_values=-1)
    return SeedIndex(
        scores,
        np.r_[0, np.repeat(np.arange(len(tables)), np.diff(first_states))].astype(np.int32),
        (coarse * STEPS_PER_BIT).round().clip(-127, 127).astype(np.int8),
        by_word.indptr.astype(np.int32),
        by_word.indices.astype(np.int32),
    )


@kernel
def _seeds_in(residues: Bytes, start: int, stop: int, index: SeedIndex) -> tuple[Ints, Ints]:
    """The place and the state of each seed of a frame that has a promising side.

    Each step is a loop of its own, so that the processor can wait for many of its scattered reads at once.
    """
    padded = np.full(stop - start + 2 * SIDE, ANY_RESIDUE, np.uint8)
    # Assigning a slice would take Numba seconds longer to compile.
    for at in range(start, stop):
        padded[np.uint64(SIDE + at - start)] = residues[np.uint64(at)]
    firsts, counts = np.zeros((2, stop - start), np.int32)
    word = known = 0
    for at in range(SIDE, SIDE + stop - start):
        residue = int(padded[np.uint64(at)])
        known = known + 1 if residue < 20 else 0
        word = (word * 20 + residue - WORDS * (known > WORD) * int(padded[np.uint64(at - WORD)])) * (
            known > 0
        )
        if known >= WORD:
            place, first = at - SIDE - WORD + 1, index.first_seed[np.uint64(word)]
            firsts[place], counts[place] = first, index.first_seed[np.uint64(word + 1)] - first
    places, states = np.empty((2, counts.sum()), np.int32)
    count = 0
    for place in range(len(firsts)):
        for seed in range(firsts[place], firsts[place] + counts[place]):
            places[np.uint64(count)], states[np.uint64(count)] = place, seed
            count += 1
    for seed in range(count):
        states[seed] = index.seed_states[np.uint64(states[seed])]
    kept = 0
    for seed in range(count):
        place, state, before, after = places[seed], states[seed], 0, 0
        for offset in range(SIDE):
            beyond = SIDE + WORD + offset
            before += index.coarse[np.uint64(state + offset), padded[np.uint64(place + offset)]]
            after += index.coarse[np.uint64(state + beyond), padded[np.uint64(place + beyond)]]
        places[np.uint64(kept)], states[np.uint64(kept)] = start + place, state
        kept += (max(before, after) >= LEAST_SIDE * STEPS_PER_BIT) | (
            before + after >= LEAST_SIDES * STEPS_PER_BIT
        )
    return places[:kept], states[:kept]


@inlined
def _extend(scores: Floats, residues: Bytes, state: int, at: int, step: int, room: int) -> tuple[float, int]:
    """The best score along a diagonal, and the number of residues that give it."""
    running = best = np.float32(0)
    reach = 0
    for taken in range(room):
        running += scores[np.uint64(state + step * taken), residues[np.uint64(at + step * taken)]]
        if running > best:
            best, reach = running, taken + 1
        elif running < best - DROP:
            break
    return float(best), reach


@kernel
def _chain(segments: Ints, scores: Floats, bests: Floats) -> tuple[Ints, Floats]:
    """For each segment, the best chain of segments of its profile that ends in it."""
    chains, totals = segments.copy(), scores.copy()
    for later in range(len(segments)):
        for earlier in range(later):
            if segments[earlier, PROFILE] != segments[later, PROFILE]:
                continue
            residue_gap = segments[later, FIRST_RESIDUE] - segments[earlier, LAST_RESIDUE] - 1
            state_gap = segments[later, FIRST_STATE] - segments[earlier, LAST_STATE] - 1
            size = segments[later, LAST_RESIDUE] - segments[later, FIRST_RESIDUE] + 1
            overlap = max(0, -min(residue_gap, state_gap))
            cost = (
                GAP_OPEN + GAP_EXTEND * abs(residue_gap - state_gap) + max(0, min(residue_gap, state_gap)) / 4
            )
            total = totals[earlier] + scores[later] * (1 - overlap / size) - cost
            if total > totals[later] and overlap < size:
                totals[later] = total
                chains[later, FIRST_RESIDUE] = chains[earlier, FIRST_RESIDUE]
                chains[later, FIRST_STATE] = chains[earlier, FIRST_STATE]
        bests[segments[later, PROFILE]] = max(bests[segments[later, PROFILE]], totals[later])
    return chains, totals


@kernel
def best_chains(residues: Bytes, offsets: Ints, index: SeedIndex, gates: Floats) -> tuple[Ints, Floats]:
    """For each frame and profile, the best chain of gapless segments, if it reaches the profile's gate."""
    scores, profile_of_state = index.scores, index.profile_of_state
    found, found_scores = np.empty((1024, 6), np.int64), np.empty(1024)
    segments, segment_scores = np.empty((MAX_SEGMENTS, 6), np.int64), np.empty(MAX_SEGMENTS)
    bests, covered = np.zeros(len(gates)), np.zeros(1 << 16, np.int64)
    count = 0
    for frame in range(len(offsets) - 1):
        start, stop = offsets[frame], offsets[frame + 1]
        (places, states), held = _seeds_in(residues, start, stop, index), 0
        for first, state in zip(places, states):  # noqa: B905
            diagonal = (state - first) & 0xFFFF
            if covered[diagonal] > first or held == MAX_SEGMENTS:
                continue
            right, ahead = _extend(scores, residues, state, first, 1, stop - first)
            left, behind = _extend(scores, residues, state - 1, first - 1, -1, first - start)
            if left + right >= MIN_SEGMENT:
                covered[diagonal], segment = first + ahead, segments[held]
                segment[FRAME], segment[PROFILE] = frame, profile_of_state[state]
                segment[FIRST_RESIDUE], segment[LAST_RESIDUE] = first - behind, first + ahead - 1
                segment[FIRST_STATE], segment[LAST_STATE] = state - behind, state + ahead - 1
                segment_scores[held] = left + right
                held += 1
        if held == 0:
            continue
        chains, totals = _chain(segments[:held], segment_scores[:held], bests)
        for chain in range(held):
            profile = chains[chain, PROFILE]
            if totals[chain] == bests[profile]:
                bests[profile] = 0
                if totals[chain] >= gates[profile]:
                    if count == len(found):
                        found = np.concatenate((found, found))
                        found_scores = np.concatenate((found_scores, found_scores))
                    for column in range(6):
                        found[count, column] = chains[chain, column]
                    found_scores[count] = totals[chain]
                    count += 1
    return found[:count], found_scores[:count]
