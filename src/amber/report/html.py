"""report.html: one file that holds its data, its script and Plotly, and asks the network for nothing."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from amber.report.data import page_data
from amber.report.study import Run, Study
from amber.settings import PER_LIBRARY


def write_page(path: Path, study: Study) -> None:
    environment = Environment(
        loader=PackageLoader("amber.report", "page"), autoescape=True, undefined=StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    good = study.bins.filter(study.bins["tier"] != "low")
    screened = set() if study.anomalies is None else set(study.anomalies["sample"])
    methods: dict[str, tuple[dict[str, Any], list[Run]]] = {}
    for run in study.runs:
        facts = {
            "has_damage": run.has_damage,
            "has_intervals": "contig_count" in run.record,
            # In format 1, `amber export` recorded its own settings, whatever those of the stages were.
            "has_settings": run.record.get("has_settings", "contigs" in run.record),
        }
        how = [run.record.get(key) for key in ("command", "versions", "has_membership")]
        how += [facts, bool(run.record.get("start_from")), len(run.record.get("runs", ()))]
        how += [value for name, value in run.record["settings"].items() if name not in PER_LIBRARY]
        methods.setdefault(repr(how), (run.record | facts, []))[1].append(run)
    page = environment.get_template("report.html").render(
        title=study.title,
        catalogue=study.catalogue and study.catalogue.record,
        bins=len(study.bins),
        tiers=dict(good["tier"].value_counts().rows()),
        ages=dict(study.bins["damage_class"].fill_null("undetermined").value_counts().rows()),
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
