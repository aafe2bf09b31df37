"""anomalies.tsv and detectors.tsv."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from amber.core.arrays import Floats
from amber.qc.axes import FEWEST_READS
from amber.qc.model import SPACES, AnomalyModel, Verdict, count_subjects, subjects_needed
from amber.qc.samples import Sample

STANDS_OUT = 4.0
Row = dict[str, Any]


def judge_samples(
    model: AnomalyModel,
    samples: list[Sample],
    rate: float,
    is_screen: bool = False,
    faults: dict[str, str] | None = None,
    threads: int = 1,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`faults` says why some samples have no profile."""
    cohort = {each.subject for each in samples if is_screen and not each.is_control}
    subjects = {each.subject for each in model.samples}
    # A sample must not be vouched for by its own subject's. The model's own were held out with theirs.
    by_left_out: dict[str | None, list[Sample]] = {}
    for sample in samples:
        has_kin = sample.subject in subjects and sample not in model.samples
        by_left_out.setdefault(sample.subject if has_kin else None, []).append(sample)
    rows: dict[Sample, tuple[Row, Row]] = {}
    for subject, some in by_left_out.items():
        judge = model if subject is None else model.without(subject, threads)
        rows |= dict(zip(some, _rows(judge, some, rate, cohort - subjects), strict=True))
    anomalies, detectors = (
        pl.DataFrame([rows[sample][table] for sample in samples], infer_schema_length=None)
        for table in (0, 1)
    )
    noted = {name: f"; its profile was not used: {fault}" for name, fault in (faults or {}).items()}
    notes = [noted.get(sample.name, "") for sample in samples]
    return anomalies.with_columns(
        pl.col("anomalous").cast(pl.Boolean), pl.col("reason") + pl.Series(notes)
    ), detectors


def _rows(
    model: AnomalyModel, samples: list[Sample], rate: float, set_aside: set[str]
) -> Iterator[tuple[Row, Row]]:
    distances = model.distances(samples)
    standardised = [space.standardised(table) for space, table in zip(model.spaces, distances, strict=True)]
    for number, (sample, scores) in enumerate(
        zip(samples, model.scores(distances, len(samples)), strict=True)
    ):
        verdict = model.judge(sample, scores, rate, len(set_aside - {sample.subject}))
        is_judged = np.isfinite(verdict.threshold)
        by_space = dict(zip((space.name for space in model.spaces), scores, strict=True))
        anomaly = {
            "sample": sample.name,
            "anomalous": bool(verdict.score > verdict.threshold) if is_judged else None,
            "p_value": verdict.p_value,
            **{f"{name}_score": by_space.get(name, np.nan) for name in SPACES},
            "reason": _reason(model, sample, scores, verdict, rate),
            "score": verdict.score,
            "threshold": verdict.threshold if is_judged else np.nan,
            "control": sample.is_control,
        }
        detectors = {
            f"{space.name}_{detector}": value
            for space, table in zip(model.spaces, standardised, strict=True)
            for detector, value in zip(space.fitted.detectors, table[number], strict=True)
        }
        yield anomaly, {"sample": sample.name} | detectors


def _reason(model: AnomalyModel, sample: Sample, scores: Floats, verdict: Verdict, rate: float) -> str:
    is_judged = np.isfinite(verdict.threshold)
    beyond = np.flatnonzero(scores > (verdict.threshold if is_judged else STANDS_OUT))
    findings = [model.spaces[at].fitted.describe(sample) for at in beyond[np.argsort(-scores[beyond])]]
    if is_judged:
        return "; ".join(findings) if verdict.score > verdict.threshold else "like the normal samples"
    if not any(kind.has(sample) for kind in SPACES.values()):
        return f"not judged: it has no profile, and under {FEWEST_READS} reads"
    if not verdict.subjects and model.spaces:
        return "not judged: the normal samples lack its kind of input"
    have = verdict.subjects or count_subjects([each for each in model.samples if each is not sample])
    shortfall = (
        f"a false-alarm rate of {rate:g} needs {subjects_needed(rate)} other normal subjects, not {have}"
    )
    return "; ".join([f"not judged: {shortfall}", *findings])
