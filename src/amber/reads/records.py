"""Fields of BAM records (SAM specification, section 4.2), for kernels.

`find_records` checks that each record's parts lie inside it, so the other readers need no bounds checks.
"""

import numpy as np

from amber.arrays import Bytes, Ints
from amber.compiled import inlined, kernel
from amber.contigs import UNKNOWN

# Byte offsets from the start of a record.
REFERENCE, POSITION, NAME_SIZE, MAPQ, CIGAR_SIZE, FLAG = 4, 8, 12, 13, 16, 18
READ_LENGTH, MATE_REFERENCE, MATE_POSITION, TEMPLATE_LENGTH, NAME = 20, 24, 28, 32, 36

PAIRED, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, SECOND_READ = 1, 4, 8, 16, 32, 128
SECONDARY, QC_FAIL, DUPLICATE, SUPPLEMENTARY = 256, 512, 1024, 2048
NOT_COUNTED = UNMAPPED | SECONDARY | QC_FAIL | DUPLICATE | SUPPLEMENTARY

MATCH, INSERTION, DELETION, SKIP, SOFT_CLIP, HARD_CLIP, PADDING, EQUAL, DIFFERENT = range(9)
# Sets of CIGAR operations, one bit each.
ALIGNED = 1 << MATCH | 1 << EQUAL | 1 << DIFFERENT
ON_READ = ALIGNED | 1 << INSERTION | 1 << SOFT_CLIP
ON_REFERENCE = ALIGNED | 1 << DELETION | 1 << SKIP

SAME_AS_REFERENCE = UNKNOWN + 1
NIBBLE_CODE = np.full(16, UNKNOWN, np.uint8)
NIBBLE_CODE[[1, 2, 4, 8, 0]] = [0, 1, 2, 3, SAME_AS_REFERENCE]
MAX_RECORD = 1 << 28
CORRUPT = -1


@inlined
def uint16(data: Bytes, at: int) -> int:
    return int(data[np.uint64(at)]) | int(data[np.uint64(at + 1)]) << 8


@inlined
def int32(data: Bytes, at: int) -> int:
    return ((uint16(data, at) | uint16(data, at + 2) << 16) ^ 0x80000000) - 0x80000000


@inlined
def cigar_start(data: Bytes, record: int) -> int:
    return record + NAME + int(data[record + NAME_SIZE])


@inlined
def operation(data: Bytes, cigar: int, index: int) -> tuple[int, int]:
    """The kind and the size of a CIGAR operation."""
    word = int32(data, cigar + 4 * index) & 0xFFFFFFFF
    return word & 15, word >> 4


@inlined
def read_base(data: Bytes, sequence: int, index: int) -> int:
    return int(NIBBLE_CODE[data[np.uint64(sequence + (index >> 1))] >> (4 - 4 * (index & 1)) & 15])


@inlined
def name_hash(data: Bytes, record: int) -> int:
    """FNV-1a, which serves only to tell that two records are mates."""
    value = 0x4BF29CE484222325
    for at in range(record + NAME, cigar_start(data, record)):
        value = (value ^ int(data[at])) * 0x100000001B3
    return value


@inlined
def qualities_start(data: Bytes, record: int) -> int:
    packed = (int32(data, record + READ_LENGTH) + 1) // 2
    return cigar_start(data, record) + 4 * uint16(data, record + CIGAR_SIZE) + packed


@kernel
def find_records(data: Bytes, references: int) -> tuple[Ints, int]:
    """Where each whole record starts, and where the last one ends (CORRUPT if any is malformed)."""
    starts = np.empty(len(data) // NAME + 1, np.int64)
    count = at = 0
    while at + NAME <= len(data):
        size = 4 + int32(data, at)
        length = int32(data, at + READ_LENGTH)
        needed = cigar_start(data, at) - at + 4 * uint16(data, at + CIGAR_SIZE) + (length + 1) // 2 + length
        if length < 0 or size < needed or size > MAX_RECORD or int32(data, at + REFERENCE) >= references:
            return starts[:0], CORRUPT
        if at + size > len(data):
            break
        starts[count] = at
        count += 1
        at += size
    return starts[:count], at
