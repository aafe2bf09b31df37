"""Reads reduced to segments: stretches that match the contig, and single bases that do not."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import typed, types

from amber.core.arrays import Bools, Bytes, Floats, Ints, Numbers
from amber.core.compiled import inlined, kernel
from amber.deconvolve.bases import (
    ERROR,
    RESCALED_QUALITY,
    USUAL_QUALITY,
    base_chance,
    decay_chance,
    is_deamination,
)
from amber.deconvolve.model import REACH, ReadModel
from amber.formats import bam
from amber.formats.bam import cigar_of, int32, name_hash, operation, qualities_start, read_base, uint16
from amber.reads import layout
from amber.reads.alignments import Alignments
from amber.reads.molecules import LEFT, LONGEST_OWN_CLIP, RIGHT, Read, locate
from amber.sequence.contigs import BASE_CODE, UNKNOWN

MATCHES = UNKNOWN
NO_MOLECULE = -1
FAR = 1 << 14
LONGEST_SEGMENT = 255
SEGMENT = np.dtype(
    [
        ("molecule", "i8"),
        ("site", "i8"),  # in the contigs' buffer
        ("left", "i2"),  # distances from its first base to the molecule's ends
        ("right", "i2"),
        ("library", "u2"),
        ("length", "u1"),
        ("base", "u1"),  # or MATCHES
        ("quality", "u1"),
        ("flipped", "?"),
    ],
    align=True,
)


class Source(NamedTuple):
    """One library, and the contigs that it is aligned to."""

    text: Bytes
    starts: Ints
    lengths: Ints
    contig_of_reference: Ints
    library: int
    is_cut_off: Bools
    min_mapq: int
    min_baseq: int


class Batch(NamedTuple):
    data: Bytes
    records: Ints
    molecules: Ints


class RecordEvidence(NamedTuple):
    molecule: Ints
    contig: Ints  # -1 if the record does not count
    prior: Floats  # log odds that the molecule is ancient, by its contig and length
    bases: Floats  # their log likelihood ratio, if the contig is true


@kernel
def _no_mates() -> dict[int, int]:
    """A kernel, since making it in Python would compile code in every process."""
    return typed.Dict.empty(types.int64, types.int64)


def numbered_batches(alignments: Alignments, first: int, threads: int) -> Iterator[Batch]:
    """Gives each primary record its molecule's number. Mates share one, wherever in the file they lie."""
    waiting = _no_mates()
    for data, records in alignments.batches(threads):
        molecules, first = _number(data, records, waiting, first)
        yield Batch(data, records, molecules)


@kernel
def _number(data: Bytes, records: Ints, waiting: dict[int, int], count: int) -> tuple[Ints, int]:
    molecules = np.full(len(records), NO_MOLECULE)
    for row, record in enumerate(records):
        flag = uint16(data, record + bam.FLAG)
        if flag & (bam.SECONDARY | bam.SUPPLEMENTARY):
            continue
        if flag & bam.PAIRED:
            key = name_hash(data, record)
            if key in waiting:
                molecules[row] = waiting.pop(key)
                continue
            waiting[key] = count
        molecules[row] = count
        count += 1
    return molecules, count


@inlined
def _distances(data: Bytes, record: int, read: Read) -> tuple[int, int]:
    """From the read's first base to the molecule's two ends."""
    cigar, operations = cigar_of(data, record)
    first_kind, first_size = operation(data, cigar, 0)
    last_kind, last_size = operation(data, cigar, operations - 1)
    left = first_size * (first_kind == bam.HARD_CLIP)
    right = last_size * (last_kind == bam.HARD_CLIP) + read.read_length - 1
    # The mate tells where a pair's other end is.
    if not read.true_ends >> LEFT & 1:
        left = max(0, read.length - 1 - right) if read.paired and read.length else FAR
    if not read.true_ends >> RIGHT & 1:
        right = max(right, read.length - 1 - left) if read.paired and read.length else FAR + read.read_length
    return left, right


