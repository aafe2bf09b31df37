"""`amber resolve`: the bins that several runs agree on.

Contigs that every run treats alike are one node, and a node is joined only to the largest others in each of
its bins, so no bin's pairs are ever built.
"""

import numpy as np
import polars as pl
from scipy.sparse import coo_array, csr_array

from amber.clustering.leiden import Network
from amber.clustering.phases import pool, without_small
from amber.core.arrays import UNBINNED, Floats, Ints, groups, ratio
from amber.core.files import StrPath, StrPaths, as_paths
from amber.errors import AmberError
from amber.formats.bin_tables import read_bins
from amber.markers.estimates import estimate_bins
from amber.markers.profiles import MarkerProfiles
from amber.markers.quality import Markers
from amber.markers.search import find_markers_on
from amber.output.bins import reported_bins
from amber.output.export import Results
from amber.reads.inputs import analysis
from amber.report.finish import FINISHED_RUN, finish_run, title_of
from amber.sequence.binning import Binning
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs
from amber.settings import Settings

HUBS = 32
# The mean affinity that holds a cluster together, in each partition that the markers choose from.
AFFINITIES = (0.55, 0.35)


def affinity(runs: Ints, first: Ints, second: Ints) -> Floats:
    """`runs` has a row of bin labels per contig."""
    binned = (runs != UNBINNED).sum(axis=1)
    together = ((runs[first] == runs[second]) & (runs[first] != UNBINNED)).sum(axis=1)
    return ratio(together, np.minimum(binned[first], binned[second]), empty=0)


def _hub_edges(nodes: Ints, sizes: Ints) -> tuple[Ints, Ints, Floats]:
    """Pairs of nodes, and how many times its own weight each has, to stand for the pairs left out."""
    pairs, factors = [], []
    for members in (found for column in nodes.T for found in groups(column) if len(found)):
        members = members[np.argsort(-sizes[members], kind="stable")]
        hubs = members[:HUBS]
        pairs.append(np.column_stack([np.repeat(members, len(hubs)), np.tile(hubs, len(members))]))
        factor = np.where(np.arange(len(members)) < HUBS, 1, sizes[members].sum() / sizes[hubs].sum())
        factors.append(np.repeat(factor, len(hubs)))
    edges, edge = np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0, return_inverse=True)
    stands_for = np.zeros(len(edges))
    np.maximum.at(stands_for, edge, np.concatenate(factors))
    distinct = edges[:, 0] != edges[:, 1]
    return edges[distinct, 0], edges[distinct, 1], stands_for[distinct]


def consensus(runs: Ints, lengths: Ints, markers: Markers, settings: Settings) -> Ints:
    """A contig that most runs leave out stays out: one run's word would give it an affinity of 1.

    A run that binned nothing so short has no say, since binners differ in their shortest contig.
    """
    is_binned = runs != UNBINNED
    shortest = np.array([lengths[column].min() if column.any() else 0 for column in is_binned.T])
    voters = (lengths[:, None] >= shortest).sum(axis=1)
    contigs = np.flatnonzero(is_binned.any(axis=1) & (2 * is_binned.sum(axis=1) >= voters))
    labels = np.full(len(runs), UNBINNED)
    if not len(contigs):
        return labels
    nodes, node = np.unique(runs[contigs], axis=0, return_inverse=True)
    sizes = np.bincount(node, lengths[contigs]).astype(np.int64)
    first, second, stands_for = _hub_edges(nodes, sizes)
    shares = sizes / sizes.sum()
    weights = affinity(nodes, first, second) * shares[first] * shares[second] * stands_for
    upper = csr_array((weights, (first, second)), shape=(len(nodes), len(nodes)))
    network = Network(upper + upper.T, sizes)
    partitions = []
    for least in AFFINITIES:
        found = network.partition(least / (2 * weights.sum() or 1), settings.random_seed)
        partitions.append(without_small(found[node], lengths[contigs], settings))
    labels[contigs] = pool(partitions, lengths[contigs], markers.of(contigs), settings)
    return labels


