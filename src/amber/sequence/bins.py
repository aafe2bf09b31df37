"""Bins: a binning under the names that users see."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amber.core.arrays import Floats, Ints, labels_of
from amber.core.names import file_stem
from amber.sequence.contigs import Contigs

UNBINNED_NAME = "unbinned"


@dataclass(frozen=True, eq=False)
class Bins:
    """Named, disjoint sets of contigs."""

    contigs: Contigs
    names: list[str]
    members: list[Ints]

    @property
    def labels(self) -> Ints:
        return labels_of(self.members, len(self.contigs))

    @property
    def bases(self) -> Ints:
        return np.array([self.contigs.lengths[found].sum() for found in self.members], np.int64)

    def write_each(self, folder: Path, sequences: Contigs) -> None:
        """One FASTA file per bin, of these contigs or of another version of them."""
        folder.mkdir()
        for name, found in zip(self.names, self.members, strict=True):
            sequences.take(found).write_fasta(folder / f"{file_stem(name)}.fa")

    def mean(self, values: Floats) -> Floats:
        """Each bin's mean of a value per contig, weighted by length."""
        return np.array(
            [np.average(values[found], weights=self.contigs.lengths[found]) for found in self.members]
        )
