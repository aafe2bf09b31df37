"""Genomes for publication: the assembly's bases, except where the ancient reads show another."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from amber.core.arrays import groups
from amber.core.names import file_stem
from amber.core.parallel import gather
from amber.core.tables import write_table
from amber.deconvolve.regions import Region
from amber.formats import ena
from amber.formats.ena import Changes
from amber.reads.evidence import ReadEvidence
from amber.sequence.bins import Bins
from amber.sequence.contigs import LETTERS

GENOME_FILES = "genomes/*", "corrections.tsv"
# A change that is less sure would be about as likely to add an error as to remove one.
LEAST_PROBABILITY = 0.7


def changes_in(region: Region) -> Changes:
    sites, ancient = region.sites, region.sites.probability[:, 0]
    return Changes(sites.site, LETTERS[sites.other], ancient).take(
        np.flatnonzero(ancient >= LEAST_PROBABILITY)
    )


def write_genomes(
    folder: Path, bins: Bins, libraries: list[ReadEvidence], parts: Iterable[Changes], threads: int
) -> pl.DataFrame:
    """Write GENOME_FILES, and return the rows of corrections.tsv."""
    changes = Changes(*map(np.concatenate, zip(*parts, strict=True)))
    corrected = replace(bins.contigs, text=bins.contigs.text.copy())
    corrected.text[changes.site] = changes.base
    rows = groups(bins.labels[bins.contigs.contig_at(changes.site)], len(bins.names))
    depths = bins.mean(np.sum([library.depth for library in libraries], axis=0))
    (genomes := folder / "genomes").mkdir()

    def write(number: int) -> None:
        stem, found, own = file_stem(bins.names[number]), bins.members[number], changes.take(rows[number])
        ena.write_sequences(genomes / f"{stem}.fa.gz", corrected.take(found))
        ena.write_changes(genomes / f"{stem}.vcf", bins.contigs.take(found), own)
        ena.write_manifest(genomes, stem, depths[number], ena.correction_note(len(own.site)), ena.PROGRAM)

    gather(write, range(len(bins.names)), threads)
    columns = {"bin": bins.names, "total_bp": bins.bases, "corrected_bases": list(map(len, rows))}
    write_table(folder / "corrections.tsv", table := pl.DataFrame(columns))
    return table