def best_of(agreed: Ints, runs: Ints, contigs: Contigs, markers: Markers, settings: Settings) -> Bins:
    """The consensus, with each run's bin in the place of those that it overlaps if that gives better tiers.

    Most runs may agree on a mistake, so if one run alone is still better, it is taken whole.
    """

    def reported(labels: Ints) -> Bins:
        return reported_bins(
            contigs, Binning(contigs.digest, labels, np.ones(len(contigs))), markers, settings
        )

    def merit(members: list[Ints]) -> tuple[int, int]:
        members = [
            found for found in members if contigs.lengths[found].sum() >= max(1, settings.min_bin_size)
        ]
        found = estimate_bins(Bins(contigs, [""] * len(members), members), markers)["tier"]
        return int((found == "high").sum()), int((found != "low").sum())

    labels, given = reported(agreed).labels, [reported(run) for run in runs.T]
    for rival in (found for run in given for found in run.members):
        touched: list[Ints] = [
            np.flatnonzero(labels == label) for label in np.unique(labels[rival]) if label != UNBINNED
        ]
        if merit([rival, *(np.setdiff1d(found, rival) for found in touched)]) > merit(touched):
            labels[rival] = labels.max() + 1
    return max([reported(labels), *given], key=lambda bins: merit(bins.members))


def agreement(bins: Bins, runs: Ints) -> tuple[Floats, Floats]:
    """Each bin's mean Jaccard index with its best match in each run, by length, and for each contig the
    share of runs that have it in that match."""
    labels, lengths = bins.labels, bins.contigs.lengths
    stability, support = np.zeros(len(bins.names)), np.zeros(len(labels))
    for run in runs.T:
        both = (labels != UNBINNED) & (run != UNBINNED)
        if not both.any():
            continue
        ours, theirs = (np.bincount(each[each >= 0], lengths[each >= 0]) for each in (labels, run))
        overlap = coo_array((lengths[both] * 1.0, (labels[both], run[both])), shape=(len(ours), len(theirs)))
        overlap.sum_duplicates()
        overlap.data /= ours[overlap.row] + theirs[overlap.col] - overlap.data
        stability += overlap.max(axis=1).toarray()
        support += both & (overlap.argmax(axis=1)[labels] == run)
    return stability / runs.shape[1], support / runs.shape[1]


def resolve_runs(
    contigs: StrPath,
    runs: StrPaths,
    output: StrPath,
    bams: StrPaths = (),
    settings: Settings | None = None,
    threads: int = 1,
    hmm: StrPath | None = None,
    name: str | None = None,
) -> pl.DataFrame:
    """Find the bins that several runs agree on, as `amber resolve` does.

    Args:
        contigs: The assembly's FASTA file.
        runs: Each run's bins, as a folder of FASTA files, a table or a run.abin.
        output: The folder for the results.
        bams: The libraries, if depth and damage are to be reported.
        hmm: CheckM's profiles, in place of the packaged ones.
        name: The report's title; the output folder's name unless given.

    Returns:
        A row per bin: the columns of bin_stats.tsv and, with `bams`, `damage_class`.
    """
    runs = as_paths(runs)
    if not runs:
        raise AmberError("give the runs to resolve with --runs")
    settings, profiles = settings or Settings(), MarkerProfiles.load(hmm)
    with analysis(
        "resolve", FINISHED_RUN, output, contigs, bams or None, None, settings, threads, runs
    ) as job:
        kept, job.record.facts["runs"] = job.contigs, runs
        table = np.column_stack([read_bins(run, kept).labels for run in runs])
        binned = np.flatnonzero((table != UNBINNED).any(axis=1))
        markers = find_markers_on(binned, kept, settings, threads, profiles)
        bins = best_of(consensus(table, kept.lengths, markers, settings), table, kept, markers, settings)
        stability, support = agreement(bins, table)
        results = Results(
            job.assembly, bins, support, job.libraries, markers, more_statistics={"stability": stability}
        )
        return finish_run(results, job.folder, job.record, name or title_of(output), threads)
