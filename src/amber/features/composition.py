"""A contig's k-mer statistics."""

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints, ratio, slices
from amber.core.compiled import kernel
from amber.core.parallel import gather
from amber.sequence.contigs import Contigs
from amber.sequence.kmers import canonical_kmers, count_kmers, merge_strands

TETRAMERS = canonical_kmers(4)
N_LOG_N = np.arange(512) * np.log2(np.arange(512).clip(1))
CHAOS_COLUMNS = [
    f"cgr_{statistic}_{grid}"
    for grid in ("32", "16_to_32", "32_to_64")
    for statistic in ("entropy", "occupancy", "lacunarity")
]


def tetramer_frequencies(text: Bytes, starts: Ints, lengths: Ints) -> Floats:
    """For stretches of a contig buffer, with reverse complements merged."""
    merged = merge_strands(count_kmers(text, starts, lengths, 4), 4).astype(np.float32)
    return merged / merged.sum(axis=1, keepdims=True).clip(1)


@kernel
def _cell_sums(counts: Ints) -> Floats:
    """By row: the sums of n, n log n and n squared, and the number of cells that are not 0."""
    sums = np.empty((4, len(counts)))
    for row in range(len(counts)):
        total = squares = occupied = 0
        logs = 0.0
        for count in counts[row]:
            total, squares, occupied = total + count, squares + int(count) * count, occupied + (count > 0)
            logs += N_LOG_N[np.uint64(count)] if count < len(N_LOG_N) else count * np.log2(float(count))
        sums[0, row], sums[1, row], sums[2, row], sums[3, row] = total, logs, squares, occupied
    return sums


def _grid_statistics(counts: Ints) -> Floats:
    """Entropy in bits, occupancy, and the cells' coefficient of variation."""
    (total, logs, squares, occupied), size = _cell_sums(counts), counts.shape[1]
    entropy = np.log2(total.clip(1)) - ratio(logs, total)
    lacunarity = np.sqrt((ratio(size * squares, total**2) - 1).clip(0))
    return np.column_stack([entropy, occupied / size, lacunarity])


def chaos_game(contigs: Contigs, threads: int = 1) -> Floats:
    """The values that CHAOS_COLUMNS names. A 2^k × 2^k chaos-game grid is the table of k-mer counts."""

    def values(batch: slice) -> Floats:
        coarse, middle, fine = (
            _grid_statistics(count_kmers(contigs.text, contigs.starts[batch], contigs.lengths[batch], k))
            for k in (4, 5, 6)
        )
        return np.hstack([middle, middle - coarse, fine - middle])

    parts = gather(values, slices(len(contigs), 128), threads)
    return np.concatenate([np.empty((0, len(CHAOS_COLUMNS))), *parts])
