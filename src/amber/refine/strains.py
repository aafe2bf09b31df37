"""A mixed genome's contigs are carried by both of its strains, by the ancient one, or by the modern one."""

import numpy as np

from amber.arrays import Bools
from amber.damage.populations import fit_populations, pooled_ancient
from amber.reads import layout as at
from amber.refine.abundance import Profiles, Sample, log_length_moments
from amber.refine.signals import DAMAGE, DEPTH, LENGTH, SHARE, Signals

BOTH, ANCIENT_ONLY, MODERN_ONLY = range(3)
CARRIERS = 3
MIN_STRAIN_SHARE = 0.03  # of the molecules
# A strain's profile is inferred, not observed.
STRAIN_INFLATION = 2.0


def strain_profiles(signals: Signals, sample: Sample, both: Profiles) -> tuple[Profiles, Bools]:
    """CARRIERS rows for each component, and which components are mixed."""
    classes, pairings = (
        np.stack([sample.total(table) for table in tables], axis=1)
        for tables in zip(
            *(
                (library.classes[sample.contigs], library.pairings[sample.contigs, :, : at.HIT_POSITIONS])
                for library in signals.libraries
            ),
            strict=True,
        )
    )
    populations = fit_populations(classes, pairings)
    everything = populations.ancient + populations.modern
    molecules = everything.sum(axis=2)
    ancient, share = pooled_ancient(populations, signals.damaged)

    rows = both.take(np.repeat(np.arange(len(share)), CARRIERS))
    rate = np.exp(both.level[:, signals.family == DAMAGE])
    undamaged = np.minimum(populations.background + 1e-4, rate)
    for carrier, strain in ((ANCIENT_ONLY, ancient), (MODERN_ONLY, everything - ancient)):
        in_library = (strain.sum(axis=2) + 0.5) / (molecules + 1)
        overall = ((strain.sum(axis=(1, 2)) + 0.5) / (molecules.sum(axis=1) + 1))[:, None]
        mean, variance = log_length_moments(strain)
        damage = undamaged + (carrier == ANCIENT_ONLY) * (rate - undamaged) / in_library.clip(
            MIN_STRAIN_SHARE
        )
        level = rows.level[carrier::CARRIERS]
        level[:, signals.family == DEPTH] += np.log(overall)
        if SHARE in signals.family:
            level[:, signals.family == SHARE] += np.log(in_library / overall)
        level[:, signals.family == DAMAGE] = np.log(damage.clip(max=1))
        level[:, signals.family == LENGTH] += mean - log_length_moments(everything)[0]
        rows.length_variance[carrier::CARRIERS] = variance
        rows.inflation[carrier::CARRIERS, SHARE:] *= STRAIN_INFLATION
    return rows, (share > MIN_STRAIN_SHARE) & (share < 1 - MIN_STRAIN_SHARE)
