"""Tables of counts that stay compressed in memory. Most of their cells are 0 or small."""

import math
from dataclasses import dataclass
from typing import Any, Self

import deflate
import numpy as np

from amber.core.arrays import Bytes, Ints, groups, narrowed, offsets_of, slices
from amber.core.storage import Part

CELLS_PER_BLOCK = 1 << 16
FASTEST = 1  # of the levels of compression


def _rows_per_block(shape: tuple[int, ...] | list[int]) -> int:
    return max(1, CELLS_PER_BLOCK // math.prod(shape[1:]))


@dataclass(frozen=True, eq=False)
class PackedRows(Part):
    """Indexed by rows, it gives an array, and inflates only the blocks that hold them. `[:]` gives all."""

    shape: list[int]
    dtype: str
    blocks: Bytes
    offsets: Ints
    total: Ints  # the sum of all rows

    @classmethod
    def of(cls, table: Ints) -> Self:
        kind = narrowed(table.max(initial=0, keepdims=True)).dtype
        blocks = [
            deflate.deflate_compress(table[rows].astype(kind).tobytes(), FASTEST)
            for rows in slices(len(table), _rows_per_block(table.shape))
        ]
        offsets = offsets_of(np.fromiter(map(len, blocks), np.int64))
        data, total = np.frombuffer(b"".join(blocks), np.uint8), table.sum(axis=0, dtype=np.int64)
        return cls(list(table.shape), kind.str, data, offsets, np.asarray(total))

    @classmethod
    def sum_of(cls, tables: list["PackedRows"]) -> Self:
        # Four times the width cannot overflow, and narrow sums are much quicker than those of 64 bits.
        widest = np.result_type(*(table.dtype for table in tables))
        total = np.zeros(tables[0].shape, f"{widest.kind}{min(8, 4 * widest.itemsize)}")
        for table in tables:
            total += table[:]
        return cls.of(total)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Ints:
        return np.asarray(self[:], dtype)

    def __getitem__(self, rows: slice | Ints) -> Ints:
        step = _rows_per_block(self.shape)
        if isinstance(rows, slice):
            start, stop, stride = rows.indices(len(self))
            stop = max(start, stop)
            blocks = [self._block(number) for number in range(start // step, -(-stop // step))]
            found = np.concatenate([np.empty((0, *self.shape[1:]), self.dtype), *blocks])
            return found[start % step : stop - start + start % step : stride]
        found = np.empty((len(rows), *self.shape[1:]), self.dtype)
        for number, wanted in enumerate(groups(rows // step)):
            if len(wanted):
                found[wanted] = self._block(number)[rows[wanted] % step]
        return found

    def _block(self, number: int) -> Ints:
        most = _rows_per_block(self.shape) * math.prod(self.shape[1:]) * np.dtype(self.dtype).itemsize
        data = deflate.deflate_decompress(
            self.blocks[self.offsets[number] : self.offsets[number + 1]].data, most
        )
        return np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])