@kernel
def to_segments(batch: Batch, source: Source, model: ReadModel) -> tuple[Numbers, RecordEvidence]:
    data, records, molecules = batch
    text, starts, lengths, contig_of_reference, library, is_cut_off, min_mapq, min_baseq = source
    segments, count = np.empty(4 * len(records) + 16, SEGMENT), 0
    contigs, prior, evidence = np.full(len(records), -1), np.zeros(len(records)), np.zeros(len(records))
    single_stranded = model.single_stranded[library]
    for row, record in enumerate(records):
        number = int32(data, record + bam.REFERENCE)
        contig = contig_of_reference[number] if number >= 0 else -1
        if contig < 0:
            continue
        read = locate(data, record, lengths[contig], is_cut_off, min_mapq)
        if read.span == 0:
            continue
        group, origin = model.group[contig], starts[contig]
        contigs[row] = contig
        prior[row] = (
            model.prior_odds[contig, library]
            + model.length_odds[group, library, layout.LENGTH_CLASS[read.length]]
        )
        if not read.has_bases:
            continue
        while count + read.read_length > len(segments):
            segments = np.concatenate((segments, segments))
        damage, (cigar, operations) = model.damage[group, library], cigar_of(data, record)
        sequence, qualities = bam.sequence_start(data, record), qualities_start(data, record)
        to_left, to_right = _distances(data, record, read)
        site, base, ratio = read.left, 0, 1.0
        for index in range(operations):
            kind, size = operation(data, cigar, index)
            # A short clip speaks of the read's age, but not of the contig.
            clip = kind == bam.SOFT_CLIP and size <= LONGEST_OWN_CLIP
            start = site - size * (clip and base == 0)
            stop = min(size, read.limit - start) if clip or bam.ALIGNED >> kind & 1 else 0
            offset = max(0, -start)
            while offset < stop:
                # Either the longest run of sound matches from here, or one other base.
                first, last = offset, min(stop, offset + LONGEST_SEGMENT)
                expected = found = stated = 0
                decay = 0.0
                while offset < last:
                    position = base + offset
                    expected = int(BASE_CODE[text[np.uint64(origin + start + offset)]])
                    found, stated = (
                        read_base(data, sequence, position),
                        int(data[np.uint64(qualities + position)]),
                    )
                    found = expected if found == bam.SAME_AS_REFERENCE else found
                    left, right = min(to_left + position, REACH - 1), min(to_right - position, REACH - 1)
                    decay = decay_chance(damage, single_stranded, read.flipped, expected, left, right)
                    if (found != expected) | (expected == UNKNOWN) | (stated < min_baseq):
                        break
                    ratio *= 1 - decay
                    offset += 1
                left, right = min(to_left + base + first, FAR), min(to_right - base - first, FAR)
                quality, counts = USUAL_QUALITY, not clip
                if offset == first:
                    offset += 1
                    if (expected | found) >= UNKNOWN:
                        continue
                    counts &= stated >= min_baseq
                    if found == expected:
                        ratio *= 1 - decay
                    else:
                        rescued = is_deamination(expected, found) and min(left, right) < layout.POSITIONS
                        quality = max(stated, RESCALED_QUALITY * rescued * model.is_rescaled[library])
                        error = ERROR[quality]
                        evidence[row] += np.log(
                            base_chance(expected, found, error, decay)
                            / base_chance(expected, found, error, 0.0)
                        )
                else:
                    found = MATCHES
                if counts:
                    segment = segments[count]
                    segment.molecule, segment.library = molecules[row], library
                    segment.site, segment.length = origin + start + first, offset - first
                    segment.left, segment.right, segment.flipped = left, right, read.flipped
                    segment.base, segment.quality = found, quality
                    count += 1
            site += size * (bam.ON_REFERENCE >> kind & 1)
            base += size * (bam.ON_READ >> kind & 1)
        evidence[row] += np.log(max(ratio, 1e-300))
    return segments[:count], RecordEvidence(molecules, contigs, prior, evidence)
