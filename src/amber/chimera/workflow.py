"""`amber chimera`."""

import numpy as np
import polars as pl

from amber.chimera.cleaning import ACTIONS, cleaned
from amber.chimera.joins import find_joins
from amber.core.arrays import UNBINNED, groups
from amber.core.files import StrPath, StrPaths
from amber.core.tables import write_table
from amber.errors import AmberError
from amber.reads.inputs import analysis
from amber.sequence.bins import Bins
from amber.settings import Settings


def clean_chimeras(
    contigs: StrPath,
    bams: StrPaths,
    output: StrPath,
    bins: StrPath | None = None,
    action: str = "split",
    min_confidence: float = 0.5,
    settings: Settings | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Find the contigs that join two genomes, as `amber chimera` does.

    Args:
        contigs: The assembly's FASTA file.
        bams: A BAM, CRAM or SAM file per library.
        output: The folder for the results.
        bins: Any binner's bins, as a folder of FASTA files, a table or a run.
        action: What cleaned.fa gets of such a contig: "split", "remove" or "keep".
        min_confidence: The lowest score, from 0 to 1, that counts as a join.

    Returns:
        A row per join, as in chimeras.tsv.
    """
    if action not in ACTIONS:
        raise AmberError(f"--chimera-action is {action}; it must be one of {', '.join(ACTIONS)}")
    if not 0 < min_confidence <= 1:
        raise AmberError(f"--min-confidence is {min_confidence}; it must be above 0 and at most 1")
    files = "cleaned.fa", "chimeras.tsv", "cleaned_bins/*"
    with analysis("chimera", files, output, contigs, bams, bins, settings or Settings(), threads) as job:
        job.record.facts |= {"chimera_action": action, "min_join_confidence": min_confidence}
        joins, names, labels = (
            find_joins(job.contigs, job.libraries, min_confidence, threads),
            job.contigs.names,
            job.bins.labels,
        )
        bin_names = [*job.bins.names, None]
        schema = {
            "contig_id": pl.String,
            "position": pl.Int64,
            "confidence": pl.Float64,
            "primary_evidence": pl.String,
            "bin": pl.String,
        }
        table = pl.DataFrame(
            [(names[j.contig], *j[1:], bin_names[labels[j.contig]]) for j in joins], schema, orient="row"
        )
        write_table(job.folder / "chimeras.tsv", table)
        cuts: dict[str, list[int]] = {}
        for join in joins:
            cuts.setdefault(names[join.contig], []).append(join.position)
        cleaned(job.assembly, cuts, action)[0].write_fasta(job.folder / "cleaned.fa")
        if bins:
            pieces, source, longest = cleaned(job.contigs, cuts, action)
            members = groups(np.where(longest, labels[source], UNBINNED))
            Bins(pieces, job.bins.names[: len(members)], members).write_each(
                job.folder / "cleaned_bins", pieces
            )
    return table
