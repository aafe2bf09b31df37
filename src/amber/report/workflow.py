"""`amber report`, and the report that ends a run."""

import shutil
from pathlib import Path

import polars as pl

from amber.core.files import StrPath, StrPaths, as_paths, optional_path
from amber.core.folder import OutputFolder
from amber.core.names import tidy
from amber.core.record import RunRecord
from amber.core.tables import append_table, write_table
from amber.report.html import write_page
from amber.report.multiqc import write_multiqc
from amber.report.study import Catalogue, Run, Study, read_anomalies, read_runs
from amber.settings import Settings

REPORT_FILES = "report.html", "amber_*_mqc.json"


def report_run(folder: Path, name: str) -> None:
    _write_report(folder, Study([Run(tidy(name), folder)]))


def report_study(
    output: StrPath,
    runs: StrPaths = (),
    libraries: StrPath | None = None,
    anomalies: StrPath | None = None,
    catalogue: StrPath | None = None,
) -> pl.DataFrame:
    """Gather several runs into one report, table and folder of bins, as `amber report` does.

    Args:
        output: The folder for the results.
        runs: The folders of finished runs, one per assembly.
        libraries: In place of `runs`, a sheet of assembly, run, sample and control.
        anomalies: The anomalies.tsv of `amber qc`.
        catalogue: The folder of `amber catalogue`, for a table of species by sample.

    Returns:
        A row per bin, as in bins.tsv.
    """
    output, runs = Path(output), as_paths(runs)
    libraries, anomalies = optional_path(libraries), optional_path(anomalies)
    study = Study(
        read_runs(runs, libraries),
        read_anomalies(anomalies) if anomalies else None,
        Catalogue.read(Path(catalogue)) if catalogue else None,
    )
    folder = OutputFolder(output, "report", (*REPORT_FILES, "bins.tsv", "control_depths.tsv", "bins/*"))
    folder.check(run.folder for run in study.runs)
    with folder.claimed() as staging:
        (staging / "bins").mkdir()
        for run in study.runs:
            for unique, own in study.bins.filter(assembly=run.name).select("bin", "run_bin").rows():
                shutil.copyfile(run.fasta(own), staging / "bins" / f"{unique}.fa")
            if run.controls:
                names = pl.Series("bin", map(run.unique_name, run.control_depths["bin"]), pl.String)
                append_table(
                    staging / "control_depths.tsv", run.control_depths.select(names, "control", "depth")
                )
        write_table(staging / "bins.tsv", study.bins)
        _write_report(staging, study)
        facts = {"command": "report", "runs": {run.name: run.folder for run in study.runs}}
        RunRecord(Settings(), facts).write(staging)
    return study.bins


def _write_report(folder: Path, study: Study) -> None:
    write_page(folder / "report.html", study)
    write_multiqc(folder, study)
