"""Which clusters are reported as bins, and the files that describe them."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import numpy as np
import polars as pl

from amber.arrays import UNBINNED, Floats, Ints, Numbers, groups, labels_of
from amber.assignments import read_assignments
from amber.binning import Binning, is_fragmentary
from amber.contigs import Contigs, n50
from amber.genes.tokens import tokenise
from amber.markers.domains import assign_domains, is_prokaryote, sequence_traits
from amber.markers.quality import Markers
from amber.output.tables import write_table
from amber.settings import Settings

LONGEST_STEM = 240
BLEND_DUPLICATES = 0.0007  # 1.75% of the markers at 50% completeness, and 5.7% at 90%
TRAITS_SAMPLE = 500_000  # bases of a bin from which its domain is judged
BIN_FILES = (
    "bins/*",
    "bin_*.fa",
    "unbinned.fa",
    "contig_bins.tsv",
    "bin_stats.tsv",
    "bin_confidence.tsv",
    "run.abin",
)


def _file_stem(name: str) -> str:
    """Percent-encoded and, if that is too long for a file system, cut and told apart by a hash."""
    stem = quote(name, safe=" ")
    return (
        stem
        if len(stem) <= LONGEST_STEM
        else f"{stem[: LONGEST_STEM - 20]}-{sha256(name.encode()).hexdigest()[:16]}"
    )


@dataclass(frozen=True, eq=False)
class Bins:
    """Named, disjoint sets of contigs."""

    contigs: Contigs
    names: list[str]
    members: list[Ints]

    @classmethod
    def reported(cls, contigs: Contigs, binning: Binning, markers: Markers, settings: Settings) -> Self:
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
        return cls(contigs, [f"bin_{number + 1}" for number in range(len(members))], members)

    @classmethod
    def read(cls, path: Path | None, contigs: Contigs) -> Self:
        """Any binner's bins, in the natural order of their names; none without a path."""
        found = read_assignments(path, contigs) if path else {}
        return cls(contigs, list(found), list(found.values()))

    @property
    def labels(self) -> Ints:
        return labels_of(self.members, len(self.contigs))

    def write_each(self, folder: Path, sequences: Contigs) -> None:
        """One FASTA file per bin, of these contigs or of another version of them."""
        folder.mkdir()
        for name, found in zip(self.names, self.members, strict=True):
            sequences.take(found).write_fasta(folder / f"{_file_stem(name)}.fa")

    def mean(self, values: Floats) -> Floats:
        """Each bin's mean of a value per contig, weighted by length."""
        return np.array(
            [np.average(values[found], weights=self.contigs.lengths[found]) for found in self.members]
        )

    def _traits(self, found: Ints) -> Ints:
        sample = self.contigs.take(found[:: 1 + self.contigs.lengths[found].sum() // TRAITS_SAMPLE])
        return sequence_traits(sample, tokenise(sample))

    def statistics(self, markers: Markers, depth: Floats) -> dict[str, Any]:
        quality, lengths = markers.quality(self.labels), self.contigs.lengths
        bases = np.array([lengths[found].sum() for found in self.members], np.int64)
        domains = assign_domains(markers, self.members, bases, list(map(self._traits, self.members)))
        tiers = np.select([quality.high, quality.medium], ["high", "medium"], "low")

        def if_judged(values: Numbers) -> pl.Series:
            return pl.Series(values).scatter(np.flatnonzero(~is_prokaryote(domains)), None)

        return {
            "bin": self.names,
            "contigs": [len(found) for found in self.members],
            "total_bp": bases,
            "mean_coverage": self.mean(depth),
            "mean_gc": self.mean(self.contigs.gc),
            "completeness": if_judged(quality.completeness),
            "contamination": if_judged(quality.contamination),
            "tier": if_judged(tiers),
            "domain": domains,
            "n50": [n50(lengths[found]) for found in self.members],
        }

    def write(self, folder: Path, assembly: Contigs, confidence: Floats) -> None:
        """`assembly` has every contig of the input, those too short to bin included."""
        self.write_each(folder / "bins", self.contigs)
        labels = self.labels
        binned = np.flatnonzero(labels != UNBINNED)
        names = [self.contigs.names[contig] for contig in binned]
        taken = set(names)
        assembly.take(np.flatnonzero([name not in taken for name in assembly.names])).write_fasta(
            folder / "unbinned.fa"
        )
        pairs = {"contig": names, "bin": [self.names[label] for label in labels[binned]]}
        write_table(folder / "contig_bins.tsv", pairs, header=False)
        write_table(folder / "bin_confidence.tsv", pairs | {"confidence": confidence[binned]})
