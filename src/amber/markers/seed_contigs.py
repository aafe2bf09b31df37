"""`amber seeds`: about one contig per genome, as other binners take to start from."""

import numpy as np

from amber.core.arrays import Ints
from amber.core.files import StrPath
from amber.core.tables import write_table
from amber.markers.profiles import MarkerProfiles
from amber.markers.quality import Markers
from amber.markers.search import find_markers
from amber.reads.inputs import analysis
from amber.settings import Settings


def seed_contigs(markers: Markers) -> Ints:
    """The contigs that carry the marker of median count, among the markers that were found."""
    counts = markers.presence.sum(axis=0)
    found = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    return (
        np.unique(markers.hit_contig[markers.hit_marker == found[len(found) // 2]]) if len(found) else found
    )


def find_seeds(
    contigs: StrPath,
    output: StrPath,
    bins: StrPath | None = None,
    settings: Settings | None = None,
    threads: int = 1,
    hmm: StrPath | None = None,
) -> list[str]:
    """List about one contig per genome, as `amber seeds` does.

    Args:
        contigs: The assembly's FASTA file.
        output: The folder for the results.
        bins: Bins whose seeds are to be counted.
        hmm: CheckM's profiles, in place of the packaged ones.

    Returns:
        The names of the seed contigs.
    """
    settings, profiles = settings or Settings(), MarkerProfiles.load(hmm)
    with analysis(
        "seeds", ("seeds.txt", "seeds_per_bin.tsv"), output, contigs, None, bins, settings, threads
    ) as job:
        seeds = seed_contigs(find_markers(job.contigs, settings, threads, profiles))
        names = job.contigs.take(seeds).names
        write_table(job.folder / "seeds.txt", {"contig": names}, header=False)
        if bins:
            counts = [int(np.isin(found, seeds).sum()) for found in job.bins.members]
            write_table(job.folder / "seeds_per_bin.tsv", {"bin": job.bins.names, "seeds": counts})
    return names
