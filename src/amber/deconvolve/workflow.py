"""`amber deconvolve` and `amber correct`."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from amber.core.arrays import UNBINNED
from amber.core.files import StrPath, StrPaths, as_paths
from amber.core.tables import append_table, write_table
from amber.damage.library import LibraryDamage
from amber.deconvolve.consensus import POPULATIONS, Calls, call_region
from amber.deconvolve.correction import GENOME_FILES, changes_in, write_genomes
from amber.deconvolve.model import ReadModel, fit_read_model
from amber.deconvolve.regions import Region, infer_regions, spool_reads
from amber.deconvolve.split_bam import AGES, write_by_age
from amber.deconvolve.spool import Spool
from amber.deconvolve.statistics import Statistics, count_bases, count_reads
from amber.formats.ena import Changes
from amber.reads.alignments import Alignments
from amber.reads.inputs import Job, analysis
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs
from amber.settings import Settings

FILES = (
    "*_consensus.fa",
    "*_reads*.bam",
    "ancient_bins/*",
    "deconvolution_*.tsv",
    "position_stats.tsv",
    *GENOME_FILES,
)


def deconvolve(
    contigs: StrPath,
    bams: StrPaths,
    output: StrPath,
    bins: StrPath | None = None,
    settings: Settings | None = None,
    threads: int = 1,
    write_reads: Collection[str] = AGES,
    write_position_stats: bool = False,
) -> pl.DataFrame:
    """Separate ancient from modern reads and call the consensus of each, as `amber deconvolve` does.

    Args:
        contigs: The assembly's FASTA file.
        bams: A BAM, CRAM or SAM file per library.
        output: The folder for the results.
        bins: Any binner's bins, as a folder of FASTA files, a table or a run.
        write_reads: Which of "ancient", "modern" and "uncertain" get a BAM file.
        write_position_stats: Whether to write position_stats.tsv.

    Returns:
        A row per contig, as in deconvolution_stats.tsv.
    """
    settings = settings or Settings()
    with analysis("deconvolve", FILES, output, contigs, bams, bins, settings, threads) as job:
        assembly, libraries, folder = job.contigs, job.libraries, job.folder
        calls, changes = np.empty((len(POPULATIONS), len(assembly.text)), np.uint8), []

        def describe(region: Region) -> tuple[Calls, Changes]:
            return call_region(region, assembly, settings, write_position_stats), changes_in(region)

        with _spooled(job, job.files, threads) as (model, spool, firsts):
            with job.record.timing("consensus"):
                for called, changed in infer_regions(spool, assembly, model, settings, describe, threads):
                    calls[:, called.span.start : called.span.stop] = called.bases
                    changes.append(changed)
                    if called.positions is not None:
                        append_table(folder / "position_stats.tsv", called.positions)
            with job.record.timing("sort reads"):
                for number, file in enumerate(job.files if write_reads else ()):
                    suffix = f"_lib{number + 1}" if len(libraries) > 1 else ""
                    paths = {age: folder / f"{age}_reads{suffix}.bam" for age in write_reads}
                    write_by_age(file, firsts[number], spool, model.has_verdict, paths, threads)
            reads = count_reads(spool, firsts[-1], model)
        consensus = [replace(assembly, text=text) for text in calls]
        for name, sequences in zip(POPULATIONS, consensus, strict=True):
            sequences.write_fasta(folder / f"{name}_consensus.fa")
        statistics = Statistics(assembly.lengths, reads, count_bases(assembly, *consensus))
        per_contig = statistics.table("contig", assembly.names)
        write_table(folder / "deconvolution_stats.tsv", per_contig)
        if bins:
            _write_bins(folder, job.bins, consensus[0], statistics)
            write_genomes(folder, job.bins, libraries, changes, threads)
    return per_contig


def correct_genomes(
    contigs: StrPath,
    bams: StrPaths,
    bins: StrPath,
    output: StrPath,
    settings: Settings | None = None,
    threads: int = 1,
    reads: StrPaths = (),
) -> pl.DataFrame:
    """Correct each bin for damage and for a modern strain, and write it for ENA, as `amber correct` does.

    Args:
        contigs: The assembly's FASTA file.
        bams: A BAM, CRAM or SAM file per library.
        bins: Any binner's bins, as a folder of FASTA files, a table or a run.
        output: The folder for the results.
        reads: The file of `amber reads` for each of `bams`, which spares one of two passes over them.

    Returns:
        A row per bin, as in corrections.tsv.
    """
    settings, counted = settings or Settings(), as_paths(reads)
    with analysis(
        "correct", GENOME_FILES, output, contigs, bams, bins, settings, threads, (), counted
    ) as job:
        files = [file.only_on(job.bins.labels != UNBINNED) for file in job.files]
        with _spooled(job, files, threads) as (model, spool, _), job.record.timing("genomes"):
            changes = infer_regions(spool, job.contigs, model, settings, changes_in, threads)
            return write_genomes(job.folder, job.bins, job.libraries, changes, threads)


@contextmanager
def _spooled(job: Job, files: list[Alignments], threads: int) -> Iterator[tuple[ReadModel, Spool, list[int]]]:
    """The model of the reads, a spool of them, and each library's first molecule."""
    libraries, settings = job.libraries, job.record.settings
    model = fit_read_model(libraries, LibraryDamage.of_each(libraries, settings), job.bins.labels)
    with tempfile.TemporaryDirectory(dir=job.folder) as scratch:
        spool = Spool.create(Path(scratch), job.contigs, libraries)
        with job.record.timing("spool"):
            firsts = spool_reads(spool, files, libraries, model, settings, threads)
        yield model, spool, firsts


def _write_bins(folder: Path, bins: Bins, ancient: Contigs, statistics: Statistics) -> None:
    write_table(folder / "deconvolution_per_bin.tsv", statistics.of_bins(bins).table("bin", bins.names))
    # Contigs of the modern strain alone are no part of the ancient genome.
    called = [found[statistics.bases.ancient_called[found] > 0] for found in bins.members]
    kept = [number for number, found in enumerate(called) if len(found)]
    Bins(ancient, [bins.names[n] for n in kept], [called[n] for n in kept]).write_each(
        folder / "ancient_bins", ancient
    )
