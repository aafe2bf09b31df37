"""`amber damage`."""

import polars as pl

from amber.core.files import StrPath, StrPaths
from amber.damage.tables import DAMAGE_FILES, write_damage
from amber.reads.inputs import analysis
from amber.settings import Settings


def assess_damage(
    contigs: StrPath,
    bams: StrPaths,
    output: StrPath,
    bins: StrPath | None = None,
    settings: Settings | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Say which bins, contigs and libraries are ancient, as `amber damage` does.

    Args:
        contigs: The assembly's FASTA file.
        bams: A BAM, CRAM or SAM file per library.
        output: The folder for the results.
        bins: Any binner's bins, as a folder of FASTA files, a table or a run.

    Returns:
        A row per bin, as in damage_per_bin.tsv; none without `bins`.
    """
    settings = settings or Settings()
    with analysis("damage", DAMAGE_FILES, output, contigs, bams, bins, settings, threads) as job:
        return write_damage(job.folder, job.bins, job.libraries, settings, threads)
