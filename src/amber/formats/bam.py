"""Fields of BAM records (SAM specification, section 4.2), for kernels.

`find_records` checks that each record's parts lie inside it, so the other readers need no bounds checks.
"""

import numpy as np

from amber.core.arrays import Bytes, Ints
from amber.core.compiled import inlined, kernel
from amber.sequence.contigs import UNKNOWN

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
VALUE_SIZE = np.zeros(256, np.int64)  # of a tag, by its type
VALUE_SIZE[list(b"AcCsSiIf")] = 1, 1, 1, 2, 2, 4, 4, 4
ARRAY = ord("B")
LONG_CIGAR, READ_GROUP = np.frombuffer(b"CGB", np.uint8), np.frombuffer(b"RGZ", np.uint8)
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
def _hash(data: Bytes, start: int, stop: int) -> int:
    """FNV-1a."""
    value = 0x4BF29CE484222325
    for at in range(start, stop):
        value = (value ^ int(data[at])) * 0x100000001B3
    return value


@inlined
def name_hash(data: Bytes, record: int) -> int:
    """Serves only to tell that two records are mates."""
    return _hash(data, record + NAME, cigar_start(data, record))


@inlined
def sequence_start(data: Bytes, record: int) -> int:
    return cigar_start(data, record) + 4 * uint16(data, record + CIGAR_SIZE)


@inlined
def qualities_start(data: Bytes, record: int) -> int:
    return sequence_start(data, record) + (int32(data, record + READ_LENGTH) + 1) // 2


@inlined
def find_tag(data: Bytes, record: int, tag: Bytes) -> int:
    """Where a tag of this name and type starts, or the record ends."""
    at, end = (
        qualities_start(data, record) + int32(data, record + READ_LENGTH),
        record + 4 + int32(data, record),
    )
    while at + 4 <= end:
        kind = data[at + 2]
        if (
            data[at] == tag[0]
            and data[at + 1] == tag[1]
            and kind == tag[2]
            and at + 3 + VALUE_SIZE[kind] <= end
        ):
            return at
        at += 3
        if kind == ARRAY and at + 5 <= end:
            at += 5 + VALUE_SIZE[data[at]] * max(0, int32(data, at + 1))
        elif VALUE_SIZE[kind]:
            at += VALUE_SIZE[kind]
        else:
            while at < end and data[at]:
                at += 1
            at += 1
    return end


@kernel
def _long_cigar(data: Bytes, record: int) -> tuple[int, int]:
    tag, end = find_tag(data, record, LONG_CIGAR), record + 4 + int32(data, record)
    if tag + 8 <= end and 0 < int32(data, tag + 4) <= (end - tag - 8) // 4:
        return tag + 8, int32(data, tag + 4)
    return cigar_start(data, record), 2


@inlined
def cigar_of(data: Bytes, record: int) -> tuple[int, int]:
    """Where its operations start, and their number. Over 65,535 lie in a tag, behind a stand-in of two."""
    cigar, operations = cigar_start(data, record), uint16(data, record + CIGAR_SIZE)
    if operations == 2 and data[cigar] & 15 == SOFT_CLIP and data[cigar + 4] & 15 == SKIP:
        return _long_cigar(data, record)
    return cigar, operations


@kernel
def read_group_hashes(data: Bytes, records: Ints) -> Ints:
    """The `text_hash` of each record's read group, which is empty if it has none."""
    hashes = np.empty(len(records), np.int64)
    for row, record in enumerate(records):
        start, end = find_tag(data, record, READ_GROUP) + 3, record + 4 + int32(data, record)
        stop = start
        while stop < end and data[stop]:
            stop += 1
        hashes[row] = _hash(data, start, stop)
    return hashes


@kernel
def text_hash(text: Bytes) -> int:
    return _hash(text, 0, len(text))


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
