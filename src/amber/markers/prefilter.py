"""A seed-and-extend filter that finds which reading frames resemble which profiles."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pyhmmer.plan7 import Background

from amber.core.arrays import Bytes, Floats, Ints, offsets_of
from amber.core.compiled import inlined, kernel
from amber.markers.profiles import AMINO, Profile

WORD = 5
WORDS = 20**WORD
# Each profile gets its best words, until a protein that only just passes would hold about this many.
SEEDS_PER_PROTEIN = 3.0
WORD_SCORES = np.arange(16, 7.9, -0.5)  # bits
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
    occupied: Bytes  # one bit per word, small enough to stay in cache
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


def index_profiles(profiles: Sequence[Profile]) -> SeedIndex:
    background = np.asarray(Background(AMINO).residue_frequencies, np.float64)
    wall = np.full((1, 32), WALL)
    blocks, seeds, owners = [wall], [], [0]
    for number, profile in enumerate(profiles):
        scores = np.log2(profile.emissions.clip(1e-9) / background)
        usual_score = (background * 2**scores * scores).sum()
        for threshold in WORD_SCORES:
            words, expected = _words_above(scores, background, threshold)
            if expected * min(1, profile.raw_cutoff / usual_score) >= SEEDS_PER_PROTEIN:
                break
        seeds.append(words + np.array([0, len(owners)]))
        blocks += [np.pad(scores, ((0, 0), (0, 12)), constant_values=-1), wall]
        owners += [number] * (len(scores) + 1)
    words, states = np.concatenate(seeds).T
    counts = np.bincount(words, minlength=WORDS)
    return SeedIndex(
        np.concatenate(blocks).astype(np.float32),
        np.array(owners, np.int32),
        np.packbits(counts > 0, bitorder="little"),
        offsets_of(counts).astype(np.uint32),
        states[np.argsort(words, kind="stable")].astype(np.int32),
    )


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
    scores, profile_of_state, occupied, first_seed, seed_states = index
    found, found_scores = np.empty((1024, 6), np.int64), np.empty(1024)
    segments, segment_scores = np.empty((MAX_SEGMENTS, 6), np.int64), np.empty(MAX_SEGMENTS)
    bests, covered = np.zeros(len(gates)), np.zeros(1 << 16, np.int64)
    count = 0
    for frame in range(len(offsets) - 1):
        start, stop = offsets[frame], offsets[frame + 1]
        word = known = held = 0
        for at in range(start, stop):
            residue = residues[np.uint64(at)]
            if residue >= 20:
                word = known = 0
                continue
            known += 1
            word = word * 20 + residue - (WORDS * residues[np.uint64(at - WORD)] if known > WORD else 0)
            if known < WORD or not occupied[np.uint64(word >> 3)] >> (word & 7) & 1:
                continue
            first = at - WORD + 1
            for seed in range(first_seed[word], first_seed[word + 1]):
                state = seed_states[seed]
                diagonal = (state - first) & 0xFFFF
                if covered[diagonal] > first or held == MAX_SEGMENTS:
                    continue
                right, ahead = _extend(scores, residues, state, first, 1, stop - first)
                left, behind = _extend(scores, residues, state - 1, first - 1, -1, first - start)
                if left + right >= MIN_SEGMENT:
                    covered[diagonal] = first + ahead
                    segments[held, FRAME], segments[held, PROFILE] = frame, profile_of_state[state]
                    segments[held, FIRST_RESIDUE], segments[held, LAST_RESIDUE] = (
                        first - behind,
                        first + ahead - 1,
                    )
                    segments[held, FIRST_STATE], segments[held, LAST_STATE] = (
                        state - behind,
                        state + ahead - 1,
                    )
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
