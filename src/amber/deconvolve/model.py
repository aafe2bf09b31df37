"""What is believed of each contig's reads before their own bases are looked at."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from amber.core.arrays import UNBINNED, Bools, Floats, Ints, Numbers, batches, converge, ratio, sum_by
from amber.damage.contigs import Hypotheses
from amber.damage.curve import background, deamination, fit_curve
from amber.damage.groups import UNDETERMINED, GroupDamage
from amber.damage.library import LibraryDamage
from amber.damage.populations import molecules_by_hit
from amber.reads import layout
from amber.reads.evidence import ReadEvidence, fragment_lengths

# A contig's ancient share: none, its group's with the log odds moved by these, or all.
OFFSETS = np.array([-np.inf, -3, -2, -1.2, -0.5, 0, 0.5, 1.2, 2, 3, np.inf])
MAX_PRIOR_STEPS = 24
SURE = 0.99
CERTAIN_ODDS = 30.0
REACH = 32  # damage is constant from this far inside a molecule
# Unbinned contigs are grouped by the mean and spread of their fragments' lengths.
MOLECULES_PER_GROUP = 60_000
MAX_MEAN_LEVELS, MAX_SPREAD_LEVELS = 16, 4


class ReadModel(NamedTuple):
    group: Ints  # per contig
    has_verdict: Bools  # per contig
    prior_odds: Floats  # contig, library: the log odds that a molecule is ancient
    length_odds: Floats  # group, library, length class
    damage: Floats  # group, library, end, distance: in ancient molecules
    single_stranded: Bools  # per library
    is_rescaled: Bools  # per library


def fit_read_model(
    libraries: list[ReadEvidence], library_damage: list[LibraryDamage], bins: Ints
) -> ReadModel:
    group = _groups(libraries, bins)
    groups = GroupDamage.of(libraries, library_damage, group, group.max() + 1)
    unbinned = GroupDamage.of(libraries, library_damage, np.where(bins == UNBINNED, 0, UNBINNED), 1)
    is_loose = np.arange(group.max() + 1) > bins.max()
    groups = replace(groups, is_part_of_mixture=is_loose & unbinned.has_two_populations)
    hypotheses = Hypotheses.of(groups, library_damage)
    lengths = [table.sum(axis=2) for table in (hypotheses.ancient, hypotheses.modern)]
    length_odds = np.log(lengths[0] / lengths[1])
    length_odds[..., layout.UNSIZED] = 0
    tables: tuple[Numbers, ...] = (
        group,
        (groups.verdict[0] != UNDETERMINED)[group],
        _prior_odds(libraries, group, groups, hypotheses).astype(np.float32),
        length_odds.astype(np.float32),
        _ancient_damage(groups, library_damage).astype(np.float32),
        groups.libraries.single_stranded,
        np.array([whole.is_rescaled for whole in library_damage]),
    )
    # In one layout for any number of libraries, so that the kernels are compiled once.
    return ReadModel(*map(np.ascontiguousarray, tables))


def _groups(libraries: list[ReadEvidence], bins: Ints) -> Ints:
    """Bins, then groups of the other contigs. Damage plays no part, so its estimate stays unbiased."""
    group, loose = bins.astype(np.int64), np.flatnonzero(bins == UNBINNED)
    classes = sum(
        library.classes[loose][..., : layout.HALF_FRAGMENTS + 1].astype(np.int64) for library in libraries
    )
    totals = sum(library.totals[loose].astype(np.int64) for library in libraries)
    mean, sd = (np.nan_to_num(values) for values in fragment_lengths(np.asarray(classes), np.asarray(totals)))
    molecules = sum(library.molecules[loose] for library in libraries) + np.full(len(loose), 1e-9)
    wanted = max(1, int(molecules.sum() // MOLECULES_PER_GROUP))
    mean_levels = min(wanted, MAX_MEAN_LEVELS)
    spread_levels = min(wanted // mean_levels, MAX_SPREAD_LEVELS)
    # Half by molecules and half by contigs, so that shallow modern genomes get levels of their own.
    weight = ratio(molecules, molecules.sum()) + ratio(np.ones(len(loose)), np.array(len(loose)))

    def levels(values: Floats, rows: Ints, count: int) -> Ints:
        order = np.argsort(values[rows], kind="stable")
        level = np.empty(len(rows), np.int64)
        level[order] = count * (np.cumsum(weight[rows][order]) - weight[rows][order] / 2) / weight[rows].sum()
        return level

    by_mean = levels(mean, np.arange(len(loose)), mean_levels)
    for level in np.unique(by_mean):
        rows = np.flatnonzero(by_mean == level)
        group[loose[rows]] = (
            bins.max() + 1 + level * spread_levels + levels(ratio(sd, mean, empty=0), rows, spread_levels)
        )
    return group


def _prior_odds(
    libraries: list[ReadEvidence], group: Ints, groups: GroupDamage, hypotheses: Hypotheses
) -> Floats:
    """Each contig's expected share, under a distribution of shares that EM learns for its group."""
    fits = np.empty((len(group), len(OFFSETS)))
    for rows in batches(np.full(len(group), len(libraries)), 20_000):
        molecules = molecules_by_hit(np.stack([library.classes[rows] for library in libraries], axis=1))
        fits[rows] = hypotheses.fits(molecules, group[rows], OFFSETS)
    # A group of one population has the other only where contigs insist on it.
    pure = np.where(groups.is_damaged[:, None], np.inf == OFFSETS, -np.inf == OFFSETS)
    usual = np.where(hypotheses.is_mixed[:, None], 1 / len(OFFSETS), 5 * pure + 1e-3)

    def posterior_under(weights: Floats) -> Floats:
        return softmax(fits + np.log(weights)[group], axis=1)

    def next_weights(weights: Floats) -> Floats:
        return sum_by(group, posterior_under(weights), len(usual)) + usual

    posterior = posterior_under(converge(next_weights, usual, MAX_PRIOR_STEPS))
    sure = posterior.max(axis=1) > SURE
    posterior[sure] = posterior[sure] > SURE
    shares = hypotheses.shares(OFFSETS)
    share = np.column_stack(
        [np.vecdot(shares[group, library], posterior) for library in range(len(libraries))]
    )
    return logit(share.clip(0, 1)).clip(-CERTAIN_ODDS, CERTAIN_ODDS)


