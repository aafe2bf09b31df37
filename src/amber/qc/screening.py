"""Finding the normal samples of a cohort that may hold anomalies."""

import numpy as np

from amber.core.arrays import Bools, Floats, robust_spread
from amber.qc.model import FEWEST_SUBJECTS, AnomalyModel, count_subjects
from amber.qc.samples import Sample
from amber.settings import Settings

SUSPECTED = 0.2
GROSS = 3.0  # robust standard deviations


def model_of_cohort(samples: list[Sample], settings: Settings, threads: int = 1) -> AnomalyModel:
    """Anomalies hide each other, so suspects are set aside, and all but the gross ones then let back in."""
    whole = AnomalyModel.fit(samples, settings, threads)
    if not whole.spaces:
        return whole

    def highest(model: AnomalyModel) -> Floats:
        scores = model.scores(model.distances(samples), len(samples))
        return np.nan_to_num(np.fmax.reduce(scores, axis=1, initial=np.nan))

    def refit(is_kept: Bools) -> AnomalyModel:
        kept = [samples[at] for at in np.flatnonzero(is_kept)]
        if is_kept.all() or count_subjects(kept) < FEWEST_SUBJECTS:
            return whole
        model = AnomalyModel.fit(kept, settings, threads, whole)
        return model if len(model.spaces) == len(whole.spaces) else whole

    scores = highest(whole)
    scores = highest(refit(scores <= np.quantile(scores, 1 - SUSPECTED)))
    return refit(scores <= np.median(scores) + GROSS * np.maximum(1, robust_spread(scores)))
