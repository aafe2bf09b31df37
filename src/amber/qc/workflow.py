"""`amber qc`."""

from dataclasses import replace
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from amber.core.files import StrPath, optional_path
from amber.core.folder import OutputFolder
from amber.core.progress import log
from amber.core.record import RunRecord
from amber.core.storage import locked
from amber.core.tables import write_table
from amber.errors import AmberError
from amber.qc.distances import nearest_samples
from amber.qc.model import SPACES, AnomalyModel, count_subjects, subjects_needed
from amber.qc.samples import Sample, read_samples, with_one_source
from amber.qc.screening import model_of_cohort
from amber.qc.verdicts import judge_samples
from amber.settings import Settings

FILES = "anomalies.tsv", "detectors.tsv", "distances.tsv"


def train(
    samples: StrPath,
    output: StrPath,
    profiles: StrPath | None = None,
    settings: Settings | None = None,
    threads: int = 1,
) -> AnomalyModel:
    """Learn what normal samples are like, as `amber qc train` does.

    Args:
        samples: A sheet of sample, reads or profile, subject and control.
        output: The file for the model.
        profiles: One merged table of taxa by samples.

    Returns:
        The model that was saved.
    """
    samples, output, profiles = Path(samples), Path(output), optional_path(profiles)
    AnomalyModel.check_replaceable(output)
    settings, normal = settings or Settings(), _normal(read_samples(samples, profiles, threads))
    _check_enough(samples, normal, settings.false_alarm_rate)
    with threadpool_limits(1):
        model = AnomalyModel.fit(normal, settings, threads)
    model.save(output)
    return model


def update(
    model: StrPath,
    samples: StrPath,
    output: StrPath | None = None,
    profiles: StrPath | None = None,
    threads: int = 1,
) -> AnomalyModel:
    """Add normal samples to a model, as `amber qc update` does.

    Args:
        model: A file from `train`.
        samples: A sheet of sample, reads or profile, subject and control.
        output: The file for the new model; the old one's unless given.
        profiles: One merged table of taxa by samples.

    Returns:
        The model that was saved.
    """
    model, samples, profiles = Path(model), Path(samples), optional_path(profiles)
    output = Path(output or model)
    AnomalyModel.check_replaceable(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    # Of two updates at once, one would lose its samples.
    lock = locked(
        output.resolve().with_name(f".{output.resolve().name}.lock"), f"{output}: another run is updating it"
    )
    with lock, threadpool_limits(1):
        earlier = AnomalyModel.load(model)
        added = _normal(read_samples(samples, profiles, threads))
        if known := {each.name for each in added} & {each.name for each in earlier.samples}:
            raise AmberError(f"{samples}: {min(known)} is in the model already")
        updated = AnomalyModel.fit([*earlier.samples, *added], earlier.settings, threads, earlier)
        updated.save(output)
    return updated


def score(
    model: StrPath,
    samples: StrPath,
    output: StrPath,
    profiles: StrPath | None = None,
    false_alarm_rate: float | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Flag the samples that are unlike a model's, as `amber qc score` does.

    Args:
        model: A file from `train`.
        samples: A sheet of sample, reads or profile, subject and control.
        output: The folder for the results.
        profiles: One merged table of taxa by samples.
        false_alarm_rate: The share of normal samples that may be flagged; the model's unless given.

    Returns:
        A row per sample, as in anomalies.tsv.
    """
    model = Path(model)
    loaded = AnomalyModel.load(model)
    rate = loaded.false_alarm_rate if false_alarm_rate is None else false_alarm_rate
    settings = replace(loaded.settings, false_alarm_rate=rate)
    _check_enough(model, loaded.samples, rate)
    record = RunRecord(settings, {"command": "qc score", "model": model})
    return _judge(samples, profiles, output, record, loaded, threads)


def screen(
    samples: StrPath,
    output: StrPath,
    profiles: StrPath | None = None,
    settings: Settings | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Flag the samples that are unlike the rest of their cohort, as `amber qc screen` does.

    Args:
        samples: A sheet of sample, reads or profile, subject and control.
        output: The folder for the results.
        profiles: One merged table of taxa by samples.

    Returns:
        A row per sample, as in anomalies.tsv.
    """
    record = RunRecord(settings or Settings(), {"command": "qc screen"})
    return _judge(samples, profiles, output, record, None, threads)


def _judge(
    sheet: StrPath,
    profiles: StrPath | None,
    output: StrPath,
    record: RunRecord,
    model: AnomalyModel | None,
    threads: int,
) -> pl.DataFrame:
    sheet, output, profiles = Path(sheet), Path(output), optional_path(profiles)
    folder = OutputFolder(output, "qc", FILES)
    folder.check([sheet, *([profiles] if profiles else [])])
    record.facts |= {"samples": sheet, "profiles": profiles, "threads": threads}
    with folder.claimed() as staging, threadpool_limits(1):
        with record.timing("samples"):
            faults: dict[str, str] = {}
            samples = read_samples(sheet, profiles, threads, faults)
            samples = with_one_source(samples, model.samples if model else samples, faults)
        with record.timing("scores"):
            judge = model or model_of_cohort(_normal(samples), record.settings, threads)
            tables = judge_samples(
                judge, samples, record.settings.false_alarm_rate, model is None, faults, threads
            )
        for name, table in zip(FILES, [*tables, nearest_samples(samples)], strict=True):
            write_table(staging / name, table)
        record.write(staging)
    return tables[0]


def _normal(samples: list[Sample]) -> list[Sample]:
    if controls := sum(sample.is_control for sample in samples):
        log.info("Controls are not taken as normal samples: %d", controls)
    return [sample for sample in samples if not sample.is_control]


def _check_enough(source: Path, normal: list[Sample], rate: float) -> None:
    most = max(count_subjects(list(filter(kind.has, normal))) for kind in SPACES.values())
    if most < (needed := subjects_needed(rate)):
        raise AmberError(
            f"{source}: a false-alarm rate of {rate:g} needs {needed} normal subjects; it has {most}"
        )
