"""The export stage: every file of a binning run but its record and its report."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from amber.arrays import Floats
from amber.binning import Binning
from amber.contigs import Contigs
from amber.embedding.results import Embedding
from amber.features.table import Features
from amber.markers.quality import Markers
from amber.output.abin import write_abin
from amber.output.bins import BIN_FILES, Bins
from amber.output.contig_map import write_contig_map
from amber.output.damage import DAMAGE_FILES, write_damage, write_unknown_damage
from amber.output.folder import OutputFolder
from amber.output.tables import depth_table, feature_values, write_table
from amber.progress import log
from amber.reads.depths import Libraries, aligned
from amber.report.workflow import REPORT_FILES
from amber.settings import Settings

RUN_FILES = (*BIN_FILES, *DAMAGE_FILES, *REPORT_FILES, "depth.tsv", "contig_map.tsv")


@dataclass(frozen=True)
class Results:
    assembly: Contigs  # as given
    contigs: Contigs  # those long enough to bin
    libraries: Libraries
    markers: Markers
    features: Features
    embedding: Embedding
    binning: Binning


def binning_folder(path: Path) -> OutputFolder:
    return OutputFolder(path, "bin", (*RUN_FILES, "features.tsv"))


def export(results: Results, folder: Path, settings: Settings, threads: int = 1) -> pl.DataFrame:
    """Write into an empty folder. Returns each bin's statistics and damage verdict."""
    contigs, anchors = results.contigs, results.features.anchors
    bins = Bins.reported(contigs, results.binning, results.markers, settings)
    bins.write(folder, results.assembly, results.binning.confidence)
    depth, verdicts = write_reads_tables(folder, bins, results.libraries, settings, threads)
    statistics = pl.DataFrame(bins.statistics(results.markers, depth))
    write_table(folder / "bin_stats.tsv", statistics)
    write_contig_map(folder, bins, depth, (anchors, results.embedding.vectors))
    columns, values = feature_values(results.features, results.embedding)
    named = {"contig": contigs.take(anchors).names, **dict(zip(columns, values.T, strict=True))}
    write_table(folder / "features.tsv", named, decimals=5)
    write_abin(folder / "run.abin", contigs, bins.labels, results.markers, (anchors, values))
    if not bins.names:
        log.warning("No bin: %s", _why_no_bin(results, settings))
    return statistics.with_columns(verdicts)


def write_reads_tables(
    folder: Path, bins: Bins, libraries: Libraries, settings: Settings, threads: int
) -> tuple[Floats, pl.Series]:
    """Depth and damage. Returns each contig's depth, and each bin's damage class."""
    write_table(folder / "depth.tsv", depths := depth_table(bins.contigs, libraries))
    if known := aligned(libraries):
        per_bin = write_damage(folder, bins, known, settings, threads)
    else:
        per_bin = write_unknown_damage(folder, bins, libraries)
    return depths["totalAvgDepth"], per_bin["damage_class"]


def _why_no_bin(results: Results, settings: Settings) -> str:
    if not len(results.features.anchors):
        return f"no contig has {max(settings.min_length, settings.anchor_length)} bp (--anchor-length)"
    size, n50 = settings.min_bin_size, settings.min_bin_n50
    return f"no cluster has {size} bp (--min-bin-size) at an N50 of {n50} bp (--min-bin-n50)"
