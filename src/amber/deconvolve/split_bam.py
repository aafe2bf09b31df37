"""BAM files of the ancient, the modern and the other reads, each with its posterior in a tag."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy.special import expit

from amber import __version__
from amber.core.arrays import Bools, Bytes, Floats, Ints
from amber.core.compiled import kernel
from amber.core.parallel import stream
from amber.deconvolve.segments import Batch, numbered_batches
from amber.deconvolve.spool import Spool
from amber.formats import bgzf
from amber.formats.bam import find_tag, int32
from amber.reads.alignments import Alignments

ANCIENT_ABOVE, MODERN_BELOW = 0.8, 0.2
AGES = "ancient", "modern", "uncertain"
TAG = np.frombuffer(b"apf", np.uint8)
TAG_SIZE = 7


def ages_of(posterior: Floats) -> Ints:
    """Indices into AGES."""
    return 2 - 2 * (posterior > ANCIENT_ABOVE).view(np.int8) - (posterior < MODERN_BELOW)


def posteriors(spool: Spool, molecules: Ints | slice, has_verdict: Bools) -> tuple[Ints, Floats]:
    """Each molecule's contig, and its chance of being ancient: NaN if uncounted or undetermined."""
    table = spool.molecules()
    rows = table[molecules] if isinstance(molecules, slice) else table.take(molecules)
    known = (rows["contig"] >= 0) & has_verdict[rows["contig"]]
    return np.array(rows["contig"]), np.where(
        known, expit(rows["odds"] + rows["alleles"]), np.float32(np.nan)
    )


@kernel
def _tagged(data: Bytes, records: Ints, posterior: Floats) -> Bytes:
    out, values, size = np.empty(len(data) + TAG_SIZE * len(records), np.uint8), posterior.view(np.uint8), 0
    for row, record in enumerate(records):
        start, end = size, record + 4 + int32(data, record)
        old = find_tag(data, record, TAG)
        for first, last in ((record, old), (old + TAG_SIZE, end)):
            for at in range(last - first):
                out[np.uint64(size + at)] = data[np.uint64(first + at)]
            size += max(0, last - first)
        if not np.isnan(posterior[row]):
            for at in range(TAG_SIZE):
                out[size + at] = TAG[at] if at < 3 else values[4 * row + at - 3]
            size += TAG_SIZE
        for at in range(4):
            out[start + at] = (size - start - 4) >> 8 * at & 255
    return out[:size]


def write_by_age(
    alignments: Alignments,
    first_molecule: int,
    spool: Spool,
    has_verdict: Bools,
    paths: dict[str, Path],
    threads: int,
) -> None:
    """Each record goes, in the input's order, to the file of its age, if `paths` has one."""

    def pack(batch: Batch) -> list[bytes]:
        data, records, molecules = batch
        posterior = np.full(len(records), np.nan, np.float32)
        posterior[molecules >= 0] = posteriors(spool, molecules[molecules >= 0], has_verdict)[1]
        ages = ages_of(posterior)
        chosen = (ages == AGES.index(age) for age in paths)
        return [bgzf.compress(_tagged(data, records[rows], posterior[rows]).data) for rows in chosen]

    with ExitStack() as stack:
        files = [stack.enter_context(open(path, "wb")) for path in paths.values()]
        header = bgzf.compress(alignments.header.with_program("amber", __version__).as_bam())
        for file in files:
            file.write(header)
        for parts in stream(pack, numbered_batches(alignments, first_molecule, threads), threads):
            for file, part in zip(files, parts, strict=True):
                file.write(part)
        for file in files:
            file.write(bgzf.EOF_BLOCK)
