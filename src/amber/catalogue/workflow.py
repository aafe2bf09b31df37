"""`amber catalogue`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from amber.catalogue import coverage
from amber.catalogue.abundance import MEASURES, abundance_tables, matrix
from amber.catalogue.coverage import catalogue_names
from amber.catalogue.genomes import Genome, in_batches, list_genomes
from amber.catalogue.quality import imported_columns, mimag, with_imported
from amber.catalogue.species import closest_references, cluster_species, species_table
from amber.catalogue.survey import Survey, copy_genome, list_corrections
from amber.core.files import StrPath, StrPaths, as_paths, optional_path
from amber.core.folder import OutputFolder
from amber.core.parallel import beside, gather, stream
from amber.core.record import RunRecord
from amber.core.tables import write_table
from amber.errors import AmberError, check_range
from amber.formats import bgzf, ena
from amber.markers.profiles import MarkerProfiles
from amber.report.study import Study, read_runs
from amber.settings import SPECIES_ANI, Settings

FILES = (
    *("genomes.tsv", "species.tsv", "ani.tsv", "abundance.tsv", "species_abundance.tsv"),
    *("matrices/*", "genomes/*", "representatives.fa.gz"),
)
QUALITY_NOTE = "{completeness:.1f}% complete and {contamination:.1f}% contaminated, by {quality_source}."
FIRST_COLUMNS = (
    "genome",
    "species_cluster",
    "representative",
    "assembly",
    "domain",
    "mimag",
    "tier",
    "quality_source",
)


def catalogue_genomes(
    output: StrPath,
    runs: StrPaths = (),
    genomes: StrPaths = (),
    *,
    libraries: StrPath | None = None,
    bams: StrPaths = (),
    samples: StrPath | None = None,
    corrected: StrPaths = (),
    references: StrPaths = (),
    checkm: StrPaths = (),
    gunc: StrPaths = (),
    gtdbtk: StrPaths = (),
    ani: float = SPECIES_ANI,
    only_species: bool = False,
    hmm: StrPath | None = None,
    settings: Settings | None = None,
    threads: int = 1,
) -> pl.DataFrame:
    """Cluster genomes into species and describe each, as `amber catalogue` does.

    Args:
        output: The folder for the results.
        runs: The folders of finished runs, one per assembly.
        genomes: Folders of FASTA files, or such files, each of one genome.
        libraries: In place of `runs`, a sheet of assembly, run, sample and control.
        bams: Reads that were aligned to the genomes, each as PATH or SAMPLE=PATH.
        samples: A sheet of more such files: sample, bam, control, library_type and udg.
        corrected: Folders from `amber correct`, whose sequences then stand in genomes/.
        references: Folders of FASTA files, among which each genome's closest is looked for.
        checkm: Tables of CheckM 1 or 2, which then decide the quality.
        gunc: Tables of GUNC.
        gtdbtk: Tables of GTDB-Tk.
        ani: The identity, in percent, from which two genomes are one species.
        only_species: Write only the clusters and their representatives, to map reads to.
        hmm: CheckM's profiles, in place of the packaged ones.

    Returns:
        A row per genome, as in genomes.tsv.
    """
    settings, sheet, folders = settings or Settings(), optional_path(libraries), as_paths(genomes)
    check_range("ani", ani, 85, 100)
    if not (as_paths(runs) or sheet or folders):
        raise AmberError("give --run, --libraries or --genomes")
    studied = Study(read_runs(as_paths(runs), sheet)).runs if as_paths(runs) or sheet else []
    members, known = list_genomes(studied, folders), list_genomes([], as_paths(references))
    mapped = coverage.list_mapped(as_paths(bams), optional_path(samples), settings)
    corrections = list_corrections(as_paths(corrected))
    tables = {"checkm": as_paths(checkm), "gunc": as_paths(gunc), "gtdbtk": as_paths(gtdbtk)}
    imported = {tool: imported_columns(tool, paths, members) for tool, paths in tables.items() if paths}
    folder = OutputFolder(Path(output), "catalogue", FILES)
    alignments = [each.path for each in mapped]
    folder.check([*(each.path for each in members + known), *alignments, *corrections.values()])
    facts = {
        "runs": {run.name: run.folder for run in studied},
        "genomes": folders,
        "ani": ani,
        "threads": threads,
    }
    record = RunRecord(settings, {"command": "catalogue", "bams": alignments} | facts | tables)
    survey = Survey(members, studied, MarkerProfiles.load(hmm), settings, threads)

    with folder.claimed() as staging, threadpool_limits(1):
        with record.timing("coverage"):
            measured = pl.concat(
                [coverage.of_runs(studied), coverage.of_mapped(mapped, members, settings, threads)]
            )
        with record.timing("genomes"):
            table, pairs = _surveyed(survey, None if only_species else staging / "genomes", corrections)
        if corrections and not only_species and not table["corrected_bases"].count():
            raise AmberError(f"{as_paths(corrected)[0]}: these corrections are of other genomes")
        table = with_imported(table, imported)
        table = table.hstack(cluster_species(table, pairs, ani))
        if known:
            with record.timing("references"):
                table = table.hstack(closest_references(_to_references(survey, known), known, len(members)))
        if not only_species:
            table = _write_abundance(staging, table.with_columns(mimag=mimag()), measured)
            _write_manifests(staging / "genomes", members, table)
        table = table.select(
            pl.selectors.by_name(*FIRST_COLUMNS, require_all=False), pl.exclude(*FIRST_COLUMNS)
        )
        write_table(staging / "genomes.tsv", table)
        names = {
            "genome_a": table["genome"].gather(pairs["first"]),
            "genome_b": table["genome"].gather(pairs["second"]),
        }
        write_table(staging / "ani.tsv", pl.DataFrame(names).hstack(pairs.select("ani", "aligned_fraction")))
        _write_representatives(staging / "representatives.fa.gz", members, table, threads)
        record.write(staging)
    return table


def _surveyed(
    survey: Survey, copies: Path | None, corrections: dict[str, Path]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The genomes' rows, and their pairs. Without a folder for `copies`, only what the clusters need."""
    tables, pairs = [], []
    if copies:
        copies.mkdir()
    for batch in in_batches(survey.genomes, "Describing genomes", survey.threads) if survey.genomes else [{}]:
        with beside(survey.threads, partial(survey.index.add, batch)):
            table = survey.statistics(batch)
        if copies:
            tasks = (
                (copies, survey.genomes[number], contigs, corrections) for number, contigs in batch.items()
            )
            counts = pl.Series(gather(lambda task: copy_genome(*task), tasks, survey.threads), dtype=pl.Int64)
            table = table.hstack(survey.rna(batch, table["domain"])).with_columns(corrected_bases=counts)
        tables.append(table)
        pairs.append(survey.pairs(batch))
    return pl.concat(tables), pl.concat(pairs).sort("first", "second")


