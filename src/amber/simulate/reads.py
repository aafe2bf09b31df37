"""Merged reads of a double-stranded library, as SAM records."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from amber.arrays import Bytes, offsets_of
from amber.contigs import A, C, G, T

ERROR_RATE = 0.001
LENGTH_SPREAD = 0.3  # of the logarithm
SHORTEST = 30
TEXT = np.frombuffer(b"ACGTN", np.uint8)


class Population(NamedTuple):
    depth: float
    mean_length: float
    amplitude: float = 0
    decay: float = 0


def sam_records(
    contig: str, codes: Bytes, population: Population, label: str, rng: np.random.Generator
) -> Iterator[str]:
    """Reads of one population from a contig's true sequence. Their names start with `label`."""
    count = rng.poisson(population.depth * len(codes) / population.mean_length)
    lengths = (population.mean_length * rng.lognormal(-(LENGTH_SPREAD**2) / 2, LENGTH_SPREAD, count)).astype(
        int
    )
    starts = rng.integers(0, len(codes), count)
    fits = (lengths >= SHORTEST) & (starts + lengths <= len(codes))
    starts, lengths = starts[fits], lengths[fits]
    offsets = offsets_of(lengths)
    from_left = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    from_right = np.repeat(lengths, lengths) - 1 - from_left
    bases = codes[np.repeat(starts, lengths) + from_left]
    # On the reference's strand, C>T lies at the left end and G>A at the right, whichever strand was read.
    distance = np.where(bases == C, from_left, from_right)
    damaged = rng.random(len(bases)) < population.amplitude * np.exp(-population.decay * distance)
    bases = np.select([damaged & (bases == C), damaged & (bases == G)], [T, A], bases.astype(int))
    errors = rng.random(len(bases)) < ERROR_RATE
    bases[errors] = (bases[errors] + rng.integers(1, 4, errors.sum())) % 4
    text, flags = TEXT[bases].tobytes().decode(), 16 * rng.integers(0, 2, len(starts))
    rows = zip(flags.tolist(), starts.tolist(), lengths.tolist(), offsets.tolist(), strict=False)
    for number, (flag, start, length, at) in enumerate(rows):
        place = f"{flag}\t{contig}\t{start + 1}\t42\t{length}M\t*\t0\t0"
        yield f"{label}:{contig}:{number}\t{place}\t{text[at : at + length]}\t{'F' * length}\n"
