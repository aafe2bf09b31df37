"""The compiled pass that turns BAM records into counts."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import SCRAMBLE, Bools, Bytes, Ints
from amber.core.compiled import kernel
from amber.formats import bam
from amber.formats.bam import cigar_of, int32, operation, read_base, uint16
from amber.reads import layout
from amber.reads.molecules import LEFT, LONGEST_OWN_CLIP, locate
from amber.sequence.contigs import BASE_CODE, UNKNOWN, A, G, T

TRANSITION = A ^ G


class ContigTables(NamedTuple):
    text: Bytes
    starts: Ints
    lengths: Ints
    contig_of_reference: Ints
    first_window: Ints
    first_probe: Ints
    first_word: Ints


class Counts(NamedTuple):
    substitution_counts: Ints
    classes: Ints
    totals: Ints
    windows: Ints
    probes: Ints
    places: Bytes  # window, WINDOW_BITS / 8
    covered: Ints  # a bit per base, in words of 64


@kernel
def tally(
    data: Bytes,
    records: Ints,
    reference: ContigTables,
    counts: Counts,
    is_cut_off: Bools,
    min_mapq: int,
    stripe: int,
    stripes: int,
) -> None:
    """Count the records of every `stripes`-th contig. Two threads must never count the same stripe."""
    text, starts, lengths, contig_of_reference, first_window, first_probe, first_word = reference
    substitution_counts, classes, totals, windows, probes, places, covered = counts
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
        cigar, operations = cigar_of(data, record)

        site = left
        for index in range(operations):
            kind, size = operation(data, cigar, index)
            if bam.ALIGNED >> kind & 1 and site < limit:
                stop = min(site + size, limit)
                totals[contig, layout.BASES] += stop - site
                for word in range(site >> 6, stop + 63 >> 6):
                    low, high = max(site - 64 * word, 0), min(stop - 64 * word, 64)
                    covered[first_word[contig] + word] |= -1 << low & ~(-2 << high - 1)
                for probe in range(
                    (site + layout.PROBE - 1) // layout.PROBE, (stop + layout.PROBE - 1) // layout.PROBE
                ):
                    probes[first_probe[contig] + probe] += 1
            site += size * (bam.ON_REFERENCE >> kind & 1)

        sequence, qualities = bam.sequence_start(data, record), bam.qualities_start(data, record)
        origin = starts[contig]
        complement = 3 if flipped else 0
        ends = hits = inner_sites = differences = 0
        group = layout.LENGTH_CLASS[length]
        for side in range(2 if has_bases else 0):
            if not true_ends >> side & 1:
                continue
            end, step = side ^ flipped, 1 - 2 * side
            site, base = (left, 0) if side == LEFT else (left + span - 1, read_length - 1)
            position, seen, hit, faint = 0, False, False, False
            for index in range(operations):
                kind, size = operation(data, cigar, index if side == LEFT else operations - 1 - index)
                is_clip = kind == bam.SOFT_CLIP
                if is_clip:
                    if size > LONGEST_OWN_CLIP:
                        break
                    if base == side * (read_length - 1):
                        site -= step * size
                    kind = bam.MATCH
                for offset in range(min(size, layout.POSITIONS - position) if bam.ALIGNED >> kind & 1 else 0):
                    here = site + step * offset
                    if not 0 <= here < contig_length:
                        continue
                    expected = int(BASE_CODE[text[np.uint64(origin + here)]])
                    found = read_base(data, sequence, base + step * offset)
                    found = expected if found == bam.SAME_AS_REFERENCE else found
                    if (expected | found) >= UNKNOWN:
                        continue
                    row, column = np.uint64(position + offset), np.uint64(expected ^ complement)
                    substitution_counts[np.uint64(contig), np.uint64(end), row, column] += 1
                    near = position + offset < layout.TERMINAL_POSITIONS
                    seen |= near
                    sure = data[np.uint64(qualities + base + step * offset)] >= layout.SURE_QUALITY
                    inner = sure & (not near) & (not is_clip)
                    inner_sites += inner
                    if found != expected:
                        change = layout.MISMATCH[expected ^ complement, found ^ complement]
                        substitution_counts[contig, end, position + offset, change] += 1
                        if near and (
                            change == layout.C_T or (change == layout.G_A and end == layout.THREE_PRIME)
                        ):
                            hit, faint = True, not sure
                        differences += inner and found ^ expected != TRANSITION
                        if change == layout.OTHER and found ^ complement in (A, T):
                            read_as = layout.TO_A if found ^ complement == A else layout.TO_T
                            substitution_counts[contig, end, position + offset, read_as] += 1
                site += step * size * (bam.ON_REFERENCE >> kind & 1)
                base += step * size * (bam.ON_READ >> kind & 1)
                position += size * ((bam.ON_READ | 1 << bam.HARD_CLIP) >> kind & 1)
                if position >= layout.POSITIONS:
                    break
            ends += seen
            hits += hit
            totals[contig, layout.FAINT_DAMAGED_ENDS] += faint
            if end == layout.FIVE_PRIME:
                classes[contig, group, layout.FIVE_ENDS] += seen
                classes[contig, group, layout.FIVE_DAMAGED_ENDS] += hit

        halves = 1 if paired else 2
        classes[contig, group, layout.HALF_FRAGMENTS] += halves
        classes[contig, group, layout.ENDS] += ends
        classes[contig, group, layout.DAMAGED_ENDS] += hits
        classes[contig, group, layout.BOTH_ENDS] += ends == 2
        classes[contig, group, layout.BOTH_DAMAGED] += hits == 2
        totals[contig, layout.LENGTH_SUM] += halves * length
        totals[contig, layout.LENGTH_SQUARES] += halves * length * length
        totals[contig, layout.RECORDS] += 1
        totals[contig, layout.INNER_SITES] += inner_sites
        totals[contig, layout.DIFFERENCES] += differences
        totals[contig, layout.MARKED_SITES] += inner_sites * (hits > 0)
        totals[contig, layout.MARKED_DIFFERENCES] += differences * (hits > 0)
        place = ((left << 12 | length) << 3 | true_ends << 1 | flipped) * SCRAMBLE
        bit = ((place ^ place >> 32) * SCRAMBLE >> 40) % layout.WINDOW_BITS
        places[first_window[contig] + left // layout.WINDOW, bit >> 3] |= 1 << (bit & 7)
        window = first_window[contig] + min(left + span // 2, contig_length - 1) // layout.WINDOW
        windows[window, layout.WINDOW_HALF_FRAGMENTS] += halves * (length > 0)
        windows[window, layout.WINDOW_LOG_LENGTH] += halves * int(layout.LOG_LENGTH[length])
        windows[window, layout.WINDOW_ENDS] += ends
        windows[window, layout.WINDOW_DAMAGED_ENDS] += hits


@kernel
def count_single_read_lengths(data: Bytes, records: Ints, histogram: Ints) -> None:
    for record in records:
        if not uint16(data, record + bam.FLAG) & (bam.NOT_COUNTED | bam.PAIRED):
            histogram[min(int32(data, record + bam.READ_LENGTH), layout.LONGEST_FRAGMENT)] += 1