def _to_references(survey: Survey, references: list[Genome]) -> pl.DataFrame:
    """The references are the queries, so that any number of them fit in memory."""
    batches = in_batches(references, "Comparing with references", survey.threads)
    pairs = pl.concat(survey.index.matches(batch, survey.threads) for batch in batches)
    return pairs.rename({"first": "second", "second": "first"})


def _write_abundance(folder: Path, genomes: pl.DataFrame, measured: pl.DataFrame) -> pl.DataFrame:
    """Returns the genomes. One that came without reads gets the depth and verdict of its deepest sample."""
    by_genome, by_species = abundance_tables(genomes, measured)
    deepest = (
        by_genome.filter("present", ~pl.col("control"))
        .sort("depth", maintain_order=True)
        .unique("genome", keep="last")
    )
    genomes = (
        genomes.join(
            deepest.select("genome", "depth", there="damage_class"), "genome", "left", maintain_order="left"
        )
        .with_columns(pl.coalesce("mean_coverage", "depth"), pl.coalesce("damage_class", "there"))
        .drop("depth", "there")
    )
    write_table(folder / "abundance.tsv", by_genome, decimals=6)
    write_table(folder / "species_abundance.tsv", by_species, decimals=6)
    (folder / "matrices").mkdir()
    for measure in MEASURES:
        write_table(
            folder / f"matrices/{measure}.tsv",
            matrix(genomes.select("genome"), by_genome, measure),
            decimals=6,
        )
    write_table(
        folder / "species.tsv", matrix(species_table(genomes), by_species, "relative_abundance"), decimals=6
    )
    return genomes


def _write_manifests(folder: Path, members: list[Genome], table: pl.DataFrame) -> None:
    for genome, row in zip(members, table.iter_rows(named=True), strict=True):
        notes = []
        if row["completeness"] is not None:
            notes.append(QUALITY_NOTE.format(**row))
            notes += [f"A {row['mimag']}-quality draft by MIMAG."] * (row["mimag"] != "none")
        if is_corrected := row["corrected_bases"] is not None:
            notes.append(ena.correction_note(row["corrected_bases"]))
        is_ours = is_corrected or bool(genome.run and genome.run.record.get("command") != "assess")
        ena.write_manifest(folder, genome.stem, row["mean_coverage"], " ".join(notes), ena.PROGRAM * is_ours)


def _write_representatives(path: Path, members: list[Genome], table: pl.DataFrame, threads: int) -> None:
    """As they were assembled, so that reads can be compared with the genomes' own files."""

    def text(genome: Genome) -> bytes:
        contigs = genome.load()
        return b"".join(replace(contigs, headers=catalogue_names(genome, contigs)).fasta_records())

    chosen = [genome for genome, is_chosen in zip(members, table["representative"], strict=True) if is_chosen]
    bgzf.write(path, stream(text, chosen, threads), threads)
