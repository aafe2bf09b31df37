"""`amber deconvolve`."""

import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from amber.arrays import Floats, ratio, sum_by
from amber.command import analysis
from amber.contigs import Contigs
from amber.damage.library import LibraryDamage
from amber.deconvolve.consensus import POPULATIONS, UNCALLED, call_regions, spool_reads
from amber.deconvolve.model import ReadModel, fit_read_model
from amber.deconvolve.sorting import AGES, ages_of, posteriors, write_by_age
from amber.deconvolve.spool import Spool
from amber.output.bins import Bins
from amber.output.tables import write_table
from amber.settings import Settings

FILES = ("*_consensus.fa", "*_reads*.bam", "ancient_bins/*", "deconvolution_*.tsv", "position_stats.tsv")
MOLECULES_AT_ONCE = 1 << 20


def deconvolve(
    contigs: Path,
    bams: Sequence[Path],
    output: Path,
    bins: Path | None = None,
    settings: Settings | None = None,
    threads: int = 1,
    write_reads: Collection[str] = AGES,
    write_position_stats: bool = False,
) -> pl.DataFrame:
    """Returns the rows of deconvolution_stats.tsv."""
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
                        write_table(folder / "position_stats.tsv", region.positions)
            with job.record.timing("sort reads"):
                for number, file in enumerate(job.files if write_reads else ()):
                    suffix = f"_lib{number + 1}" if len(libraries) > 1 else ""
                    paths = {age: folder / f"{age}_reads{suffix}.bam" for age in write_reads}
                    write_by_age(file, firsts[number], spool, model.can_tell, paths, threads)
            sums = _molecule_sums(spool, firsts[-1], model)
        consensus = [replace(assembly, text=text) for text in calls]
        for name, sequences in zip(POPULATIONS, consensus, strict=True):
            sequences.write_fasta(folder / f"{name}_consensus.fa")
        sums = np.column_stack([assembly.lengths, sums, _base_counts(assembly, consensus)])
        per_contig = _statistics("contig", assembly.names, sums)
        write_table(folder / "deconvolution_stats.tsv", per_contig)
        if bins:
            _write_bins(folder, job.bins, consensus[0], sums)
    return per_contig


def _molecule_sums(spool: Spool, molecules: int, model: ReadModel) -> Floats:
    """Per contig: molecules, those called ancient and modern, those with a posterior, and its sum."""
    sums = np.zeros((len(model.group), 5))
    for start in range(0, molecules, MOLECULES_AT_ONCE):
        contig, posterior = posteriors(spool, slice(start, start + MOLECULES_AT_ONCE), model.can_tell)
        age = ages_of(posterior)
        columns = [np.ones(len(age)), age == 0, age == 1, np.isfinite(posterior), np.nan_to_num(posterior)]
        sums += sum_by(contig, np.column_stack(columns), len(sums))
    return sums


def _base_counts(assembly: Contigs, consensus: list[Contigs]) -> Floats:
    """Per contig: bases called in each population, ancient ones that correct it, and strain differences."""
    counts = np.empty((len(assembly), 4))
    for row in range(len(assembly)):
        given, old, new = (
            np.frombuffer(each.sequence(row).upper(), np.uint8) for each in (assembly, *consensus)
        )
        in_old, in_new = old != UNCALLED, new != UNCALLED
        tests = in_old, in_new, in_old & (old != given), in_old & in_new & (old != new)
        counts[row] = [np.count_nonzero(test) for test in tests]
    return counts


def _statistics(key: str, names: list[str], sums: Floats) -> pl.DataFrame:
    length, total, ancient, modern, judged, _, *bases = sums.astype(np.int64).T
    reads = {"total_reads": total, "ancient_reads": ancient, "modern_reads": modern}
    called = dict(
        zip(("ancient_called", "modern_called", "corrected", "strain_differences"), bases, strict=True)
    )
    return pl.DataFrame(
        {key: names, "length": length, **reads, "ancient_fraction": ratio(sums[:, 5], judged), **called}
    )


def _write_bins(folder: Path, bins: Bins, ancient: Contigs, sums: Floats) -> None:
    write_table(
        folder / "deconvolution_per_bin.tsv",
        _statistics("bin", bins.names, sum_by(bins.labels, sums, len(bins.names))),
    )
    # Contigs of the modern strain alone are no part of the ancient genome.
    called = [found[sums[found, 6] > 0] for found in bins.members]
    kept = [number for number, found in enumerate(called) if len(found)]
    Bins(ancient, [bins.names[n] for n in kept], [called[n] for n in kept]).write_each(
        folder / "ancient_bins", ancient
    )
