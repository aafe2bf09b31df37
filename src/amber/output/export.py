"""The export stage: every file of a run but its record and its report."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from amber.core.arrays import Floats
from amber.core.progress import log
from amber.core.tables import write_table
from amber.damage.tables import DAMAGE_FILES, write_damage, write_unknown_damage
from amber.embedding.results import Embedding
from amber.features.table import Features
from amber.formats.abin import write_abin
from amber.markers.quality import Markers
from amber.output.bins import BIN_FILES, bin_statistics, reported_bins, write_bins
from amber.output.contig_map import write_contig_map
from amber.output.tables import depth_table, feature_values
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
    bins, contigs = results.bins, results.bins.contigs
    write_bins(bins, folder, results.assembly, results.confidence, title)
    depth, verdicts = _write_reads_tables(folder, bins, results.libraries, settings, threads)
    statistics = pl.DataFrame(
        bin_statistics(bins, results.markers, depth, results.membership) | results.more_statistics
    )
    write_table(folder / "bin_stats.tsv", statistics)
    vectors = values = None
    if results.embedded:
        features, embedding = results.embedded
        columns, table = feature_values(features, embedding)
        vectors, values = (features.anchors, embedding.vectors), (features.anchors, table)
        named = {"contig": contigs.take(features.anchors).names, **dict(zip(columns, table.T, strict=True))}
        write_table(folder / "features.tsv", named, decimals=5)
    write_contig_map(folder, bins, depth, vectors)
    write_abin(folder / "run.abin", contigs, bins.labels, results.markers, values)
    return statistics.with_columns(verdicts)


def _write_reads_tables(
    folder: Path, bins: Bins, libraries: Libraries, settings: Settings, threads: int
) -> tuple[Floats, list[pl.Series]]:
    """Depth and damage. Returns each contig's depth, and a column of the bins' verdicts if there is one."""
    if not libraries:
        return np.full(len(bins.contigs), np.nan), []
    write_table(folder / "depth.tsv", depths := depth_table(bins.contigs, libraries, threads))
    if known := aligned(libraries):
        per_bin = write_damage(folder, bins, known, settings, threads)
    else:
        per_bin = write_unknown_damage(folder, bins, libraries)
    return depths["totalAvgDepth"], [per_bin["damage_class"]]


def _why_no_bin(features: Features, settings: Settings) -> str:
    if not len(features.anchors):
        return f"no contig has {max(settings.min_length, settings.anchor_length)} bp (--anchor-length)"
    size, n50 = settings.min_bin_size, settings.min_bin_n50
    return f"no cluster has {size} bp (--min-bin-size) at an N50 of {n50} bp (--min-bin-n50)"
