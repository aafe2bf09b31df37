"""Reads as they were sequenced, from FASTQ, FASTA or alignments, in batches that kernels can read."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dnaio
import numpy as np

from amber.core.arrays import Bytes, Ints
from amber.core.compiled import kernel
from amber.core.files import unpacked
from amber.errors import AmberError
from amber.formats import bam
from amber.reads.alignments import Alignments
from amber.reads.molecules import insert_size
from amber.sequence.contigs import EITHER_CASE, NEWLINE, UNKNOWN, Contigs

FASTA_MARK, FASTQ_MARK, PLUS, SPACE, GAP = b">@+ N"
LETTER_OF_CODE = np.frombuffer(b"ACGTN=", np.uint8)
IS_DNA = np.isin(np.arange(256), list(EITHER_CASE))
ALIGNMENT_STARTS = b"BAM\1", b"CRAM", b"@HD\t", b"@SQ\t", b"@RG\t", b"@PG\t", b"@CO\t"


class Reads(NamedTuple):
    text: Bytes  # each read's letters, followed by an N
    offsets: Ints
    fragments: Ints  # each one's molecule's length; 0 if unknown


@kernel
def _parse_text(data: Bytes) -> tuple[Bytes, Ints, bool]:
    """Whole FASTA records, or FASTQ records of four lines. The last value says that they are sound."""
    text, offsets = np.empty(len(data) + 1, np.uint8), np.zeros(len(data) // 2 + 2, np.int64)
    is_fastq, sound = data[0] == FASTQ_MARK, True
    at = size = count = line = 0
    while at < len(data):
        stop = at
        while stop < len(data) and data[np.uint64(stop)] != NEWLINE:
            stop += 1
        following = stop + 1
        while stop > at and data[stop - 1] <= SPACE:
            stop -= 1
        if line % 4 == 0 if is_fastq else data[at] == FASTA_MARK:
            if stop == at:
                at = following
                continue
            sound &= data[at] == data[0]
            text[size] = GAP
            size += count > 0
            offsets[count] = size
            count += 1
        elif not is_fastq or line % 4 == 1:
            for letter in data[at:stop]:
                text[np.uint64(size)] = letter
                sound &= IS_DNA[letter]
                size += 1
        else:
            sound &= data[at] == PLUS if line % 4 == 2 else stop - at == size - offsets[count - 1]
        at, line = following, line + 1
    text[size], offsets[count] = GAP, size + 1
    return text[: size + 1], offsets[: count + 1], sound and not (is_fastq and line % 4)


def _from_text(path: Path, chunk: bytes) -> Reads:
    text, offsets, sound = _parse_text(np.frombuffer(chunk.lstrip() or b">", np.uint8))
    if not sound:
        raise AmberError(f"{path}: truncated, or not FASTQ or FASTA of DNA")
    return Reads(text, offsets, np.diff(offsets) - 1)


@kernel
def _from_records(data: Bytes, records: Ints) -> Reads:
    text, offsets = np.empty(len(data), np.uint8), np.zeros(len(records) + 1, np.int64)
    fragments = np.zeros(len(records), np.int64)
    size = count = 0
    for record in records:
        flag, length = bam.uint16(data, record + bam.FLAG), bam.int32(data, record + bam.READ_LENGTH)
        if flag & (bam.SECONDARY | bam.SUPPLEMENTARY):
            continue
        sequence = bam.sequence_start(data, record)
        for index in range(length):
            code = bam.read_base(data, sequence, length - 1 - index if flag & bam.REVERSE else index)
            text[size + index] = LETTER_OF_CODE[3 - code if flag & bam.REVERSE and code < UNKNOWN else code]
        text[size + length] = GAP
        size += length + 1
        fragments[count] = insert_size(data, record, flag) if flag & bam.PAIRED else length
        count += 1
        offsets[count] = size
    return Reads(text[:size], offsets[: count + 1], fragments[:count])


def _from_alignments(path: Path, data: Bytes, records: Ints) -> Reads:
    reads = _from_records(data, records)
    if (reads.text == ord("=")).any():
        raise AmberError(f"{path}: it stores matching bases as =; give the reads as FASTQ")
    return reads


def read_batches(path: Path, contigs: Path | None, threads: int) -> Iterator[Callable[[], Reads]]:
    """Functions that each decode a batch, in any thread. Only CRAM needs the contigs."""
    try:
        with unpacked(path) as handle:
            start = handle.read(4)
        if start in ALIGNMENT_STARTS:
            reference = Contigs.from_fasta(contigs) if contigs and start == b"CRAM" else None
            for data, records in Alignments.open(path, reference).batches(threads):
                yield partial(_from_alignments, path, data, records)
            return
        with unpacked(path) as handle:
            for chunk in dnaio.read_chunks(handle):  # type: ignore[arg-type]
                yield partial(_from_text, path, bytes(chunk))
    except OverflowError as error:
        raise AmberError(f"{path}: it has a record of over 4 MB; give reads, not contigs") from error
    except (dnaio.UnknownFileFormat, AssertionError) as error:
        raise AmberError(f"{path}: not reads in FASTQ, FASTA, BAM, CRAM or SAM") from error
    except dnaio.FileFormatError as error:
        raise AmberError(f"{path}: truncated or corrupt ({error})") from error
