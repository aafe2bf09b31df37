"""Which clusters are reported as bins, and the files that describe them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from amber.core.arrays import UNBINNED, Floats, Ints, Numbers, groups
from amber.core.tables import append_table, write_table
from amber.markers.domains import assign_domains, is_prokaryote, sequence_traits
from amber.markers.estimates import estimate_bins
from amber.markers.quality import Markers
from amber.sequence.binning import Binning, is_fragmentary
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs, n50
from amber.sequence.membership import Membership
from amber.sequence.tokens import tokenise
from amber.settings import Settings

BLEND_DUPLICATES = 0.0007  # 1.75% of the markers at 50% completeness, and 5.7% at 90%
TRAITS_SAMPLE = 500_000  # bases of a bin from which its domain is judged
BIN_FILES = (
    "bins/*",
    "bin_*.fa",
    "unbinned.fa",
    "contig_bins.tsv",
    "bin_stats.tsv",
    "bin_confidence.tsv",
    "bins.cami",
    "run.abin",
)


def reported_bins(contigs: Contigs, binning: Binning, markers: Markers, settings: Settings) -> Bins:
    """The clusters that pass for genomes, largest first."""
    quality = markers.quality(binning.labels)
    # Two genomes' fragments share few markers while both are incomplete, so even a few must count.
    good = quality.medium & (quality.contamination < BLEND_DUPLICATES * quality.completeness**2)
    members = [
        found
        for found, is_one_genome in zip(groups(binning.labels), good, strict=True)
        if contigs.lengths[found].sum() >= max(1, settings.min_bin_size)
        and (is_one_genome or not is_fragmentary(contigs.lengths[found], settings.min_bin_n50))
    ]
    members.sort(key=lambda found: (-contigs.lengths[found].sum(), found[0]))
    return Bins(contigs, [f"bin_{number + 1}" for number in range(len(members))], members)


def bin_statistics(
    bins: Bins, markers: Markers, depth: Floats, membership: Membership | None = None
) -> dict[str, Any]:
    """The columns of bin_stats.tsv. `depth` is each contig's."""
    lengths, raw = bins.contigs.lengths, markers.assess(markers.hits_in(bins.members))
    domains = assign_domains(
        markers, bins.members, bins.bases, [_traits(bins, found) for found in bins.members]
    )
    estimates = estimate_bins(bins, markers, membership)

    def if_judged(values: Numbers | pl.Series) -> pl.Series:
        return pl.Series(values).scatter(np.flatnonzero(~is_prokaryote(domains)), None)

    return {
        "bin": bins.names,
        "contigs": [len(found) for found in bins.members],
        "total_bp": bins.bases,
        "mean_coverage": bins.mean(depth),
        "mean_gc": bins.mean(bins.contigs.gc),
        **{name: if_judged(estimates[name]) for name in ("completeness", "contamination", "tier")},
        "domain": domains,
        "n50": [n50(lengths[found]) for found in bins.members],
        **{each.name: if_judged(each) for each in estimates.drop("completeness", "contamination", "tier")},
        "marker_completeness": if_judged(raw.completeness),
        "marker_contamination": if_judged(raw.contamination),
    }


def _traits(bins: Bins, found: Ints) -> Ints:
    sample = bins.contigs.take(found[:: 1 + bins.contigs.lengths[found].sum() // TRAITS_SAMPLE])
    return sequence_traits(sample, tokenise(sample))


def write_bins(bins: Bins, folder: Path, assembly: Contigs, confidence: Floats, title: str) -> None:
    """`assembly` has every contig of the input, those too short to bin included."""
    bins.write_each(folder / "bins", bins.contigs)
    labels = bins.labels
    binned = np.flatnonzero(labels != UNBINNED)
    names = [bins.contigs.names[contig] for contig in binned]
    taken = set(names)
    assembly.take(np.flatnonzero([name not in taken for name in assembly.names])).write_fasta(
        folder / "unbinned.fa"
    )
    pairs = {"contig": names, "bin": [bins.names[label] for label in labels[binned]]}
    write_table(folder / "contig_bins.tsv", pairs, header=False)
    # CAMI's evaluation matches a binning to its gold standard by this name.
    sample = re.sub(r"[^A-Za-z0-9._]", "_", title) or "assembly"
    (folder / "bins.cami").write_text(f"@Version:0.9.1\n@SampleID:{sample}\n\n@@SEQUENCEID\tBINID\n")
    append_table(folder / "bins.cami", pairs, header=False)
    write_table(folder / "bin_confidence.tsv", pairs | {"confidence": confidence[binned]})
