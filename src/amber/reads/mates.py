"""Pairs whose reads lie on two contigs, and so join them."""

import numpy as np

from amber.core.arrays import Bytes, Ints
from amber.core.compiled import kernel
from amber.formats import bam
from amber.formats.bam import int32, uint16

REACH = 1000  # from a read to the end of the contig that it faces
MIN_MAPQ = 10  # a read in a repeat could lie on any copy


@kernel
def split_pairs(data: Bytes, records: Ints, contig_of_reference: Ints, lengths: Ints) -> Ints:
    """For each read of a pair that spans two contigs' ends: the two contigs, the lower first."""
    pairs, count = np.empty((len(records), 2), np.int64), 0
    for record in records:
        flag = uint16(data, record + bam.FLAG)
        if flag & (bam.PAIRED | bam.MATE_UNMAPPED | bam.NOT_COUNTED) != bam.PAIRED:
            continue
        ours, theirs = int32(data, record + bam.REFERENCE), int32(data, record + bam.MATE_REFERENCE)
        if ours == theirs or min(ours, theirs) < 0 or theirs >= len(contig_of_reference):
            continue
        ours, theirs = contig_of_reference[ours], contig_of_reference[theirs]
        if min(ours, theirs) < 0 or data[record + bam.MAPQ] < MIN_MAPQ:
            continue
        here, there = int32(data, record + bam.POSITION), int32(data, record + bam.MATE_POSITION)
        here = here if flag & bam.REVERSE else lengths[ours] - here
        there = there if flag & bam.MATE_REVERSE else lengths[theirs] - there
        if max(here, there) <= REACH:
            pairs[count, 0], pairs[count, 1] = min(ours, theirs), max(ours, theirs)
            count += 1
    return pairs[:count]


def counted(rows: Ints) -> Ints:
    """Rows of two contigs and a count, with those of each pair added up."""
    pairs, pair = np.unique(rows[:, :2], axis=0, return_inverse=True)
    return np.column_stack([pairs, np.bincount(pair.ravel(), rows[:, 2], len(pairs)).astype(np.int64)])
