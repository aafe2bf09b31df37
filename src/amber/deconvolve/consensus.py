"""Both populations' sequences, region by region."""

from typing import NamedTuple

import numpy as np
import polars as pl

from amber.core.arrays import Bytes
from amber.deconvolve.alleles import population_depths
from amber.deconvolve.regions import Region
from amber.sequence.contigs import BASE_CODE, LETTERS, TEXT, UNKNOWN, Contigs
from amber.settings import Settings

POPULATIONS = "ancient", "modern"
UNCALLED = ord("N")
# An expected depth is a sum of probabilities, which falls just short of a whole number of sure reads.
DEPTH_TOLERANCE = 0.25


class Calls(NamedTuple):
    span: range
    bases: Bytes  # population, position
    positions: pl.DataFrame | None  # rows of position_stats.tsv


def call_region(region: Region, contigs: Contigs, settings: Settings, with_positions: bool) -> Calls:
    span, sites, segments, ancient = region
    least_depths = np.array([[settings.min_ancient_depth], [settings.min_modern_depth]]) - DEPTH_TOLERANCE
    depths, here = population_depths(segments, ancient, span.start, len(span)), sites.site - span.start
    codes = BASE_CODE[contigs.text[span.start : span.stop]]
    calls = np.tile(TEXT[codes], (2, 1))
    reference, other = calls[0, here], LETTERS[sites.other]
    sureness = np.maximum(sites.probability, 1 - sites.probability).T
    likeliest = np.where(sites.probability.T > 0.5, other, reference)
    calls[:, here] = np.where(sureness >= settings.min_base_probability, likeliest, UNCALLED)
    calls[(depths < least_depths) | (codes == UNKNOWN)] = UNCALLED
    if not with_positions:
        return Calls(span, calls, None)
    contig = contigs.contig_at(sites.site)
    names = pl.Series([contigs.names[number] for number in contig], dtype=pl.String)
    columns = {"contig": names, "position": sites.site - contigs.starts[contig] + 1}
    columns |= {"contig_base": _letters(reference), "other_base": _letters(other)}
    for row, name in enumerate(POPULATIONS):
        columns |= {f"{name}_base": _letters(calls[row, here]), f"{name}_depth": depths[row, here].clip(0)}
        columns |= {f"{name}_p_other": sites.probability[:, row]}
    return Calls(span, calls, pl.DataFrame(columns))


def _letters(text: Bytes) -> pl.Series:
    return pl.Series(list(text.tobytes().decode()), dtype=pl.String)
