"""Finished runs, read back from their folders."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl

from amber.errors import AmberError
from amber.output.publishing import RECORD, finish_publishing
from amber.output.record import RECORD_FORMAT
from amber.output.tables import unescaped
from amber.spreadsheets import read_records

TEXT_COLUMNS = {
    "bin",
    "library",
    "contig",
    "sample",
    "reason",
    "kind",
    "damage_class",
    "tier",
    "domain",
    "end",
}
DAMAGE_COLUMNS = "damage_class", "p_ancient", "amplitude_5p", "amplitude_3p", "fragment_mean"


def read_table(path: Path) -> pl.DataFrame:
    """One of AMBER's own. Names stay text, even 007 or NA."""
    try:
        table = pl.read_csv(path.read_bytes(), separator="\t", quote_char=None, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise AmberError(f"{path}: not a table as AMBER writes it") from error
    table = table.select(unescaped(pl.all()))
    flags = {"anomalous", "control"} & set(table.columns)
    numbers = pl.exclude(*TEXT_COLUMNS, *flags).cast(pl.Float64, strict=False)
    missing = pl.selectors.by_name("tier", "domain", require_all=False).replace("NA", None)
    if {"anomalous", "threshold"} <= set(table.columns):
        # Format 1 has `false` for a sample that was not judged.
        table = table.with_columns(anomalous=pl.when(pl.col("threshold") != "NA").then("anomalous"))
    return table.with_columns(
        numbers, missing, *(pl.col(name).str.to_lowercase().replace("na", None) == "true" for name in flags)
    )


def _binned(table: pl.DataFrame) -> set[tuple[str, ...]]:
    return set(table.filter(pl.col("bin") != "unbinned").select("contig", "bin").rows())


@dataclass(frozen=True)
class Run:
    name: str
    folder: Path
    samples: list[str] = field(default_factory=list)  # one per library, if they are known
    controls: list[tuple[str, Path]] = field(default_factory=list)  # and their folders, from `amber damage`

    @cached_property
    def record(self) -> dict[str, Any]:
        finish_publishing(self.folder)
        if not all((self.folder / name).is_file() for name in (RECORD, "bin_stats.tsv")):
            raise AmberError(f"{self.folder}: not a finished run of amber bin or amber resolve")
        record = json.loads((self.folder / RECORD).read_bytes())
        if record["format"] > RECORD_FORMAT:
            raise AmberError(f"{self.folder}: written by a newer AMBER (format {record['format']}); upgrade")
        return record

    def table(self, name: str) -> pl.DataFrame | None:
        return read_table(self.folder / name) if (self.folder / name).is_file() else None

    @cached_property
    def libraries(self) -> dict[str, dict[str, Any]]:
        """By the names that its tables give them."""
        table = self.table("damage_per_library.tsv")
        rows = [] if table is None else table.to_dicts()
        # Samples are listed by file, and a file may hold several libraries.
        files = [int(row.get("file") or number) for number, row in enumerate(rows, 1)]
        if self.samples and len(self.samples) != (count := max(files, default=0)):
            raise AmberError(f"{self.folder}: it has {count} libraries, but {len(self.samples)} are listed")
        names = (
            [self.samples[file - 1] for file in files] if self.samples else [row["library"] for row in rows]
        )
        return {
            row["library"]: {"sample": name, "kind": row["kind"]}
            for row, name in zip(rows, names, strict=True)
        }

    @cached_property
    def has_damage(self) -> bool:
        """Whether it was given alignments."""
        table = self.table("damage_per_library.tsv")
        return table is not None and table["fragments"].count() > 0

    def among(self, samples: set[str]) -> list[str]:
        """Those that are its own. A library that has no sample's name goes by its file's, less the suffix."""
        names = [library["sample"] for library in self.libraries.values()]
        names += [] if self.samples else [name.rpartition(".")[0] for name in names]
        return [name for name in dict.fromkeys(names) if name in samples]

    def unique_name(self, bin_name: str) -> str:
        return f"{quote(self.name, safe='').replace('.', '%2E', self.name.startswith('.'))}_{bin_name}"

    def bins(self, flagged: set[str]) -> pl.DataFrame:
        """Its rows of bins.tsv."""
        bins = read_table(self.folder / "bin_stats.tsv").drop("stability", strict=False)
        if (damage := self.table("damage_per_bin.tsv")) is not None:
            bins = bins.hstack(damage.select(DAMAGE_COLUMNS))
        else:
            bins = bins.with_columns(pl.lit(None, pl.Float64).alias(name) for name in DAMAGE_COLUMNS)
        depths = self.control_depths.group_by("bin").agg(control_depth=pl.sum("depth"))
        return (
            bins.join(depths, "bin", how="left", maintain_order="left")
            .select(
                pl.Series("bin", map(self.unique_name, bins["bin"]), pl.String),
                pl.repeat(self.name, pl.len(), dtype=pl.String).alias("assembly"),
                pl.col("bin").alias("run_bin"),
                pl.exclude("bin"),
                anomalous_samples=pl.repeat("; ".join(self.among(flagged)), pl.len()),
            )
            .cast({"damage_class": pl.String, "contigs": pl.Int64, "total_bp": pl.Int64, "n50": pl.Int64})
        )

    @cached_property
    def control_depths(self) -> pl.DataFrame:
        tables = [pl.DataFrame(schema={"bin": pl.String, "control": pl.String, "depth": pl.Float64})]
        for sample, folder in self.controls:
            table = read_table(folder / "damage_per_bin_library.tsv")
            if "depth" not in table.columns:
                raise AmberError(f"{folder}: it has no depths; run amber damage again")
            if _binned(read_table(folder / "damage_per_contig.tsv")) != _binned(
                read_table(self.folder / "bin_confidence.tsv")
            ):
                raise AmberError(
                    f"{folder}: made for other bins than those of {self.folder}; run amber damage again"
                )
            tables.append(table.select("bin", control=pl.repeat(sample, pl.len()), depth="depth"))
        return pl.concat(tables)


@dataclass(frozen=True)
class Study:
    runs: list[Run]
    anomalies: pl.DataFrame | None = None

    def __post_init__(self) -> None:
        name, copies = Counter(run.name.casefold() for run in self.runs).most_common(1)[0]
        if copies > 1:
            raise AmberError(f"{copies} runs are named {name}; give them names of their own with --libraries")
        for run in self.runs:
            _ = run.record

    @cached_property
    def bins(self) -> pl.DataFrame:
        flagged = set() if self.anomalies is None else set(self.anomalies.filter("anomalous")["sample"])
        return pl.concat(run.bins(flagged) for run in self.runs)


def read_runs(folders: Sequence[Path], libraries: Path | None) -> list[Run]:
    if bool(folders) == bool(libraries):
        raise AmberError("give either --run, once per assembly, or --libraries")
    if libraries is None:
        return [Run(" ".join(folder.resolve().name.split()), folder) for folder in folders]
    records = read_records(libraries, ("assembly", "run", "sample"), flags=("control",), paths=("run",))
    runs: dict[str, Run] = {}
    for place, row in sorted(records.items(), key=lambda record: "control" in record[1]):
        name, folder = row["assembly"], Path(row["run"])
        if "control" in row and name in runs:
            runs[name].controls.append((row["sample"], folder))
        elif "control" in row or runs.setdefault(name, Run(name, folder)).folder != folder:
            raise AmberError(f"{place}: the samples of {name} must share one run")
        else:
            runs[name].samples.append(row["sample"])
    return list(runs.values())
