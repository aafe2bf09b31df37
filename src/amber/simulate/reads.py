"""Merged reads with errors and damage, as SAM records."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bytes, offsets_of
from amber.sequence.contigs import TEXT, A, C, G, T

ERROR_RATE = 0.001
LENGTH_SPREAD = 0.3  # of the logarithm
SHORTEST = 30


class Population(NamedTuple):
    depth: float
    mean_length: float
    amplitude: float = 0
    decay: float = 0
    single_stranded: bool = False


def _sequenced(
    codes: Bytes, population: Population, rng: np.random.Generator
) -> Iterator[tuple[int, bool, str]]:
    """Each read's start, whether its molecule is of the other strand, and its bases on this one."""
    count = rng.poisson(population.depth * len(codes) / population.mean_length)
    spread = rng.lognormal(-(LENGTH_SPREAD**2) / 2, LENGTH_SPREAD, count)
    lengths, starts = (population.mean_length * spread).astype(int), rng.integers(0, len(codes) or 1, count)
    fits = (lengths >= SHORTEST) & (starts + lengths <= len(codes))
    starts, lengths = starts[fits], lengths[fits]
    offsets = offsets_of(lengths)
    bases = codes[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])]
    luck, errors = rng.random(len(bases)), rng.random(len(bases)) < ERROR_RATE
    miscalls, reverse = rng.integers(1, 4, errors.sum()), rng.integers(0, 2, len(starts)).astype(bool)
    exposed = np.flatnonzero((luck < population.amplitude) & ((bases == C) | (bases == G)))
    read = np.repeat(np.arange(len(starts)), lengths)[exposed]
    is_c, from_left, from_right = (
        bases[exposed] == C,
        exposed - offsets[read],
        offsets[read + 1] - 1 - exposed,
    )
    if population.single_stranded:
        # Only the molecule's own C is damaged, at both ends.
        distance = np.where(is_c != reverse[read], np.minimum(from_left, from_right), np.inf)
    else:
        # C>T lies at the left end and G>A at the right, whichever strand was read.
        distance = np.where(is_c, from_left, from_right)
    damaged = luck[exposed] < population.amplitude * np.exp(-population.decay * distance)
    bases[exposed[damaged]] = np.where(is_c[damaged], T, A)
    bases[errors] = (bases[errors] + miscalls) % 4
    text = TEXT[bases].tobytes().decode()
    return zip(
        starts.tolist(), reverse.tolist(), (text[a:b] for a, b in pairwise(offsets.tolist())), strict=True
    )


def sam_records(
    contig: str, codes: Bytes, population: Population, label: str, rng: np.random.Generator
) -> Iterator[str]:
    """Reads of one population from a contig's true sequence. Their names start with `label`."""
    for number, (start, reverse, bases) in enumerate(_sequenced(codes, population, rng)):
        place = f"{16 * reverse}\t{contig}\t{start + 1}\t42\t{len(bases)}M\t*\t0\t0"
        yield f"{label}:{contig}:{number}\t{place}\t{bases}\t{'F' * len(bases)}\n"
