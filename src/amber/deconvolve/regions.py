"""The two passes: reads go to a spool, and then each region's alleles are inferred from it."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import expit

from amber.core.arrays import Floats, Ints, Numbers
from amber.core.parallel import stream
from amber.core.progress import progress
from amber.deconvolve.alleles import Sites, infer_alleles
from amber.deconvolve.model import ReadModel
from amber.deconvolve.segments import Source, numbered_batches, to_segments
from amber.deconvolve.spool import Spool
from amber.reads.alignments import Alignments
from amber.reads.evidence import ReadEvidence
from amber.reads.molecules import open_ended
from amber.sequence.contigs import Contigs
from amber.settings import Settings

Result = TypeVar("Result")


class Region(NamedTuple):
    span: range  # in the contigs' buffer
    sites: Sites
    segments: Numbers
    ancient: Floats  # the chance that each segment's molecule is


def spool_reads(
    spool: Spool,
    files: list[Alignments],
    libraries: list[ReadEvidence],
    model: ReadModel,
    settings: Settings,
    threads: int,
) -> list[int]:
    """Returns each library's first molecule, and the number of them all."""
    firsts = [0]
    for number, (file, library) in enumerate(zip(files, libraries, strict=True)):
        contigs = file.contigs
        cut_off = open_ended(library.cycles)
        where = contigs.text, contigs.starts, contigs.lengths, file.contig_of_reference
        source = Source(*where, number, cut_off, settings.min_mapq, settings.min_baseq)
        reduce = partial(to_segments, source=source, model=model)
        for segments, records in stream(reduce, numbered_batches(file, firsts[-1], threads), threads):
            spool.add_segments(segments)
            spool.add_records(records)
        firsts.append(len(spool.molecules()))
    return firsts


def _distinct(numbers: Ints) -> tuple[Ints, Ints]:
    """In order, and where each number is among them. A read's segments lie together, and are sorted once."""
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    distinct, place = np.unique(numbers[firsts], return_inverse=True)
    return distinct, np.repeat(place, np.diff(firsts, append=len(numbers)))


def infer_regions(
    spool: Spool,
    contigs: Contigs,
    model: ReadModel,
    settings: Settings,
    describe: Callable[[Region], Result],
    threads: int,
) -> Iterator[Result]:
    """What `describe` makes of each. Also corrects the spool's molecules for the alleles that they carry."""
    spans = [range(*bounds) for bounds in pairwise(spool.bounds.tolist())]

    def infer(number: int) -> tuple[Result, Ints, Floats]:
        span, segments = spans[number], spool.take_segments(number)
        first, last = contigs.contig_at(np.array([span.start, span.stop]))
        if not model.has_verdict[max(0, first) : last + 1].all():
            segments = segments.compress(model.has_verdict[contigs.contig_at(segments["site"])])
        molecules, molecule = _distinct(segments["molecule"])
        before = spool.molecules()["odds"][molecules].clip(-200, 200)
        sites, after = infer_alleles(segments, molecule, before, span, contigs, model, settings.em_iterations)
        return describe(Region(span, sites, segments, expit(after)[molecule])), molecules, after - before

    with progress("Calling alleles", len(spans)) as advance:
        for result, molecules, corrections in stream(infer, range(len(spans)), threads):
            spool.molecules()["alleles"][molecules] += corrections.astype(np.float32)
            advance(1)
            yield result
