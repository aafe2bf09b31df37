"""A contig's k-mer statistics."""

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints, ratio, slices
from amber.core.parallel import gather
from amber.sequence.contigs import Contigs
from amber.sequence.kmers import canonical_kmers, count_kmers, merge_strands

TETRAMERS = canonical_kmers(4)
CHAOS_COLUMNS = [
    f"cgr_{statistic}_{grid}"
    for grid in ("32", "16_to_32", "32_to_64")
    for statistic in ("entropy", "occupancy", "lacunarity")
]


def tetramer_frequencies(text: Bytes, starts: Ints, lengths: Ints) -> Floats:
    """For stretches of a contig buffer, with reverse complements merged."""
    merged = merge_strands(count_kmers(text, starts, lengths, 4), 4).astype(np.float32)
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
            _grid_statistics(count_kmers(contigs.text, contigs.starts[batch], contigs.lengths[batch], k))
            for k in (4, 5, 6)
        )
        return np.hstack([middle, middle - coarse, fine - middle])

    parts = gather(values, slices(len(contigs), 128), threads)
    return np.concatenate([np.empty((0, len(CHAOS_COLUMNS))), *parts])
