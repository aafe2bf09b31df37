"""The counts in deconvolution_stats.tsv and deconvolution_per_bin.tsv."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from amber.core.arrays import Numbers, ratio, slices, sum_by
from amber.deconvolve.consensus import UNCALLED
from amber.deconvolve.model import ReadModel
from amber.deconvolve.split_bam import AGES, ages_of, posteriors
from amber.deconvolve.spool import Spool
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs

MOLECULES_AT_ONCE = 1 << 20


class ReadCounts(NamedTuple):
    """By contig or by bin. A pair counts once."""

    total_reads: Numbers
    ancient_reads: Numbers
    modern_reads: Numbers
    judged_reads: Numbers  # those that have a probability of being ancient
    expected_ancient: Numbers  # the sum of those probabilities


class BaseCounts(NamedTuple):
    ancient_called: Numbers
    modern_called: Numbers
    corrected: Numbers  # ancient calls that differ from the contig
    strain_differences: Numbers


class Statistics(NamedTuple):
    length: Numbers
    reads: ReadCounts
    bases: BaseCounts

    def of_bins(self, bins: Bins) -> "Statistics":
        total = partial(sum_by, bins.labels, count=len(bins.names))
        reads, bases = ReadCounts(*map(total, self.reads)), BaseCounts(*map(total, self.bases))
        return Statistics(total(self.length), reads, bases)

    def table(self, key: str, names: list[str]) -> pl.DataFrame:
        counts = {"length": self.length} | self.reads._asdict()
        fraction = ratio(counts.pop("expected_ancient"), counts.pop("judged_reads"))
        columns = {key: names} | counts | {"ancient_fraction": fraction} | self.bases._asdict()
        return pl.DataFrame(columns).cast(dict.fromkeys([*counts, *BaseCounts._fields], pl.Int64))


def count_reads(spool: Spool, molecules: int, model: ReadModel) -> ReadCounts:
    sums = np.zeros((len(model.group), len(ReadCounts._fields)))
    for rows in slices(molecules, MOLECULES_AT_ONCE):
        contig, posterior = posteriors(spool, rows, model.has_verdict)
        age = ages_of(posterior)
        each = ReadCounts(
            total_reads=np.ones(len(age)),
            ancient_reads=age == AGES.index("ancient"),
            modern_reads=age == AGES.index("modern"),
            judged_reads=np.isfinite(posterior),
            expected_ancient=np.nan_to_num(posterior),
        )
        sums += sum_by(contig, np.column_stack(each), len(sums))
    return ReadCounts(*sums.T)


def count_bases(assembly: Contigs, ancient: Contigs, modern: Contigs) -> BaseCounts:
    counts = np.empty((len(assembly), len(BaseCounts._fields)))
    for row in range(len(assembly)):
        given, old, new = (
            np.frombuffer(each.sequence(row).upper(), np.uint8) for each in (assembly, ancient, modern)
        )
        in_old, in_new = old != UNCALLED, new != UNCALLED
        each = BaseCounts(in_old, in_new, in_old & (old != given), in_old & in_new & (old != new))
        counts[row] = list(map(np.count_nonzero, each))
    return BaseCounts(*counts.T)
