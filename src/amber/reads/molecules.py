"""What an alignment says of the molecule that was sequenced."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Bools, Bytes
from amber.core.compiled import inlined
from amber.formats import bam
from amber.formats.bam import cigar_of, int32, operation, uint16
from amber.reads import layout

# A short soft clip is a damaged end that a local aligner dropped. A long one is foreign sequence.
LONGEST_OWN_CLIP = 10
LEFT, RIGHT = 0, 1
# Trimmers shorten some of the reads that stopped at the run's last cycle by up to this much.
TRIMMED = 10


def open_ended(cycles: list[int]) -> Bools:
    """By read length: whether a single read may stop short of its molecule's end."""
    lengths = np.arange(layout.LONGEST_FRAGMENT + 1)[:, None]
    return ((lengths <= np.array(cycles)) & (lengths >= np.array(cycles) - TRIMMED)).any(axis=1)


class Read(NamedTuple):
    left: int
    span: int  # on the contig; 0 if the read does not count
    limit: int  # where it stops adding to the depth
    read_length: int
    length: int  # of the molecule; 0 if unknown
    paired: bool
    flipped: bool  # the molecule runs against the contig
    has_bases: bool
    true_ends: int  # a bit for each of LEFT and RIGHT that is the molecule's own end


@inlined
def _extent(data: Bytes, cigar: int, operations: int) -> tuple[int, int, int]:
    """Bases that the CIGAR takes from the reference, takes from the read, and has hard-clipped."""
    on_reference = on_read = clipped = 0
    for index in range(operations):
        kind, size = operation(data, cigar, index)
        on_reference += size * (bam.ON_REFERENCE >> kind & 1)
        on_read += size * (bam.ON_READ >> kind & 1)
        clipped += size * (kind == bam.HARD_CLIP)
    return on_reference, on_read, clipped


@inlined
def insert_size(data: Bytes, record: int, flag: int) -> int:
    """The length of the molecule if the mates face each other on one contig, else 0."""
    size = int32(data, record + bam.TEMPLATE_LENGTH)
    reverse = flag & bam.REVERSE != 0
    ahead = int32(data, record + bam.MATE_POSITION) - int32(data, record + bam.POSITION)
    facing = (
        flag & bam.MATE_UNMAPPED == 0
        and reverse != (flag & bam.MATE_REVERSE != 0)
        and int32(data, record + bam.MATE_REFERENCE) == int32(data, record + bam.REFERENCE)
        and (ahead if reverse else -ahead) <= LONGEST_OWN_CLIP
    )
    return abs(size) if facing and abs(size) <= layout.LONGEST_FRAGMENT else 0


@inlined
def locate(data: Bytes, record: int, contig_length: int, is_cut_off: Bools, min_mapq: int) -> Read:
    flag, left = uint16(data, record + bam.FLAG), int32(data, record + bam.POSITION)
    cigar, operations = cigar_of(data, record)
    span, read_length, hard_clipped = _extent(data, cigar, operations)
    if flag & bam.NOT_COUNTED or data[record + bam.MAPQ] < min_mapq or not 0 <= left < contig_length:
        span = 0
    paired, reverse = flag & bam.PAIRED != 0, flag & bam.REVERSE != 0
    length = insert_size(data, record, flag) if paired else read_length + hard_clipped
    length = min(length, layout.LONGEST_FRAGMENT)
    # The forward mate stops where the reverse one starts, so an overlap counts once.
    limit = contig_length
    if paired and length and not reverse:
        limit = min(limit, int32(data, record + bam.MATE_POSITION))
    # A read starts at a true end, and stops at one only if it ran through the whole molecule.
    true_ends = 1 << (RIGHT if reverse else LEFT) if paired or is_cut_off[length] else 3
    flipped = reverse != (paired and flag & bam.SECOND_READ != 0)
    has_bases = int32(data, record + bam.READ_LENGTH) == read_length
    return Read(left, span, limit, read_length, length, paired, flipped, has_bases, true_ends)
