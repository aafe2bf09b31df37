"""The compiled pass that turns BAM records into counts."""

from typing import NamedTuple

from amber.arrays import Bools, Bytes, Ints
from amber.compiled import kernel
from amber.contigs import BASE_CODE, UNKNOWN
from amber.reads import layout as at
from amber.reads import records as bam
from amber.reads.molecules import LEFT, LONGEST_OWN_CLIP, locate
from amber.reads.records import cigar_start, int32, operation, read_base, uint16


class Reference(NamedTuple):
    text: Bytes
    starts: Ints
    lengths: Ints
    contig_of_reference: Ints
    first_window: Ints
    first_probe: Ints


class Counts(NamedTuple):
    pairings: Ints
    classes: Ints
    totals: Ints
    windows: Ints
    probes: Ints


@kernel
def tally(
    data: Bytes,
    records: Ints,
    reference: Reference,
    counts: Counts,
    is_cut_off: Bools,
    min_mapq: int,
    stripe: int,
    stripes: int,
) -> None:
    """Count the records of every `stripes`-th contig, so that threads never share a counter."""
    text, starts, lengths, contig_of_reference, first_window, first_probe = reference
    pairings, classes, totals, windows, probes = counts
    last_number = contig = -1
    for record in records:
        number = int32(data, record + bam.REFERENCE)
        if number != last_number:
            last_number = number
            contig = contig_of_reference[number] if number >= 0 and number % stripes == stripe else -1
        if contig < 0:
            continue
        contig_length = lengths[contig]
        read = locate(data, record, contig_length, is_cut_off, min_mapq)
        left, span, limit, read_length, length, paired, flipped, has_bases, true_ends = read
        if span == 0:
            continue
        cigar, operations = cigar_start(data, record), uint16(data, record + bam.CIGAR_SIZE)

        site = left
        for index in range(operations):
            kind, size = operation(data, cigar, index)
            if bam.ALIGNED >> kind & 1 and site < limit:
                stop = min(site + size, limit)
                totals[contig, at.BASES] += stop - site
                for probe in range((site + at.PROBE - 1) // at.PROBE, (stop + at.PROBE - 1) // at.PROBE):
                    probes[first_probe[contig] + probe] += 1
            site += size * (bam.ON_REFERENCE >> kind & 1)

        sequence, origin = cigar + 4 * operations, starts[contig]
        complement = 3 if flipped else 0
        ends = hits = 0
        for side in range(2 if has_bases else 0):
            if not true_ends >> side & 1:
                continue
            end, step = side ^ flipped, 1 - 2 * side
            site, base = (left, 0) if side == LEFT else (left + span - 1, read_length - 1)
            position, seen, hit = 0, False, False
            for index in range(operations):
                kind, size = operation(data, cigar, index if side == LEFT else operations - 1 - index)
                if kind == bam.SOFT_CLIP:
                    if size > LONGEST_OWN_CLIP:
                        break
                    if base == side * (read_length - 1):
                        site -= step * size
                    kind = bam.MATCH
                for offset in range(min(size, at.POSITIONS - position) if bam.ALIGNED >> kind & 1 else 0):
                    here = site + step * offset
                    if not 0 <= here < contig_length:
                        continue
                    expected = int(BASE_CODE[text[origin + here]])
                    found = read_base(data, sequence, base + step * offset)
                    found = expected if found == bam.SAME_AS_REFERENCE else found
                    if (expected | found) >= UNKNOWN:
                        continue
                    pairings[contig, end, position + offset, expected ^ complement] += 1
                    near = position + offset < at.HIT_POSITIONS
                    seen |= near
                    if found != expected:
                        change = at.MISMATCH[expected ^ complement, found ^ complement]
                        pairings[contig, end, position + offset, change] += 1
                        hit |= near and (change == at.C_T or (change == at.G_A and end == at.THREE_PRIME))
                site += step * size * (bam.ON_REFERENCE >> kind & 1)
                base += step * size * (bam.ON_READ >> kind & 1)
                position += size * ((bam.ON_READ | 1 << bam.HARD_CLIP) >> kind & 1)
                if position >= at.POSITIONS:
                    break
            ends += seen
            hits += hit

        halves, group = 1 if paired else 2, at.LENGTH_CLASS[length]
        classes[contig, group, at.HALVES] += halves
        classes[contig, group, at.ENDS] += ends
        classes[contig, group, at.HITS] += hits
        classes[contig, group, at.BOTH_ENDS] += ends == 2
        classes[contig, group, at.BOTH_HIT] += hits == 2
        totals[contig, at.LENGTH_SUM] += halves * length
        totals[contig, at.LENGTH_SQUARES] += halves * length * length
        window = first_window[contig] + min(left + span // 2, contig_length - 1) // at.WINDOW
        windows[window, at.WINDOW_HALVES] += halves * (length > 0)
        windows[window, at.WINDOW_LOG_LENGTH] += halves * int(at.LOG_LENGTH[length])
        windows[window, at.WINDOW_ENDS] += ends
        windows[window, at.WINDOW_HITS] += hits


@kernel
def count_single_read_lengths(data: Bytes, records: Ints, histogram: Ints) -> None:
    for record in records:
        if not uint16(data, record + bam.FLAG) & (bam.NOT_COUNTED | bam.PAIRED):
            histogram[min(int32(data, record + bam.READ_LENGTH), at.LONGEST_FRAGMENT)] += 1
