"""What the page's script draws, within a size that does not depend on the study's."""

from typing import Any

import polars as pl

from amber.report.study import Catalogue, Run, Study

MOST_POINTS = 48_000
MOST_CURVES = 10_000
FEWEST_FRAGMENTS = 20
SPECIES_COLUMNS = "species_cluster", "genome", "taxonomy", "closest_reference", "mimag", "genomes"
KEY = "bin", "library"


def page_data(study: Study) -> dict[str, Any]:
    points = MOST_POINTS // len(study.runs)
    curves = max(1, MOST_CURVES // max(1, len(study.bins)))
    return {
        "title": study.title,
        "species": study.catalogue and _species_data(study.catalogue),
        "bins": _rounded(study.bins, 4).to_dicts(),
        "runs": {run.name: _run_data(run, points, curves) for run in study.runs},
        "anomalies": None if study.anomalies is None else _rounded(study.anomalies, 4).to_dicts(),
    }


def _rounded(table: pl.DataFrame, decimals: int) -> pl.DataFrame:
    return table.with_columns(pl.selectors.float().round(decimals).fill_nan(None))


def _species_data(catalogue: Catalogue) -> dict[str, Any] | None:
    """Each species' row has a share and a verdict for each sample."""
    abundance = catalogue.abundance
    if abundance.is_empty():
        return None
    samples = abundance.select("sample", "control").unique(maintain_order=True)
    cells = abundance.group_by("species_cluster").agg(shares="relative_abundance", verdicts="damage_class")
    about = pl.selectors.by_name(*SPECIES_COLUMNS, require_all=False)
    return {
        "samples": [
            name + " (blank)" * (is_control and "blank" not in name.lower())
            for name, is_control in samples.rows()
        ],
        "rows": catalogue.species.select(about)
        .join(cells, "species_cluster", maintain_order="left")
        .to_dicts(),
    }


def _run_data(run: Run, points: int, libraries_per_bin: int) -> dict[str, Any]:
    contigs, fits = run.table("contig_map.tsv"), run.table("damage_per_bin_library.tsv")
    if contigs is not None:
        contigs = contigs.head(points).with_columns(
            pl.col("length").cast(pl.Int64), pl.col("contig").str.head(60)
        )
    found: dict[str, Any] = {
        "libraries": run.libraries,
        "contigs": None if contigs is None else contigs.to_dict(as_series=False),
        "damage": [],
    }
    curves, lengths = run.table("damage_curves.tsv"), run.table("fragment_lengths.tsv")
    if fits is None or curves is None or lengths is None:
        return found
    fits = fits.filter(pl.col("fragments") >= FEWEST_FRAGMENTS)
    fits = fits.filter(pl.col("fragments").rank("ordinal", descending=True).over("bin") <= libraries_per_bin)
    if "background" not in fits.columns:
        fits = fits.with_columns(background=0.0)
    # Rates are in parts per 10,000, which keeps them short.
    rates = curves.group_by(KEY).agg((pl.col("c_to_t", "g_to_a") * 1e4).round().cast(pl.Int64))
    counts = lengths.group_by(KEY).agg(
        pl.col("ancient").round().cast(pl.Int64), all=pl.col("fragments").round().cast(pl.Int64)
    )
    shown = (
        "damage_class",
        "reason",
        "fragments",
        "amplitude_5p",
        "lambda5",
        "amplitude_3p",
        "lambda3",
        "background",
    )
    table = (
        fits.select(*KEY, *shown)
        .join(rates, KEY, maintain_order="left")
        .join(counts, KEY, maintain_order="left")
    )
    classes = lengths.select("shortest", "longest").unique(maintain_order=True)
    return found | {"columns": table.columns, "damage": table.rows(), "lengthClasses": classes.rows()}
