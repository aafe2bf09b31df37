"""Custom content, which MultiQC finds by the ending _mqc.json."""

import json
from html import escape
from pathlib import Path
from typing import Any

import polars as pl

from amber.report.study import Study

BIN_HEADERS: dict[str, dict[str, Any]] = {
    "total_bp": {"title": "Length", "format": "{:,.0f}"},
    "completeness": {"title": "Complete", "suffix": "%", "min": 0, "max": 100},
    "contamination": {"title": "Contaminated", "suffix": "%", "min": 0, "scale": "Oranges"},
    "tier": {"title": "Quality"},
    "domain": {"title": "Domain"},
    "mean_coverage": {"title": "Depth", "suffix": "×"},
    "damage_class": {"title": "Damage"},
    "amplitude_5p": {"title": "5′ damage", "format": "{:.3f}"},
}
SAMPLE_HEADERS: dict[str, dict[str, Any]] = {
    "anomalous": {"title": "Flag"},
    "p_value": {"title": "p", "format": "{:.3f}"},
    "reason": {"title": "Reason"},
}
# MultiQC takes a name for a path, and cuts off its folders and ending, which would make one row of several.
NOT_A_PATH = str.maketrans("./", "\N{ONE DOT LEADER}\N{DIVISION SLASH}")


def write_multiqc(folder: Path, study: Study) -> None:
    _write(
        folder,
        "amber_bins",
        "AMBER bins",
        study.bins.with_columns(bin=pl.format("{} of {}", "run_bin", "assembly")),
        "bin",
        BIN_HEADERS,
    )
    if study.anomalies is not None:
        # Words, since MultiQC would colour true green and false red.
        worded = study.anomalies.with_columns(anomalous="status")
        _write(folder, "amber_anomalies", "AMBER sample QC", worded, "sample", SAMPLE_HEADERS)


def _write(
    folder: Path, name: str, title: str, table: pl.DataFrame, key: str, headers: dict[str, Any]
) -> None:
    if table.is_empty():
        return
    # MultiQC puts text into its page as it is.
    rows = {
        escape(row[key].translate(NOT_A_PATH)): {
            column: escape(value) if isinstance(value, str) else value
            for column in headers
            if (value := row[column]) is not None
        }
        for row in table.to_dicts()
    }
    about = {"id": name, "section_name": title, "plot_type": "table", "headers": headers}
    layout = {"id": f"{name}_table", "title": title, "col1_header": key.title()}
    (folder / f"{name}_mqc.json").write_text(json.dumps(about | {"pconfig": layout, "data": rows}))
