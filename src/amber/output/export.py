"""The export stage: every file of a run but its record and its report."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl

from amber.core.arrays import Floats
from amber.core.parallel import beside
from amber.core.progress import log
from amber.core.tables import write_matrix, write_table
from amber.damage.tables import DAMAGE_FILES, write_damage, write_unknown_damage
from amber.embedding.results import Embedding
from amber.features.table import Features
from amber.formats.abin import write_abin
from amber.markers.quality import Markers
from amber.output.bins import BIN_FILES, bin_statistics, reported_bins, write_bins
from amber.output.contig_map import write_contig_map
from amber.output.tables import feature_values, write_depths
from amber.reads.libraries import Libraries, aligned
from amber.sequence.binning import Binning
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs
from amber.sequence.membership import Membership
from amber.settings import Settings

RUN_FILES = (*BIN_FILES, *DAMAGE_FILES, "depth.tsv", "features.tsv", "contig_map.tsv")


@dataclass(frozen=True)
class Results:
    assembly: Contigs  # as given
    bins: Bins  # of the contigs that are long enough to bin
    confidence: Floats  # of each of those
    libraries: Libraries
    markers: Markers
    membership: Membership | None = None
    embedded: tuple[Features, Embedding] | None = None
    more_statistics: dict[str, Floats] = field(default_factory=dict)  # further columns of bin_stats.tsv
    pools: Libraries = ()  # if an earlier stage has made them

    @classmethod
    def of_stages(
        cls,
        assembly: Contigs,
        libraries: Libraries,
        markers: Markers,
        features: Features,
        embedding: Embedding,
        binning: Binning,
        settings: Settings,
        pools: Libraries = (),
    ) -> Self:
        bins = reported_bins(assembly.at_least(settings.min_length), binning, markers, settings)
        if not bins.names:
            log.warning("No bin: %s", _why_no_bin(features, settings))
        return cls(
            assembly,
            bins,
            binning.confidence,
            libraries,
            markers,
            Membership.of(bins, binning),
            (features, embedding),
            pools=pools,
        )


def export(
    results: Results, folder: Path, settings: Settings, threads: int = 1, title: str = ""
) -> pl.DataFrame:
    """Write the bins and their tables.

    Args:
        results: What the earlier stages found.
        folder: An empty folder.
        title: The assembly's name.

    Returns:
        The rows of bin_stats.tsv, each with its `damage_class` if there are libraries.
    """
    bins, libraries = results.bins, results.libraries
    depth = write_depths(folder, bins.contigs, libraries, threads)
    vectors = (results.embedded[0].anchors, results.embedded[1].vectors) if results.embedded else None
    with beside(
        threads,
        partial(bin_statistics, bins, results.markers, depth, results.membership),
        partial(_write_features, folder, results),
        partial(write_bins, bins, folder, results.assembly, results.confidence, title),
        partial(write_contig_map, folder, bins, depth, vectors),
    ) as found:
        if known := aligned(libraries):
            verdicts = [write_damage(folder, bins, known, settings, threads, results.pools)["damage_class"]]
        else:
            verdicts = [write_unknown_damage(folder, bins, libraries)["damage_class"]] if libraries else []
    write_table(folder / "bin_stats.tsv", statistics := pl.DataFrame(found[0] | results.more_statistics))
    return statistics.with_columns(verdicts)


def _write_features(folder: Path, results: Results) -> None:
    contigs, values = results.bins.contigs, None
    if results.embedded:
        anchors, (columns, table) = results.embedded[0].anchors, feature_values(*results.embedded)
        write_matrix(folder / "features.tsv", {"contig": contigs.take(anchors).names}, columns, table, 5)
        values = anchors, table
    write_abin(folder / "run.abin", contigs, results.bins.labels, results.markers, values)


def _why_no_bin(features: Features, settings: Settings) -> str:
    if not len(features.anchors):
        return f"no contig has {max(settings.min_length, settings.anchor_length)} bp (--anchor-length)"
    size, n50 = settings.min_bin_size, settings.min_bin_n50
    return f"no cluster has {size} bp (--min-bin-size) at an N50 of {n50} bp (--min-bin-n50)"
