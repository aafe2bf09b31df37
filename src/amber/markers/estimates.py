"""A bin's completeness and contamination as shares of its bases, with intervals.

Markers are few, and lie in a few operons. So they only update what the contigs suggest: short contigs mean
that shorter ones were lost, and refinement knows which contigs are doubtful and which it left out.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, softmax, xlogy

from amber.core.arrays import Floats, Ints
from amber.markers.lineages import CORE, LINEAGES, WIDESPREAD
from amber.markers.quality import LACKS_START, Markers, tiers
from amber.sequence.bins import Bins
from amber.sequence.contigs import n50
from amber.sequence.membership import Membership

# Log odds of a base being missing, or foreign.
GRID = np.linspace(-9, 5, 281)
INTERVAL = 0.05, 0.95
TAIL_FREEDOM = 3.0


class Prior(NamedTuple):
    """Student's t of log odds, around the log of a sum of what is known."""

    per_root_contig: float  # each break in a genome is a chance to lose a piece, or to take a wrong one
    per_doubt: float  # for each share of the bin that refinement left out, or doubts
    spread: float
    trust: float  # how much of their number the markers are worth, beside this

    def log_density(self, contigs: int, doubt: float, more: float = 0) -> Floats:
        centre = np.log(self.per_root_contig * np.sqrt(contigs) + self.per_doubt * doubt + more)
        return _log_t((GRID - centre) / self.spread)


# Of the missing share and of the foreign share: with refinement's probabilities, and without them.
AIDED = Prior(0.0001, 0.9, 0.75, 0.5), Prior(0.00001, 0.2, 1.05, 0.4)
UNAIDED = Prior(0.004, 0, 1.2, 1.0), Prior(0.0003, 0, 1.3, 0.6)
# The odds of a base lying in a contig below the shortest are this power of shortest / N50.
UNASSEMBLED_POWER, LONGEST_CUT = 1.9, 2500
# A marker is found from a third of its gene, and conserved genes assemble best. So in a fragmented bin,
# markers are found more often than bases are: by these log odds, times the share of them that are cut.
CUT_GAIN = 3.0
NATIVE_DUPLICATES, FOREIGN_MARKERS = 0.007, 0.5  # of a pure genome; and relative to its density of markers


class Estimate(NamedTuple):
    """Percentages: the mean and the 90% interval."""

    completeness: float
    completeness_low: float
    completeness_high: float
    contamination: float
    contamination_low: float
    contamination_high: float
    reduced: bool  # whether it is likelier than not of a lineage that lacks many markers


def estimate_bins(bins: Bins, markers: Markers, membership: Membership | None = None) -> pl.DataFrame:
    """A row per bin: the fields of `Estimate`, and its `tier`."""
    doubts = [None] * len(bins.names) if membership is None else membership.left_out + membership.foreign
    rows = [
        estimate_quality(markers, found, bins.contigs.lengths[found], doubt)
        for found, doubt in zip(bins.members, doubts, strict=True)
    ]
    table = pl.DataFrame(rows, Estimate.__annotations__, orient="row")
    # As the table shows them, so that the tier follows from it.
    table = table.with_columns(pl.selectors.float().round(2))
    return table.with_columns(tier=tiers(table["completeness"].to_numpy(), table["contamination"].to_numpy()))


def estimate_quality(markers: Markers, contigs: Ints, lengths: Ints, doubtful: float | None) -> Estimate:
    """`lengths` are of a bin's `contigs`, and `doubtful` its bases that may be foreign or left out."""
    missing, foreign = _posteriors(markers, contigs, lengths, doubtful)
    completeness, high, low = 100 - _summary(missing.sum(axis=0))
    reduced = missing[[each.is_reduced for each in LINEAGES]].sum() > 0.5
    contamination, least, most = _summary(foreign)
    # No bin can be shown to be short of perfect by less than a part in a thousand.
    return Estimate(
        completeness,
        low,
        np.ceil(10 * high) / 10,
        contamination,
        np.floor(10 * least) / 10,
        most,
        bool(reduced),
    )


def _posteriors(
    markers: Markers, contigs: Ints, lengths: Ints, doubtful: float | None
) -> tuple[Floats, Floats]:
    """Over GRID: of the missing share, by lineage, and of the foreign share."""
    hits, bases = markers.hits_in([contigs]), lengths.sum()
    quality, is_found = markers.assess(hits), hits[0].any(axis=1)
    weights = markers.weights[quality.domain[0]] / 100
    witnesses = _witnesses(markers.presence[contigs] @ weights, weights, markers, quality.domain[0])
    (absence, mixing), doubt = UNAIDED if doubtful is None else AIDED, (doubtful or 0) / bases

    shortest = min(np.quantile(lengths, 0.02), LONGEST_CUT)
    unassembled = (shortest / max(n50(lengths), shortest)) ** UNASSEMBLED_POWER
    cut = hits[..., LACKS_START:].sum() / max(1, hits.sum())
    seen = expit(CUT_GAIN * cut - GRID)
    # Each is worth a whole set. Some have second copies, so they speak only of what is missing.
    further = np.isin(markers.names, WIDESPREAD) & (weights == 0)
    weights = weights + further / len(list(markers.sets.values())[quality.domain[0]])
    is_core, missing = np.isin(markers.names, list(CORE)) | further, []
    for lineage in LINEAGES:
        fit = _log_t(np.log(bases / expit(-GRID) / lineage.size) / lineage.size_spread, 8) - np.log(
            lineage.size_spread
        )
        for group, kept in ((is_core, lineage.core), (~is_core, lineage.others)):
            worth = absence.trust * witnesses * weights * group
            found, lost = worth @ is_found, worth @ ~is_found
            fit += xlogy(found, kept * seen) + xlogy(lost, 1 - kept * seen)
        missing.append(
            np.log(lineage.frequency) + fit + absence.log_density(len(contigs), doubt, unassembled)
        )

    # Foreign markers show only where they double the genome's own.
    own = quality.completeness[0] / 100
    expected = witnesses * (NATIVE_DUPLICATES * own + FOREIGN_MARKERS * np.exp(GRID) * own**2) + 1e-9
    doubled = witnesses * quality.contamination[0] / 100
    mixed = mixing.trust * (xlogy(doubled, expected) - expected) + mixing.log_density(len(contigs), doubt)
    return softmax(missing), softmax(mixed)


def _witnesses(carried: Floats, weights: Floats, markers: Markers, domain: int) -> float:
    """How many independent markers the sets are worth, where some contigs carry several."""
    sets = len(list(markers.sets.values())[domain])
    on_contigs = carried.sum() / (carried @ carried) if carried.any() else sets
    return min(sets, max(on_contigs, sets / 2))


def _log_t(steps: Floats, freedom: float = TAIL_FREEDOM) -> Floats:
    return -(freedom + 1) / 2 * np.log1p(steps**2 / freedom)


def _summary(posterior: Floats) -> Floats:
    """The mean and the interval, in percent."""
    mean = posterior @ expit(GRID)
    low, high = expit(np.interp(INTERVAL, posterior.cumsum() - posterior / 2, GRID))
    # A long tail can draw the mean beyond the interval.
    return 100 * np.array([mean, min(low, mean), max(high, mean)])