def _ancient_damage(groups: GroupDamage, library_damage: list[LibraryDamage]) -> Floats:
    """A group's own curve where it shows damage in a library, and else that library's."""
    rates = []
    for number, whole in enumerate(library_damage):
        here = groups.substitution_counts[:, number]
        # The whole library is one more row.
        substitution_counts = np.concatenate([here, here.sum(axis=0, keepdims=True)])
        ancient, every = (
            table[:, number].sum(axis=1) for table in (groups.ancient_molecules, groups.molecules)
        )
        share = ratio(np.append(ancient, ancient.sum()), np.append(every, every.sum()), empty=0)
        own = np.append(groups.hit_rate[:, number] > 0, whole.is_damaged)
        observed, floor = (
            deamination(substitution_counts, whole.single_stranded),
            background(substitution_counts),
        )
        fitted = fit_curve(observed, floor).rates(REACH)
        # Damage does not fade to nothing inside a molecule. Half of what is left at the last positions stays.
        inner = (
            ratio(observed.changed[..., -2:].sum(-1), observed.sites[..., -2:].sum(-1), empty=0)
            - floor[:, None]
        )
        rate = ratio(np.maximum(fitted, inner[..., None] / 2), (share * own)[:, None, None], empty=0).clip(
            0, 0.95
        )
        rates.append(np.where(own[:-1, None, None], rate[:-1], rate[-1]))
    return np.stack(rates, axis=1)
