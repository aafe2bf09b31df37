"""report.html: one file that holds its data, its script and Plotly, and asks the network for nothing."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from amber.report.data import page_data
from amber.report.study import Study
from amber.settings import PER_LIBRARY


def write_page(path: Path, study: Study) -> None:
    environment = Environment(
        loader=PackageLoader("amber.report", "page"), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    good = study.bins.filter(study.bins["tier"] != "low")
    screened = set() if study.anomalies is None else set(study.anomalies["sample"])
    methods: dict[str, tuple[dict[str, Any], list[str]]] = {}
    for run in study.runs:
        how = [run.record.get(key) for key in ("command", "versions")] + [run.has_damage]
        how += [value for name, value in run.record["settings"].items() if name not in PER_LIBRARY]
        methods.setdefault(repr(how), (run.record | {"has_damage": run.has_damage}, []))[1].append(run.name)
    page = environment.get_template("report.html").render(
        title=study.runs[0].name if len(study.runs) == 1 else f"{len(study.runs)} assemblies",
        bins=len(study.bins),
        tiers=dict(good["tier"].value_counts().rows()),
        ages=dict(good["damage_class"].fill_null("undetermined").value_counts().rows()),
        flagged=None if study.anomalies is None else study.anomalies["anomalous"].sum(),
        judged=0 if study.anomalies is None else study.anomalies["threshold"].count(),
        empty=[run.name for run in study.runs if run.name not in study.bins["assembly"]],
        runs=len(study.runs),
        without_reads=[run.name for run in study.runs if not run.has_damage],
        methods=list(methods.values()),
        unscreened=[
            run.name
            for run in study.runs
            if len(run.among(screened)) < len(set(run.samples) or run.libraries)
        ],
        data=page_data(study),
        plotly=(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"),
    )
    path.write_text(page, "utf-8")
