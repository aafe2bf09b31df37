"""`amber damage`."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from amber.command import analysis
from amber.output.damage import DAMAGE_FILES, write_damage
from amber.settings import Settings


def assess_damage(
    contigs: Path,
    bams: Sequence[Path],
    output: Path,
    bins: Path | None = None,
    settings: Settings | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Returns the rows of damage_per_bin.tsv."""
    settings = settings or Settings()
    with analysis("damage", DAMAGE_FILES, output, contigs, bams, bins, settings, threads) as job:
        return write_damage(job.folder, job.bins, job.libraries, settings, threads)
