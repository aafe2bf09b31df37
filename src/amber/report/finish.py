"""The last step of every command that writes a run."""

from pathlib import Path

import polars as pl

from amber.core.files import StrPath
from amber.core.record import RunRecord
from amber.output.export import RUN_FILES, Results, export
from amber.report.workflow import REPORT_FILES, report_run

FINISHED_RUN = (*RUN_FILES, *REPORT_FILES)


def finish_run(results: Results, folder: Path, record: RunRecord, title: str, threads: int) -> pl.DataFrame:
    """Write a run's tables, its record and its report. Returns what `export` does."""
    with record.timing("export"):
        summary = export(results, folder, record.settings, threads, title)
    record.facts |= {"contig_count": len(results.assembly), "has_membership": results.membership is not None}
    record.write(folder)
    report_run(folder, title)
    return summary


def title_of(output: StrPath) -> str:
    """A run goes by its folder's name, here as in a study."""
    return Path(output).resolve().name
