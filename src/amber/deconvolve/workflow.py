"""`amber deconvolve`."""

import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from amber.core.files import StrPath, StrPaths
from amber.core.tables import append_table, write_table
from amber.damage.library import LibraryDamage
from amber.deconvolve.consensus import POPULATIONS, call_regions, spool_reads
from amber.deconvolve.model import fit_read_model
from amber.deconvolve.split_bam import AGES, write_by_age
from amber.deconvolve.spool import Spool
from amber.deconvolve.statistics import Statistics, count_bases, count_reads
from amber.reads.inputs import analysis
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs
from amber.settings import Settings

FILES = ("*_consensus.fa", "*_reads*.bam", "ancient_bins/*", "deconvolution_*.tsv", "position_stats.tsv")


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
        model = fit_read_model(libraries, LibraryDamage.of_each(libraries, settings), job.bins.labels)
        calls = np.empty((len(POPULATIONS), len(assembly.text)), np.uint8)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            spool = Spool.create(Path(scratch), assembly, libraries)
            with job.record.timing("spool"):
                firsts = spool_reads(spool, job.files, libraries, model, settings, threads)
            with job.record.timing("consensus"):
                for region in call_regions(spool, assembly, model, settings, write_position_stats, threads):
                    calls[:, region.span.start : region.span.stop] = region.calls
                    if region.positions is not None:
                        append_table(folder / "position_stats.tsv", region.positions)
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
    return per_contig


def _write_bins(folder: Path, bins: Bins, ancient: Contigs, statistics: Statistics) -> None:
    write_table(folder / "deconvolution_per_bin.tsv", statistics.of_bins(bins).table("bin", bins.names))
    # Contigs of the modern strain alone are no part of the ancient genome.
    called = [found[statistics.bases.ancient_called[found] > 0] for found in bins.members]
    kept = [number for number, found in enumerate(called) if len(found)]
    Bins(ancient, [bins.names[n] for n in kept], [called[n] for n in kept]).write_each(
        folder / "ancient_bins", ancient
    )
