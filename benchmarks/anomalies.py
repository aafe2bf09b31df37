"""Anomaly detection beside PyOD's: `python -m benchmarks.anomalies COHORT…`.

A cohort is a folder with labels.tsv (sample, role, anomalous, kind), and either SAMPLE.fa for each sample or
one *_merged.tsv of profiles. Folders whose names differ only in a final _NUMBER are pooled. Every method
learns from the `train` samples alone.
"""

import argparse
import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu
from threadpoolctl import threadpool_limits

from amber.core.arrays import Bools, Floats
from amber.qc.axes import KmerAxes, TaxonAxes
from amber.qc.model import SPACES, AnomalyModel
from amber.qc.profiles import read_merged
from amber.qc.samples import Sample
from amber.qc.screening import model_of_cohort
from amber.qc.summary import ReadSummary
from amber.qc.verdicts import judge_samples
from amber.settings import Settings

SETTINGS = Settings()
RATE = SETTINGS.false_alarm_rate
# A method's name, its scores, and its flags if it has a threshold.
Result = tuple[str, Floats, Bools | None]


def load(cohort: Path, names: list[str], threads: int) -> list[Sample]:
    """Summaries of reads are kept beside them."""
    for table in cohort.glob("*_merged.tsv"):
        profiles = read_merged(table, names)
        return [Sample(name, name, False, None, profiles[name]) for name in names]
    for name in names:
        if not (cohort / f"{name}.npz").exists():
            ReadSummary.from_files([cohort / f"{name}.fa"], threads=threads).save(cohort / f"{name}.npz")
    return [Sample(name, name, False, ReadSummary.load(cohort / f"{name}.npz"), None) for name in names]


def ours(model: AnomalyModel, samples: list[Sample], name: str, parts: bool) -> Iterator[Result]:
    anomalies, detectors = judge_samples(model, samples, RATE, is_screen=not parts)
    yield name, anomalies["score"].to_numpy(), anomalies["anomalous"].to_numpy()
    for column in (*anomalies.select(f"{each}_score" for each in SPACES), *detectors.drop("sample")):
        if parts and column.is_finite().all():
            yield f"  {column.name}", column.to_numpy(), None


def pyod(normal: list[Sample], samples: list[Sample]) -> Iterator[Result]:
    """At PyOD's defaults, on the same square roots of shares."""
    from pyod.models.deep_svdd import DeepSVDD
    from pyod.models.knn import KNN

    axes = TaxonAxes.of(normal) if normal[0].profile else KmerAxes()
    train, test = (np.array([axes.place(sample)[0] for sample in group]) for group in (normal, samples))
    deep = DeepSVDD(train.shape[1], contamination=RATE, random_state=0, verbose=0)
    for name, detector in (("PyOD DeepSVDD", deep), ("PyOD kNN", KNN(contamination=RATE))):
        yield name, detector.fit(train).decision_function(test), detector.predict(test) > 0


def measure(cohort: Path, methods: list[str], threads: int) -> Iterator[pl.DataFrame]:
    labels = pl.read_csv(cohort / "labels.tsv", separator="\t").with_row_index()
    samples = load(cohort, labels["sample"].to_list(), threads)

    def picked(rows: pl.DataFrame) -> list[Sample]:
        return [samples[index] for index in rows["index"]]

    normal, test = picked(labels.filter(role="train")), labels.filter(role="test")
    results: list[tuple[pl.DataFrame, Iterator[Result]]] = []
    if "amber" in methods:
        start = time.perf_counter()
        model = AnomalyModel.fit(normal, SETTINGS, threads)
        print(f"# {cohort.name}: trained on {len(normal)} samples in {time.perf_counter() - start:.0f} s")
        results.append((test, ours(model, picked(test), "amber", parts=True)))
    if "pyod" in methods:
        results.append((test, pyod(normal, picked(test))))
    if "screen" in methods:
        sound = labels.filter(anomalous=0)
        mixed = pl.concat([sound, labels.filter(anomalous=1).sample(len(sound) // 9, seed=0)])
        model = model_of_cohort(picked(mixed), SETTINGS, threads)
        results.append((mixed, ours(model, picked(mixed), "amber screen", parts=False)))
    for rows, found in results:
        for method, scores, flags in found:
            yield rows.select("anomalous", "kind").with_columns(
                cohort=pl.lit(re.sub(r"_\d+$", "", cohort.name)),
                method=pl.lit(method),
                score=pl.Series(scores, dtype=pl.Float64),
                flagged=pl.Series([None] * len(rows) if flags is None else flags, dtype=pl.Boolean),
            )


def figures(rows: pl.DataFrame) -> dict[str, float]:
    normal, anomalous = rows.filter(anomalous=0), rows.filter(anomalous=1)
    found = {
        "AUC": mannwhitneyu(anomalous["score"], normal["score"]).statistic / len(normal) / len(anomalous)
    }
    if not rows["flagged"].has_nulls():
        found["false_alarms"] = false_alarms = normal["flagged"].to_numpy().mean()
        kinds = {kind: anomalous.filter(kind=kind) for kind in anomalous["kind"].unique().sort()}
        for name, group in ({"balanced_accuracy": anomalous} | kinds).items():
            found[name] = (group["flagged"].to_numpy().mean() + 1 - false_alarms) / 2
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cohorts", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=(every := ["amber", "screen", "pyod"]), default=every)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        found = [
            rows for each in arguments.cohorts for rows in measure(each, arguments.methods, arguments.threads)
        ]
    for key, rows in pl.concat(found).group_by("cohort", "method", maintain_order=True):
        print(*key, *(f"{name} {value:.3f}" for name, value in figures(rows).items()), sep="\t")


if __name__ == "__main__":
    main()
