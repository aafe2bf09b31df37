"""k-mer statistics. k-mers that hold anything but A, C, G or T are skipped."""

import numpy as np

from amber.arrays import Bytes, Floats, Ints, batches, ratio
from amber.compiled import kernel
from amber.contigs import BASE_CODE, UNKNOWN, Contigs
from amber.parallel import gather

_BASES = np.arange(256)[:, None] >> np.array([6, 4, 2, 0]) & 3
_REVERSE_COMPLEMENT = (3 - _BASES) @ np.array([1, 4, 16, 64])
_CANONICAL = np.flatnonzero(np.arange(256) <= _REVERSE_COMPLEMENT)
TETRAMERS = ["".join("ACGT"[base] for base in _BASES[word]) for word in _CANONICAL]
CHAOS_COLUMNS = [
    f"cgr_{statistic}_{grid}"
    for grid in ("32", "16_to_32", "32_to_64")
    for statistic in ("entropy", "occupancy", "lacunarity")
]


@kernel
def _count_kmers(text: Bytes, starts: Ints, lengths: Ints, k: int) -> Ints:
    counts = np.zeros((len(starts), 1 << 2 * k), np.int32)
    mask = counts.shape[1] - 1
    for row in range(len(starts)):
        word = known = 0
        for letter in text[starts[row] : starts[row] + lengths[row]]:
            code = BASE_CODE[letter]
            known = 0 if code == UNKNOWN else known + 1
            word = (word << 2 | code & 3) & mask
            counts[row, np.uint64(word)] += known >= k
    return counts


def tetramer_frequencies(text: Bytes, starts: Ints, lengths: Ints) -> Floats:
    """For stretches of a contig buffer, with reverse complements merged."""
    counts = _count_kmers(text, starts, lengths, 4)
    partner = _REVERSE_COMPLEMENT[_CANONICAL]
    merged = (counts[:, _CANONICAL] + counts[:, partner] * (partner != _CANONICAL)).astype(np.float32)
    return merged / merged.sum(axis=1, keepdims=True).clip(1)


def _grid_statistics(counts: Ints) -> Floats:
    """Entropy in bits, occupancy, and the cells' coefficient of variation."""
    cells = counts.astype(np.float32)
    total, size = counts.sum(axis=1), counts.shape[1]
    entropy = np.log2(total.clip(1)) - ratio(np.vecdot(cells, np.log2(cells.clip(1))), total)
    lacunarity = np.sqrt((ratio(size * np.vecdot(cells, cells), total**2) - 1).clip(0))
    return np.column_stack([entropy, np.count_nonzero(counts, axis=1) / size, lacunarity])


def chaos_game(contigs: Contigs, threads: int = 1) -> Floats:
    """The values that CHAOS_COLUMNS names. A 2^k × 2^k chaos-game grid is the table of k-mer counts."""

    def values(batch: slice) -> Floats:
        coarse, middle, fine = (
            _grid_statistics(_count_kmers(contigs.text, contigs.starts[batch], contigs.lengths[batch], k))
            for k in (4, 5, 6)
        )
        return np.hstack([middle, middle - coarse, fine - middle])

    parts = gather(values, batches(np.ones(len(contigs), np.int64), 128), threads)
    return np.concatenate([np.empty((0, len(CHAOS_COLUMNS))), *parts])
