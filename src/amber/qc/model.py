"""The anomaly model: a detector per feature space, and one threshold for them all."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from amber.core.arrays import Bools, Floats, Ints, robust_spread
from amber.core.progress import log
from amber.core.storage import Part, Stage
from amber.errors import AmberError
from amber.qc.axes import Axes, DamageAxes, KmerAxes, TaxonAxes
from amber.qc.cloud import Cloud
from amber.qc.novelty import Novelty
from amber.qc.samples import Sample, subject_numbers
from amber.settings import Settings

SPACES: dict[str, type[Axes] | type[Novelty]] = {
    "kmers": KmerAxes,
    "taxonomy": TaxonAxes,
    "novelty": Novelty,
    "damage": DamageAxes,
}
FEWEST_SUBJECTS = 4  # for any score
SMALLEST_SPREAD = 0.1
# Changes that these spaces can see at all are gross, so the others get most of the false alarms to spend.
SCORE_OFFSETS = {"kmers": 2.0, "damage": 0.5}


def subjects_needed(rate: float) -> int:
    """A sample that outscores n normal subjects has a p-value of 1 / (n + 1)."""
    return max(FEWEST_SUBJECTS, math.ceil(1 / rate - 1 - 1e-9))


def count_subjects(samples: list[Sample]) -> int:
    return len({sample.subject for sample in samples})


@dataclass(frozen=True, eq=False)
class Space(Part):
    name: str
    fitted: Cloud | Novelty
    centre: Floats  # of each detector's distances
    spread: Floats
    held_out: Floats  # distances of the model's samples; NaN for those that lack this space

    @classmethod
    def of(
        cls, name: str, samples: list[Sample], settings: Settings, threads: int, earlier: Self | None
    ) -> Self:
        kind = SPACES[name]
        usable = list(filter(kind.has, samples))
        fitted: Cloud | Novelty
        if issubclass(kind, Novelty):
            fitted, distances = kind.calibrate(usable, threads)
        else:
            cloud = earlier.fitted if earlier and isinstance(earlier.fitted, Cloud) else None
            fitted, distances = Cloud.calibrate(kind, usable, settings, threads, cloud)
        spread = robust_spread(distances).clip(SMALLEST_SPREAD)
        return cls(name, fitted, np.median(distances, axis=0), spread, _spread_out(distances, samples, name))

    def distances(self, samples: list[Sample]) -> Floats:
        usable = list(filter(SPACES[self.name].has, samples))
        return _spread_out(self.fitted.distances(usable) if usable else self.held_out[:0], samples, self.name)

    def standardised(self, distances: Floats) -> Floats:
        return (distances - self.centre) / self.spread

    def score(self, distances: Floats) -> Floats:
        return self.standardised(distances) @ list(self.fitted.detectors.values()) - SCORE_OFFSETS.get(
            self.name, 0
        )


def _spread_out(distances: Floats, samples: list[Sample], space: str) -> Floats:
    table = np.full((len(samples), distances.shape[1]), np.nan)
    table[np.fromiter(map(SPACES[space].has, samples), bool)] = distances
    return table


class Verdict(NamedTuple):
    score: float
    p_value: float
    threshold: float  # infinite if there are too few subjects for the rate
    subjects: int  # that it was compared with


@dataclass(frozen=True, eq=False)
class AnomalyModel(Stage):
    false_alarm_rate: float
    seed: int
    samples: list[Sample]
    spaces: list[Space]

    @classmethod
    def fit(
        cls, samples: list[Sample], settings: Settings, threads: int = 1, earlier: Self | None = None
    ) -> Self:
        """From normal samples. An earlier model spares the search for DeepSVDD's design."""
        check_comparable(samples)
        known = {space.name: space for space in earlier.spaces} if earlier else {}
        spaces = [
            Space.of(name, samples, settings, threads, known.get(name))
            for name, kind in SPACES.items()
            if count_subjects(list(filter(kind.has, samples))) >= FEWEST_SUBJECTS
        ]
        for space in spaces:
            if isinstance(space.fitted, Cloud) and space.fitted.sphere:
                log.debug("%s: %s", space.name, space.fitted.sphere.design)
        return cls("", settings.false_alarm_rate, settings.qc_seed, samples, spaces)

    @property
    def settings(self) -> Settings:
        return Settings(false_alarm_rate=self.false_alarm_rate, qc_seed=self.seed)

    def without(self, subject: str, threads: int = 1) -> Self:
        others = [each for each in self.samples if each.subject != subject]
        return self.fit(others, self.settings, threads, self)

    def distances(self, samples: list[Sample]) -> list[Floats]:
        """Per space. The model's own samples get those that they had when held out."""
        check_comparable([*self.samples, *samples])
        own = np.array([self.samples.index(each) if each in self.samples else -1 for each in samples], int)
        found = [space.held_out[own] for space in self.spaces]
        for space, table in zip(self.spaces, found, strict=True):
            table[own < 0] = space.distances([samples[at] for at in np.flatnonzero(own < 0)])
        return found

    def scores(self, distances: list[Floats], count: int) -> Floats:
        """By sample and space."""
        each = [space.score(table) for space, table in zip(self.spaces, distances, strict=True)]
        return np.array(each).reshape(len(each), count).T

    @cached_property
    def _normal(self) -> tuple[Floats, Ints]:
        """Its own samples' scores when held out, and their subjects."""
        scores = self.scores([space.held_out for space in self.spaces], len(self.samples))
        return scores, subject_numbers(self.samples)

    def judge(self, sample: Sample, scores: Floats, rate: float, set_aside: int = 0) -> Verdict:
        """Ranks its highest score among those of held-out normal samples, each subject counting once.

        Other subjects that screening has `set_aside` make up the number needed, or two anomalies would hide.
        """
        normal, subjects = self._normal
        others = subjects != (subjects[self.samples.index(sample)] if sample in self.samples else -1)

        def peers(spaces: Bools) -> Bools:
            return others & np.isfinite(normal[:, spaces]).all(axis=1)

        # A space that too few normal samples have would keep the others from flagging.
        used, needed = np.isfinite(scores), min(subjects_needed(rate), len(np.unique(subjects[others])))
        for rarest in np.argsort(np.isfinite(normal).sum(axis=0), kind="stable"):
            if len(np.unique(subjects[peers(used)])) < needed and used.sum() > 1:
                used[rarest] = False
        if not used.any():
            return Verdict(np.nan, np.nan, np.inf, 0)
        compared = peers(used)
        score, rivals, subjects = (
            scores[used].max(),
            normal[compared][:, used].max(axis=1),
            subjects[compared],
        )
        weights, count = 1 / np.bincount(subjects)[subjects], len(np.unique(subjects))
        count = max(count, min(count + set_aside, subjects_needed(rate)))
        order = np.argsort(-rivals)
        # The p-value of a score just above each rival.
        allowed = (1 + np.cumsum(weights[order]) - weights[order]) / (count + 1) <= rate + 1e-12
        threshold = rivals[order][allowed].min(initial=np.inf)
        return Verdict(score, (1 + weights[rivals >= score].sum()) / (count + 1), threshold, count)


def check_comparable(samples: list[Sample]) -> None:
    sources = {
        sample.profile.source: sample.name for sample in samples if sample.profile and sample.profile.taxa
    }
    if len(sources) > 1:
        (one, first), (other, second), *_ = sources.items()
        raise AmberError(
            f"{first} has a profile from {one} and {second} from {other}; they cannot be compared"
        )
