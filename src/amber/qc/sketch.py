"""A sample of the reads, each as a sample of its 21-mers. Hashes choose both, so order does not matter."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bytes, Ints, offsets_of
from amber.core.compiled import inlined, kernel
from amber.core.storage import Part
from amber.sequence.contigs import BASE_CODE, UNKNOWN
from amber.sequence.kmers import count_kmers, merge_strands

K = 21
ONE_IN = 16
MOST_HASHES = 1 << 19
MOST_PROBES = 1 << 15
LONGEST_READ = 250  # bases that count, so that long reads do not use up the sketch
KEY_BASES = 40
TAIL_BITS = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Sketch(Part):
    """Other samples are compared with all its hashes. Its first reads, the probes, are compared with them."""

    hashes: Ints  # of 32 bits, read by read
    sizes: Ints  # how many each probe has, at least one
    trimers: Ints  # of each probe
    # 8 more bits of each hash, or 1,000 samples' hashes would match new ones by chance. Not in format 1.
    tails: Ints | None = None

    def keys(self, is_long: bool, count: int | None = None) -> Ints:
        """The first hashes, with or without their tails."""
        if not is_long:
            return self.hashes[:count]
        assert self.tails is not None
        return self.hashes[:count].astype(np.int64) << TAIL_BITS | self.tails[:count]


class Sampled(NamedTuple):
    keys: Ints
    sizes: Ints
    trimers: Ints
    hashes: Ints


@inlined
def _mixed(word: int) -> int:
    """A hash from 0 to 2^63."""
    value = np.uint64(word) * _ODD
    value = (value ^ value >> np.uint64(29)) * _ODD
    return np.int64((value ^ value >> np.uint64(32)) >> np.uint64(1))  # type: ignore[return-value]


@kernel
def _sample(text: Bytes, offsets: Ints, highest_key: int) -> tuple[Ints, Ints]:
    """The number, key and count of hashes of each read that has any; and the hashes."""
    reads, hashes = np.empty((3, len(offsets)), np.int64), np.empty(len(text), np.int64)
    count = size = 0
    for read in range(len(offsets) - 1):
        letters = text[offsets[read] : min(offsets[read + 1], offsets[read] + LONGEST_READ)]
        key = offsets[read + 1] - offsets[read]
        for letter in letters[:KEY_BASES]:
            key = key * 5 + BASE_CODE[letter]
        key = _mixed(key)
        if key > highest_key:
            continue
        before = size
        forward = backward = known = 0
        for letter in letters:
            code = BASE_CODE[letter] + 0
            known = 0 if code == UNKNOWN else known + 1
            forward = (forward << 2 | code & 3) & (1 << 2 * K) - 1
            backward = backward >> 2 | (3 - code & 3) << 2 * K - 2
            value = _mixed(min(forward, backward) + 1)
            hashes[np.uint64(size)] = value >> 31 - TAIL_BITS
            size += (known >= K) & (value % ONE_IN == 0)
        reads[0, count], reads[1, count], reads[2, count] = read, key, size - before
        count += size > before
    return reads[:, :count].copy(), hashes[:size].copy()


class SketchBuilder:
    """Keeps the reads of lowest key that fit, and duplicates of a read once."""

    def __init__(self) -> None:
        self.highest_key = 2**63 - 1
        self.parts = [self.sample(np.empty(0, np.uint8), np.zeros(1, np.int64))]

    def sample(self, text: Bytes, offsets: Ints) -> Sampled:
        """For `add`. Any thread may call it."""
        (reads, keys, sizes), hashes = _sample(text, offsets, self.highest_key)
        trimers = count_kmers(text, offsets[reads], np.diff(offsets)[reads].clip(max=LONGEST_READ), 3)
        return Sampled(keys, sizes, merge_strands(trimers.astype(np.uint8), 3), hashes)

    def add(self, sampled: Sampled) -> None:
        if len(sampled.keys):
            self.parts.append(sampled)
        if sum(len(part.hashes) for part in self.parts) > 1.5 * MOST_HASHES:
            self.finish()

    def finish(self) -> Sketch:
        keys, sizes, trimers, hashes = map(np.concatenate, zip(*self.parts, strict=True))
        starts = offsets_of(sizes)[:-1]
        # Reads may share a key and differ further on, so their hashes break the tie.
        order = np.lexsort([np.add.reduceat(hashes >> TAIL_BITS, starts), keys])
        order = order[np.diff(keys[order], prepend=-1) > 0]
        kept = order[np.cumsum(sizes[order]) <= MOST_HASHES]
        if len(kept) < len(order):
            self.highest_key = int(keys[order[len(kept)]]) - 1
        sizes, trimers = sizes[kept], trimers[kept]
        hashes = hashes[np.arange(sizes.sum()) + np.repeat(starts[kept] - offsets_of(sizes)[:-1], sizes)]
        self.parts = [Sampled(keys[kept], sizes, trimers, hashes)]
        heads, tails = (hashes >> TAIL_BITS).astype(np.uint32), hashes.astype(np.uint8)
        return Sketch(heads, sizes[:MOST_PROBES].astype(np.uint8), trimers[:MOST_PROBES].copy(), tails)
