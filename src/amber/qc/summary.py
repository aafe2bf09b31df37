"""All that QC needs of a sample's reads, from one pass in constant memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from amber.core.arrays import Bytes, Ints
from amber.core.compiled import kernel
from amber.core.parallel import stream
from amber.core.storage import Stage
from amber.qc.sketch import Sampled, Sketch, SketchBuilder
from amber.reads import layout
from amber.reads.sequences import Reads, read_batches
from amber.sequence.contigs import BASE_CODE, UNKNOWN
from amber.sequence.kmers import count_kmers, merge_strands

# Bases this far from an end stand for the undamaged interior.
END_POSITIONS = 15


@dataclass(frozen=True, eq=False)
class ReadSummary(Stage):
    reads: int
    trimers: Ints  # counts of `canonical_kmers`
    tetramers: Ints
    ends: Ints  # end, position, base
    fragments: Ints  # by length
    sketch: Sketch

    @classmethod
    def from_files(cls, paths: Sequence[Path], contigs: Path | None = None, threads: int = 1) -> Self:
        builder = SketchBuilder()

        def count(decode: Callable[[], Reads]) -> tuple[list[Ints], Sampled]:
            text, offsets, fragments = decode()
            whole = np.zeros(1, np.int64), np.array([len(text)])
            lengths = np.bincount(
                fragments.clip(0, layout.LONGEST_FRAGMENT), minlength=layout.LONGEST_FRAGMENT + 1
            )
            kmers = [merge_strands(count_kmers(text, *whole, k)[0], k) for k in (3, 4)]
            return [*kmers, _count_ends(text, offsets), lengths], builder.sample(text, offsets)

        shapes = 32, 136, (2, END_POSITIONS, 4), layout.LONGEST_FRAGMENT + 1
        trimers, tetramers, ends, fragments = totals = [np.zeros(shape, np.int64) for shape in shapes]
        batches = (batch for path in paths for batch in read_batches(path, contigs, threads))
        for counts, sampled in stream(count, batches, threads):
            for total, part in zip(totals, counts, strict=True):
                total += part
            builder.add(sampled)
        return cls("", int(fragments.sum()), trimers, tetramers, ends, fragments, builder.finish())


@kernel
def _count_ends(text: Bytes, offsets: Ints) -> Ints:
    counts = np.zeros((2, END_POSITIONS, UNKNOWN + 1), np.int64)
    for read in range(len(offsets) - 1):
        first, last = offsets[read], offsets[read + 1] - 2
        for position in range(END_POSITIONS if last - first + 1 >= 2 * END_POSITIONS else 0):
            counts[layout.FIVE_PRIME, position, BASE_CODE[text[first + position]]] += 1
            counts[layout.THREE_PRIME, position, BASE_CODE[text[last - position]]] += 1
    return counts[:, :, :UNKNOWN]
