"""Both populations' sequences, region by region."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from amber.core.arrays import Bytes, Floats, Ints
from amber.core.parallel import stream
from amber.core.progress import progress
from amber.deconvolve.alleles import infer_alleles, population_depths
from amber.deconvolve.model import ReadModel
from amber.deconvolve.segments import Source, numbered_batches, to_segments
from amber.deconvolve.spool import Spool
from amber.reads.alignments import Alignments
from amber.reads.evidence import ReadEvidence
from amber.reads.molecules import open_ended
from amber.sequence.contigs import BASE_CODE, LETTERS, UNKNOWN, Contigs
from amber.settings import Settings

POPULATIONS = "ancient", "modern"
UNCALLED = ord("N")
# An expected depth is a sum of probabilities, which falls just short of a whole number of sure reads.
DEPTH_TOLERANCE = 0.25


class Region(NamedTuple):
    span: range  # in the contigs' buffer
    calls: Bytes  # population, position
    positions: pl.DataFrame | None
    molecules: Ints
    corrections: Floats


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


def call_regions(
    spool: Spool, contigs: Contigs, model: ReadModel, settings: Settings, with_positions: bool, threads: int
) -> Iterator[Region]:
    """Also corrects the spool's molecules for the alleles that they carry."""
    least_depths = np.array([[settings.min_ancient_depth], [settings.min_modern_depth]]) - DEPTH_TOLERANCE
    names = pl.Series("contig", contigs.names)

    def call(numbered: tuple[int, tuple[int, int]]) -> Region:
        span, segments = range(*numbered[1]), spool.take_segments(numbered[0])
        segments = segments[model.has_verdict[contigs.contig_at(segments["site"])]]
        molecules, molecule = np.unique(segments["molecule"], return_inverse=True)
        before = spool.molecules()["odds"][molecules].clip(-200, 200)
        sites, after = infer_alleles(segments, molecule, before, span, contigs, model, settings.em_iterations)
        depths, here = population_depths(segments, after[molecule], span), sites.site - span.start

        codes = BASE_CODE[contigs.text[span.start : span.stop]]
        calls = np.tile(np.append(LETTERS, np.uint8(UNCALLED))[codes], (2, 1))
        reference, other = calls[0, here], LETTERS[sites.other]
        sureness = np.maximum(sites.probability, 1 - sites.probability).T
        likeliest = np.where(sites.probability.T > 0.5, other, reference)
        calls[:, here] = np.where(sureness >= settings.min_base_probability, likeliest, UNCALLED)
        calls[(depths < least_depths) | (codes == UNKNOWN)] = UNCALLED

        positions = None
        if with_positions:
            contig = contigs.contig_at(sites.site)
            columns = {"contig": names.gather(contig), "position": sites.site - contigs.starts[contig] + 1}
            columns |= {"contig_base": _letters(reference), "other_base": _letters(other)}
            for row, name in enumerate(POPULATIONS):
                columns |= {
                    f"{name}_base": _letters(calls[row, here]),
                    f"{name}_depth": depths[row, here].clip(0),
                }
                columns |= {f"{name}_p_other": sites.probability[:, row]}
            positions = pl.DataFrame(columns)
        return Region(span, calls, positions, molecules, (after - before).astype(np.float32))

    with progress("Calling consensus", len(contigs.text)) as advance:
        for region in stream(call, enumerate(pairwise(spool.bounds.tolist())), threads):
            spool.molecules()["alleles"][region.molecules] += region.corrections
            advance(len(region.span))
            yield region


def _letters(text: Bytes) -> pl.Series:
    return pl.Series(list(text.tobytes().decode()), dtype=pl.String)
