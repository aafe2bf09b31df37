"""What every kind of evidence offers to the mixture, and the few things that they share.

A component is a bin, or a group of contigs that will not be reported but must not end up in one. A term is
one kind of evidence. Fitted to the components' members, it gives a model that scores contigs against them.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np

from amber.core.arrays import Floats, Ints, Numbers, offsets_of, thinned
from amber.core.compiled import kernel

TYPICAL_LENGTH, LONGEST_TREND = 3000, 40_000
MAX_SUBSET = 600  # contigs of a component that its reads are fitted to


class Weight(NamedTuple):
    """A term's scores are multiplied by `typical` × (length / TYPICAL_LENGTH) ^ `power`."""

    typical: float
    power: float = 0.0
    is_learned: bool = True
    guides_splits: bool = True  # whether it can tell two relatives apart before either is known

    def at(self, lengths: Floats) -> Floats:
        return np.float32(self.typical) * np.exp(np.float32(self.power) * relative_length(lengths))[:, None]


class Scores(NamedTuple):
    """Log likelihoods, each contig's up to a constant."""

    candidates: Floats  # contig, candidate
    no_bin: Floats | None = None  # None if the term can only rank bins against each other
    belonging: Floats | float = 0.0  # unweighted log odds that the contig is like any candidate at all


class Model(Protocol):
    """`home` is the component that each contig was fitted to, or UNBINNED."""

    def propose(self, contigs: Ints, weights: Floats, rank: Floats) -> None:
        """Add rough, weighted scores to `rank` (contig, component), if the term has a quick way to them."""

    def score(self, contigs: Ints, candidates: Ints, home: Ints) -> Scores:
        """`candidates` has a row of components for each contig."""


class Term(Protocol):
    @property
    def weight(self) -> Weight:
        """Before the assembly has been seen."""

    def learn(self, genomes: list[Ints]) -> Self:
        """With what all genomes have in common, such as how their contigs vary, improved from these."""

    def fit(self, members: list[Ints]) -> Model: ...


class ContigSubset(NamedTuple):
    """Evenly spaced contigs of each component, component by component."""

    contigs: Ints
    owner: Ints
    starts: Ints

    @classmethod
    def of(cls, members: list[Ints], most: int = MAX_SUBSET) -> "ContigSubset":
        chosen = [thinned(contigs, most) for contigs in members]
        sizes = np.array([len(contigs) for contigs in chosen])
        return cls(np.concatenate(chosen), np.repeat(np.arange(len(members)), sizes), offsets_of(sizes)[:-1])

    def total(self, values: Floats | Ints) -> Floats:
        """Sums by component of values that have a row per chosen contig."""
        return np.add.reduceat(values, self.starts, dtype=np.float64)

    def quantile(self, values: Floats, share: float) -> Floats:
        parts = np.split(values, self.starts[1:])
        return np.array([np.sort(part, axis=0)[int(share * len(part))] for part in parts])


def relative_length(lengths: Numbers) -> Floats:
    """Its logarithm. Beyond LONGEST_TREND, more sequence no longer makes a contig more like its genome."""
    return np.log(lengths.clip(max=LONGEST_TREND) / TYPICAL_LENGTH, dtype=np.float32)


def read_covariates(gc: Floats, lengths: Numbers) -> Floats:
    """What moves a contig's reads within its genome: GC content, and how much of it is near an end."""
    return np.column_stack([gc - 0.5, 1 / lengths]).astype(np.float32)


@kernel
def _below_highest(table: Floats) -> tuple[Floats, Floats]:
    """Each row's highest value, and the table less those."""
    tops, below = np.empty(len(table), table.dtype), np.empty_like(table)
    for row in range(len(table)):
        top = table[row, 0]
        for column in range(1, table.shape[1]):
            top = max(top, table[row, column])
        for column in range(table.shape[1]):
            below[row, column] = table[row, column] - top
        tops[row] = top
    return tops, below


def log_sum_exp(values: Floats) -> Floats:
    """Over the last axis, which is kept. Several times faster than SciPy's on narrow tables."""
    tops, below = _below_highest(np.ascontiguousarray(values).reshape(-1, values.shape[-1]))
    sums = np.exp(below, out=below) @ np.ones(values.shape[-1], values.dtype)
    return (tops + np.log(sums)).reshape(*values.shape[:-1], 1)


def log_density(value: Floats, variance: Floats | float, freedom: Floats | float) -> Floats:
    """Student's t, without the constant that depends on its degrees of freedom alone."""
    # On most processors, NumPy's log1p takes ten times as long as its log.
    return -(np.log(variance) + (freedom + 1) * np.log(1 + value**2 / (freedom * variance))) / 2
