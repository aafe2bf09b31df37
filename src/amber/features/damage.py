"""Each library's damage values per contig, and the summary that weighs the encoder's negatives."""

from typing import NamedTuple

import numpy as np

from amber.core.arrays import Floats, Ints, ratio, slices
from amber.core.parallel import gather
from amber.damage.curve import Substitutions, background, deamination, fit_curve
from amber.damage.library import LibraryDamage
from amber.damage.populations import molecules_by_hit
from amber.reads import layout
from amber.reads.evidence import Pool, ReadEvidence, fragment_lengths
from amber.settings import Settings

ANCIENT_ABOVE, MODERN_BELOW = 0.6, 0.4
HALF_CONFIDENT_READS = 60


class DamageFeatures(NamedTuple):
    columns: list[str]
    values: Floats
    summary: Floats  # per contig: confidence, terminal damage, ancient share, the share's variance


def column_names(positions: int) -> list[str]:
    terminal = [f"{kind}_{position + 1}" for kind in ("ct_5p", "ga_3p") for position in range(positions)]
    fragments = ["fragment_mean", "fragment_sd", "log_depth_ancient", "log_depth_modern"]
    return [*terminal, "lambda5", "lambda3", *fragments, "tc_5p", "ct_3p", "other_5p", "other_3p"]


def damage_features(
    libraries: list[ReadEvidence], rows: Ints, settings: Settings, threads: int = 1
) -> DamageFeatures:
    if not libraries:
        names = column_names(settings.damage_positions)
        unknown = np.full((len(rows), len(names)), np.nan, np.float32)
        return DamageFeatures(names, unknown, np.zeros((len(rows), 4), np.float32))
    values, sums = [], np.zeros((len(rows), 6))
    for library, whole in zip(libraries, LibraryDamage.of_each(libraries, settings), strict=True):
        library_values, library_sums = _of_library(library, whole, rows, settings.damage_positions, threads)
        values.append(library_values)
        sums += library_sums
    changed, sites, ancient, judged, weight, squared_weight = sums.T
    effective_reads = ratio(weight**2, squared_weight, empty=0)
    share = ratio(ancient, judged, empty=0)
    summary = [
        effective_reads / (effective_reads + HALF_CONFIDENT_READS),
        ratio(changed, sites, empty=0),
        share,
        share * (1 - share) / (effective_reads + 1),
    ]
    names = column_names(settings.damage_positions)
    if len(libraries) > 1:
        kind = "pool" if isinstance(libraries[0], Pool) else "lib"
        names = [f"{name}_{kind}{number + 1}" for number in range(len(libraries)) for name in names]
    return DamageFeatures(names, np.hstack(values), np.column_stack(summary).astype(np.float32))


def _of_library(
    library: ReadEvidence, whole: LibraryDamage, rows: Ints, positions: int, threads: int
) -> tuple[Floats, Floats]:
    depth, (mean_length, length_sd) = library.depth, fragment_lengths(library.classes[:], library.totals[:])
    values = np.empty((len(rows), len(column_names(positions))), np.float32)
    sums = np.empty((len(rows), 6))

    def fill(batch: slice) -> None:
        contigs = rows[batch]
        substitution_counts = library.substitution_counts[contigs]
        damage = deamination(substitution_counts, whole.single_stranded)
        molecules = molecules_by_hit(library.classes[contigs])
        posterior = whole.ancient_posteriors(molecules)
        bases = molecules * np.append(layout.CLASS_LENGTHS, np.median(layout.CLASS_LENGTHS))
        depth_per_base = ratio(depth[contigs], bases.sum((1, 2)), empty=0) if whole.is_damaged else np.nan
        near = substitution_counts[:, :, :positions].sum(axis=2, dtype=np.float64)
        other = near[..., layout.OTHER] + near[..., layout.G_A] * (1, 0) + near[..., layout.T_C] * (0, 1)
        values[batch] = np.column_stack([
            *deamination(substitution_counts[:, :, :positions], single_stranded=False).rate.swapaxes(0, 1),
            fit_curve(damage, background(substitution_counts)).decay,
            mean_length[contigs],
            length_sd[contigs],
            np.log1p(depth_per_base * (bases * (posterior > ANCIENT_ABOVE)).sum((1, 2))),
            np.log1p(depth_per_base * (bases * (posterior < MODERN_BELOW)).sum((1, 2))),
            Substitutions.of(near[:, layout.FIVE_PRIME], layout.T_SITES, layout.T_C).rate,
            Substitutions.of(near[:, layout.THREE_PRIME], layout.C_SITES, layout.C_T).rate,
            ratio(other, near[..., layout.SITES].sum(axis=2)),
        ])  # fmt: skip
        # A read weighs by how surely it belongs to either population.
        weight = np.abs(2 * posterior - 1)
        terms = (posterior, np.isfinite(posterior), weight, weight**2)
        terminal = (table[:, :, 0].sum(axis=1) for table in damage)
        sums[batch] = np.column_stack([*terminal, *(np.nansum(molecules * term, (1, 2)) for term in terms)])

    gather(fill, slices(len(rows), 2048), threads)
    return values, sums
