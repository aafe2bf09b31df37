"""Each library's depth, breadth and verdict on the genomes: from runs, or from alignments to them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from amber.catalogue.genomes import Genome, together
from amber.core.files import check_distinct, repeated
from amber.core.names import tidy
from amber.core.parallel import stream
from amber.damage.groups import GroupDamage
from amber.damage.library import LibraryDamage
from amber.errors import AmberError
from amber.formats.alignment_header import Header
from amber.formats.ena import legal_names
from amber.formats.spreadsheets import read_records
from amber.reads.alignments import Alignments, labelled
from amber.reads.evidence import ReadEvidence, coverage
from amber.report.study import Run
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs
from amber.settings import PER_LIBRARY, Settings

SCHEMA = {
    "genome": pl.String,
    "sample": pl.String,
    "control": pl.Boolean,
    "source": pl.String,  # the run, or MAPPED
    "depth": pl.Float64,
    "breadth": pl.Float64,
    "damage_class": pl.String,
}
MAPPED = ""
SEPARATOR = "|"  # between a genome's name and a contig's, in representatives.fa.gz
FILE_NAME = re.compile(r".*\.(bam|cram|sam)", re.IGNORECASE)


class Mapped(NamedTuple):
    """A file of reads that were aligned to some of the genomes."""

    sample: str
    path: Path
    is_control: bool = False
    library_type: str = "auto"
    udg: str = "auto"


def list_mapped(bams: Sequence[Path], sheet: Path | None, settings: Settings) -> list[Mapped]:
    files = []
    for given, (library_type, udg) in zip(
        bams, settings.preparations(len(bams)) if bams else (), strict=True
    ):
        label, path = labelled(given)
        files.append(Mapped(label or tidy(path.name), path, False, library_type, udg))
    if twice := repeated(each.sample for each in files if each.sample == each.path.name):
        raise AmberError(f"{twice[1]} files are named {twice[0]}; name their samples, as in --bam NAME=PATH")
    records = (
        read_records(sheet, ("sample", "bam"), tuple(PER_LIBRARY), ("control",), ("bam",)) if sheet else {}
    )
    for row in records.values():
        made = Settings.of(**{name: row[name].lower() for name in PER_LIBRARY if name in row})
        files.append(Mapped(row["sample"], Path(row["bam"]), "control" in row, *made.preparations(1)[0]))
    check_distinct([each.path for each in files])
    # A faulty file is refused now, not after the long search for markers.
    for each in files:
        Header.read(each.path)
    return files


def catalogue_names(genome: Genome, contigs: Contigs) -> list[str]:
    """Its contigs' names in representatives.fa.gz, where they must differ from other genomes'."""
    return [f"{genome.stem}{SEPARATOR}{name}" for name in legal_names(contigs.names)]


def of_runs(runs: Sequence[Run]) -> pl.DataFrame:
    samples = [_samples_of(run) for run in runs]
    runs_with = Counter(name for names in samples for name in set(names.values()))
    parts = [pl.DataFrame(schema=SCHEMA)]
    for run, names in zip(runs, samples, strict=True):
        # Files of one name, in two runs, need not be of one sample.
        if not run.samples:
            clash = {name for name in names.values() if runs_with[name] > 1 and FILE_NAME.fullmatch(name)}
            names = {key: f"{run.name}:{name}" if name in clash else name for key, name in names.items()}
        if (table := run.table("damage_per_bin_library.tsv")) is not None:
            parts.append(
                _rows(run, table.with_columns(sample=pl.col("library").replace(names), control=False))
            )
        if run.controls:
            parts.append(_rows(run, run.control_depths.with_columns(sample="control", control=True)))
    return pl.concat(parts, how="diagonal_relaxed")


def _samples_of(run: Run) -> dict[str, str]:
    """By library. Those of one file are one sample."""
    if run.samples:
        return {key: about["sample"] for key, about in run.libraries.items()}
    per_file = Counter(about["file"] for about in run.libraries.values())
    return {
        key: key.partition(":")[0] if per_file[about["file"]] > 1 else key
        for key, about in run.libraries.items()
    }


def _rows(run: Run, table: pl.DataFrame) -> pl.DataFrame:
    """Runs of format 1 lack the breadth."""
    genomes = pl.Series(map(run.unique_name, table["bin"]), dtype=pl.String)
    return table.with_columns(genome=genomes, source=pl.lit(run.name)).select(
        pl.selectors.by_name(*SCHEMA, require_all=False)
    )


def of_mapped(
    files: Sequence[Mapped], genomes: list[Genome], settings: Settings, threads: int
) -> pl.DataFrame:
    parts, references = [pl.DataFrame(schema=SCHEMA)], None
    for file in files:
        header = Header.read(file.path)
        if references != (references := dict(zip(header.names, header.lengths, strict=True))):
            bins = _mapped_genomes(file.path, references, genomes, threads)
        for library in Alignments.open(file.path, bins.contigs, header).by_library():
            counts = ReadEvidence.from_alignments(library, settings, threads)
            whole = LibraryDamage.of(counts, file.library_type, file.udg)
            damage = GroupDamage.of([counts], [whole], bins.labels, len(bins.names))
            values = (
                bins.names,
                file.sample,
                file.is_control,
                MAPPED,
                *coverage(damage.totals[:, 0], bins.bases),
            )
            parts.append(pl.DataFrame(dict(zip(SCHEMA, (*values, damage.verdict[0]), strict=True))))
    return pl.concat(parts)


def _mapped_genomes(path: Path, references: dict[str, int], genomes: list[Genome], threads: int) -> Bins:
    """Those whose contigs are all among a file's references: as in representatives.fa.gz, or as they are."""
    prefixes = {name.partition(SEPARATOR)[0] for name in references}
    found: dict[str, Contigs] = {}
    candidates = [each for each in genomes if each.stem in prefixes] or genomes
    for genome, contigs in zip(candidates, stream(Genome.load, candidates, threads), strict=True):
        for names in (catalogue_names(genome, contigs), contigs.names):
            if list(map(references.get, names)) == contigs.lengths.tolist():
                found[genome.name] = replace(contigs, headers=names)
                break
    if not found:
        raise AmberError(
            f"{path}: it is not aligned to any of these genomes; map the reads to representatives.fa.gz"
        )
    if twice := repeated(name for contigs in found.values() for name in contigs.names):
        raise AmberError(
            f"{path}: {twice[1]} genomes have the contig {twice[0]}; map the reads to representatives.fa.gz"
        )
    return together(found)
