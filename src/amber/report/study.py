"""Finished runs, read back from their folders."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from amber.core.files import repeated
from amber.core.names import encoded, file_stem, tidy
from amber.core.publishing import RECORD, finish_publishing
from amber.core.record import RECORD_FORMAT
from amber.errors import AmberError
from amber.formats.own_tables import read_table
from amber.formats.spreadsheets import read_records

MOST_IN_TITLE = 3
DAMAGE_COLUMNS = "damage_class", "p_ancient", "amplitude_5p", "amplitude_3p", "fragment_mean"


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
        return _finished_record(self.folder, "bin_stats.tsv", "amber bin, assess or resolve")

    @property
    def binned_contigs(self) -> int:
        return int(read_table(self.folder / "bin_stats.tsv")["contigs"].sum())

    def table(self, name: str) -> pl.DataFrame | None:
        return read_table(self.folder / name) if (self.folder / name).is_file() else None

    @cached_property
    def libraries(self) -> dict[str, dict[str, Any]]:
        """By the names that its tables give them."""
        table = self.table("damage_per_library.tsv")
        rows = [] if table is None else table.to_dicts()
        # Samples are listed by file, and a file may hold several libraries.
        files = [int(row.get("file") or number) for number, row in enumerate(rows, 1)]
        # A table of depths has as many samples as columns, and names them itself.
        samples = self.samples if self.has_damage or len(self.samples) == len(rows) else []
        if samples and len(samples) != (count := max(files, default=0)):
            raise AmberError(f"{self.folder}: it has {count} libraries, but {len(self.samples)} are listed")
        names = [samples[file - 1] for file in files] if samples else [row["library"] for row in rows]
        return {
            row["library"]: {"sample": name, "kind": row["kind"], "file": file}
            for row, name, file in zip(rows, names, files, strict=True)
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
        return f"{encoded(self.name)}_{file_stem(bin_name)}"

    def fasta(self, bin_name: str) -> Path:
        return self.folder / "bins" / f"{file_stem(bin_name)}.fa"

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
        """The blanks' rows of damage_per_bin_library.tsv, each with its blank's name in `control`."""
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
            tables.append(table.with_columns(control=pl.lit(sample)))
        return pl.concat(tables, how="diagonal")


@dataclass(frozen=True)
class Catalogue:
    record: dict[str, Any]
    genomes: pl.DataFrame
    species: pl.DataFrame
    abundance: pl.DataFrame  # by species and sample

    @classmethod
    def read(cls, folder: Path) -> Self:
        record = _finished_record(folder, "species.tsv", "amber catalogue")
        return cls(
            record,
            *(read_table(folder / f"{name}.tsv") for name in ("genomes", "species", "species_abundance")),
        )


def _finished_record(folder: Path, table: str, commands: str) -> dict[str, Any]:
    finish_publishing(folder)
    if not all((folder / name).is_file() for name in (RECORD, table)):
        raise AmberError(f"{folder}: not a finished run of {commands}")
    record = json.loads((folder / RECORD).read_bytes())
    if record["format"] > RECORD_FORMAT:
        raise AmberError(f"{folder}: written by a newer AMBER (format {record['format']}); upgrade")
    return record


@dataclass(frozen=True)
class Study:
    runs: list[Run]
    anomalies: pl.DataFrame | None = None
    catalogue: Catalogue | None = None

    def __post_init__(self) -> None:
        if twice := repeated(run.name.casefold() for run in self.runs):
            name, copies = twice
            raise AmberError(f"{copies} runs are named {name}; give them names of their own with --libraries")
        for run in self.runs:
            _ = run.record

    @property
    def title(self) -> str:
        names = [run.name for run in self.runs]
        return (
            ", ".join(names)
            if len(names) <= MOST_IN_TITLE
            else f"{names[0]} and {len(names) - 1} more assemblies"
        )

    @cached_property
    def bins(self) -> pl.DataFrame:
        flagged = set() if self.anomalies is None else set(self.anomalies.filter("anomalous")["sample"])
        bins = pl.concat((run.bins(flagged) for run in self.runs), how="diagonal_relaxed")
        if self.catalogue is None:
            return bins
        theirs = self.catalogue.genomes.select(
            "species_cluster", "mimag", bin="genome", total_bp=pl.col("total_bp").cast(pl.Int64)
        )
        bins = bins.join(theirs, ["bin", "total_bp"], "left", maintain_order="left")
        if bins["species_cluster"].has_nulls():
            raise AmberError("--catalogue: it was made from other runs, or under other names")
        return bins


def read_runs(folders: Sequence[Path], libraries: Path | None) -> list[Run]:
    if bool(folders) == bool(libraries):
        raise AmberError("give either --run, once per assembly, or --libraries")
    if libraries is None:
        return [Run(tidy(folder.resolve().name), folder) for folder in folders]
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


def read_anomalies(path: Path) -> pl.DataFrame:
    """With each sample's `status` in words, which every report shows as it is."""
    table = read_table(path / "anomalies.tsv" if path.is_dir() else path)
    if not {"sample", "anomalous", "p_value", "reason", "score", "threshold"} <= set(table.columns):
        raise AmberError(f"{path}: not the anomalies.tsv of amber qc")
    # Format 1 has `false` for a sample that was not judged.
    anomalous = pl.when(pl.col("threshold").is_not_null()).then("anomalous")
    status = anomalous.replace_strict({True: "anomalous", False: "normal"}, default="not judged")
    return table.with_columns(anomalous=anomalous, status=status)
