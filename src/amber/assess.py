"""`amber assess`: any binner's bins, described as AMBER describes its own."""

import numpy as np
import polars as pl

from amber.core.arrays import UNBINNED
from amber.core.files import StrPath, StrPaths, as_paths
from amber.damage.pools import pooled
from amber.markers.profiles import MarkerProfiles
from amber.markers.search import find_markers_on
from amber.output.export import Results
from amber.reads.inputs import analysis
from amber.refine.rounds import refine
from amber.report.finish import FINISHED_RUN, finish_run, title_of
from amber.sequence.binning import Binning
from amber.sequence.membership import Membership
from amber.settings import Settings


def assess_bins(
    contigs: StrPath,
    bins: StrPath,
    output: StrPath,
    bams: StrPaths = (),
    settings: Settings | None = None,
    threads: int = 1,
    hmm: StrPath | None = None,
    name: str | None = None,
) -> pl.DataFrame:
    """Write a run of the given bins, unchanged and under their own names, as `amber assess` does.

    Args:
        contigs: The assembly's FASTA file.
        bins: Any binner's bins, as a folder of FASTA files or a table.
        output: The folder for the results.
        bams: The libraries, for depth, damage, and each contig's confidence.
        hmm: CheckM's profiles, in place of the packaged ones.
        name: The report's title; the output folder's name unless given.

    Returns:
        A row per bin: the columns of bin_stats.tsv and, with `bams`, `damage_class`.
    """
    settings, profiles = settings or Settings(), MarkerProfiles.load(hmm)
    with analysis(
        "assess", FINISHED_RUN, output, contigs, as_paths(bams) or None, bins, settings, threads
    ) as job:
        kept, labels = job.contigs, job.bins.labels
        with job.record.timing("markers"):
            markers = find_markers_on(np.flatnonzero(labels != UNBINNED), kept, settings, threads, profiles)
        given, refined = Binning(kept.digest, labels, np.full(len(kept), np.nan)), None
        pools = pooled(job.libraries, settings, threads)
        if job.libraries and job.bins.names:
            # Only to learn which contigs are doubtful, and which were left out.
            with job.record.timing("refine"):
                refined = refine(kept, pools, markers, given, settings, threads)
        membership = Membership.of(job.bins, refined) if refined else None
        confidence = membership.confidence if membership else given.confidence
        results = Results(job.assembly, job.bins, confidence, job.libraries, markers, membership, pools=pools)
        return finish_run(results, job.folder, job.record, name or title_of(output), threads)
