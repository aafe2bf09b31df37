"""`amber qc`."""

from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from amber.errors import AmberError
from amber.output.folder import OutputFolder
from amber.output.record import RunRecord
from amber.output.tables import write_table
from amber.progress import log
from amber.qc.distances import nearest_samples
from amber.qc.model import SPACES, AnomalyModel, count_subjects, subjects_needed
from amber.qc.samples import Sample, read_samples, with_one_source
from amber.qc.screening import model_of_cohort
from amber.qc.verdicts import judge_samples
from amber.settings import Settings
from amber.storage import locked

FILES = "anomalies.tsv", "detectors.tsv", "distances.tsv"


def train(
    samples: Path,
    output: Path,
    profiles: Path | None = None,
    settings: Settings | None = None,
    threads: int = 1,
) -> AnomalyModel:
    """Learn from normal samples, and save the model."""
    AnomalyModel.check_replaceable(output)
    settings, normal = settings or Settings(), _normal(read_samples(samples, profiles, threads))
    _check_enough(samples, normal, settings.false_alarm_rate)
    with threadpool_limits(1):
        model = AnomalyModel.fit(normal, settings, threads)
    model.save(output)
    return model


def update(
    model: Path, samples: Path, output: Path | None = None, profiles: Path | None = None, threads: int = 1
) -> AnomalyModel:
    """Add normal samples to a model, in its own file unless there is an `output`."""
    output = output or model
    AnomalyModel.check_replaceable(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    # Of two updates at once, one would lose its samples.
    lock = locked(
        output.resolve().with_name(f".{output.resolve().name}.lock"), f"{output}: another run is updating it"
    )
    with lock, threadpool_limits(1):
        earlier = AnomalyModel.load(model)
        added = _normal(read_samples(samples, profiles, threads))
        for name in sorted({each.name for each in added} & {each.name for each in earlier.samples}):
            raise AmberError(f"{samples}: {name} is in the model already")
        settings = Settings(false_alarm_rate=earlier.false_alarm_rate, qc_seed=earlier.seed)
        updated = AnomalyModel.fit([*earlier.samples, *added], settings, threads, earlier)
        updated.save(output)
    return updated


def score(
    model: Path,
    samples: Path,
    output: Path,
    profiles: Path | None = None,
    false_alarm_rate: float | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Returns the rows of anomalies.tsv. The rate is the model's unless one is given."""
    loaded = AnomalyModel.load(model)
    rate = loaded.false_alarm_rate if false_alarm_rate is None else false_alarm_rate
    settings = Settings(false_alarm_rate=rate, qc_seed=loaded.seed)
    _check_enough(model, loaded.samples, rate)
    record = RunRecord(settings, {"command": "qc score", "model": model})
    return _judge(samples, profiles, output, record, loaded, threads)


def screen(
    samples: Path,
    output: Path,
    profiles: Path | None = None,
    settings: Settings | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Score each sample against the others. Returns the rows of anomalies.tsv."""
    record = RunRecord(settings or Settings(), {"command": "qc screen"})
    return _judge(samples, profiles, output, record, None, threads)


def _judge(
    sheet: Path,
    profiles: Path | None,
    output: Path,
    record: RunRecord,
    model: AnomalyModel | None,
    threads: int,
) -> pl.DataFrame:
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
