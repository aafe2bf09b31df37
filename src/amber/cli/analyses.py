"""The commands that users run."""

from pathlib import Path
from typing import Annotated

from typer import Option

from amber.cli.options import (
    AssemblyGraph,
    Bams,
    BinsPath,
    Command,
    ContigsFile,
    Depths,
    GivenBins,
    Hmm,
    LibrariesSheet,
    OptionalBams,
    OutputDirectory,
    Runs,
    StartFrom,
    Title,
    configured,
)
from amber.errors import AmberError
from amber.settings import BIN_GROUPS, SPECIES_ANI, Settings


@configured(*BIN_GROUPS)
def bin_(
    contigs: ContigsFile,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    bams: OptionalBams = None,
    depths: Depths = None,
    assembly_graph: AssemblyGraph = None,
    start_from: StartFrom = None,
    hmm: Hmm = None,
    work: Annotated[
        Path | None, Option(help="Keep stage files here, for runs with other settings to reuse.")
    ] = None,
) -> None:
    """Bin an assembly into genomes."""
    from amber.cli.summary import print_bins
    from amber.workflow import bin_assembly

    bins = bin_assembly(
        contigs,
        bams or (),
        output,
        settings,
        threads,
        hmm,
        work,
        depths or (),
        assembly_graph,
        start_from or (),
    )
    print_bins(bins, output)


@configured("Reads")
def damage(
    contigs: ContigsFile,
    bams: Bams,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    bins: BinsPath = None,
) -> None:
    """Say which bins, contigs and libraries are ancient."""
    from amber.damage.workflow import assess_damage

    verdicts = assess_damage(contigs, bams, output, bins, settings, threads)["damage_class"]
    counts = (
        f"{count} {verdict}" for verdict, count in verdicts.value_counts().sort("damage_class").iter_rows()
    )
    print(f"Bins: {', '.join(counts)}. " * bool(len(verdicts)) + f"The damage tables are in {output}")


@configured("Reads", "Consensus")
def deconvolve(
    contigs: ContigsFile,
    bams: Bams,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    bins: BinsPath = None,
    write_ancient_bam: Annotated[bool, Option(help="Write the ancient reads.")] = True,
    write_modern_bam: Annotated[bool, Option(help="Write the modern reads.")] = True,
    write_uncertain_bam: Annotated[bool, Option(help="Write all other records.")] = True,
    write_position_stats: Annotated[bool, Option(help="Write each disputed position's uncertainty.")] = False,
) -> None:
    """Separate ancient from modern reads, and call the consensus of each."""
    from amber.deconvolve import workflow

    wanted = {"ancient": write_ancient_bam, "modern": write_modern_bam, "uncertain": write_uncertain_bam}
    ages = [age for age, write in wanted.items() if write]
    found = workflow.deconvolve(contigs, bams, output, bins, settings, threads, ages, write_position_stats)
    total, ancient, modern = (found[f"{kind}_reads"].sum() for kind in ("total", "ancient", "modern"))
    print(f"Of {total} reads, {ancient} are ancient and {modern} modern. The results are in {output}")


@configured("Reads", "Markers", "Bins")
def resolve(
    contigs: ContigsFile,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    runs: Annotated[list[Path], Option("--runs", "--bins", help="A run.abin, a table or a folder of bins.")],
    bams: Annotated[list[Path] | None, Option("--bam", help="To report depth and damage too.")] = None,
    hmm: Hmm = None,
    name: Title = None,
) -> None:
    """Find the bins that several runs, of any binners, agree on."""
    from amber.cli.summary import print_bins
    from amber.clustering.resolve import resolve_runs

    print_bins(resolve_runs(contigs, runs, output, bams or (), settings, threads, hmm, name), output)


@configured("Reads")
def chimera(
    contigs: ContigsFile,
    bams: Bams,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    bins: BinsPath = None,
    chimera_action: Annotated[
        str, Option(metavar="split|remove|keep", help="What cleaned.fa gets.")
    ] = "split",
    min_confidence: Annotated[float, Option(help="Lowest confidence of a join.")] = 0.5,
) -> None:
    """Find contigs that join two genomes."""
    from amber.chimera.workflow import clean_chimeras

    joins = clean_chimeras(contigs, bams, output, bins, chimera_action, min_confidence, settings, threads)
    print(f"{len(joins)} joins in {joins['contig_id'].n_unique()} contigs. The results are in {output}")


@configured("Markers")
def seeds(
    contigs: ContigsFile,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    bins: BinsPath = None,
    hmm: Hmm = None,
) -> None:
    """List about one contig per genome, by a single-copy marker."""
    from amber.markers.seed_contigs import find_seeds

    print(f"{len(find_seeds(contigs, output, bins, settings, threads, hmm))} seeds in {output / 'seeds.txt'}")


@configured("Contigs", "Reads")
def correct(
    contigs: ContigsFile,
    bams: Bams,
    bins: GivenBins,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    reads: Annotated[list[Path] | None, Option(help="From amber reads, one per --bam, to save time.")] = None,
) -> None:
    """Correct bins for damage and modern strains, and write them for ENA."""
    from amber.deconvolve.workflow import correct_genomes

    found = correct_genomes(contigs, bams, bins, output, settings, threads, reads or ())
    print(f"{found['corrected_bases'].sum()} bases were corrected. The genomes are in {output / 'genomes'}")


@configured("Reads", "Markers")
def assess(
    contigs: ContigsFile,
    bins: GivenBins,
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    bams: OptionalBams = None,
    hmm: Hmm = None,
    name: Title = None,
) -> None:
    """Give another binner's bins AMBER's statistics, verdicts and report."""
    from amber.assess import assess_bins
    from amber.cli.summary import print_bins

    print_bins(assess_bins(contigs, bins, output, bams or (), settings, threads, hmm, name), output)


@configured("Reads", "Markers")
def catalogue(
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    runs: Runs = None,
    genomes: Annotated[list[Path] | None, Option(help="A folder of FASTA files, one per genome.")] = None,
    libraries: LibrariesSheet = None,
    bams: Annotated[
        list[Path] | None, Option("--bam", help="Reads aligned to the genomes, as PATH or SAMPLE=PATH.")
    ] = None,
    samples: Annotated[Path | None, Option(help="A table of such files: sample, bam and control.")] = None,
    corrected: Annotated[list[Path] | None, Option(help="From amber correct. One per assembly.")] = None,
    references: Annotated[
        list[Path] | None, Option(help="A folder of known genomes to compare with.")
    ] = None,
    checkm: Annotated[
        list[Path] | None, Option(help="CheckM 1 or 2's table, which then decides quality.")
    ] = None,
    gunc: Annotated[list[Path] | None, Option(help="GUNC's table.")] = None,
    gtdbtk: Annotated[list[Path] | None, Option(help="GTDB-Tk's tables.")] = None,
    ani: Annotated[
        float, Option(help="Identity, in percent, from which genomes are one species.")
    ] = SPECIES_ANI,
    only_species: Annotated[bool, Option(help="Stop at the representatives, to map reads to them.")] = False,
    hmm: Hmm = None,
) -> None:
    """Cluster genomes into species, and write the tables that a paper needs."""
    from amber.catalogue.workflow import catalogue_genomes

    table = catalogue_genomes(
        output,
        runs or (),
        genomes or (),
        libraries=libraries,
        bams=bams or (),
        samples=samples,
        corrected=corrected or (),
        references=references or (),
        checkm=checkm or (),
        gunc=gunc or (),
        gtdbtk=gtdbtk or (),
        ani=ani,
        only_species=only_species,
        hmm=hmm,
        settings=settings,
        threads=threads,
    )
    print(f"{len(table)} genomes of {table['representative'].sum()} species; see {output / 'genomes.tsv'}")


def report(
    output: OutputDirectory,
    runs: Runs = None,
    libraries: LibrariesSheet = None,
    anomalies: Annotated[Path | None, Option(help="anomalies.tsv, from amber qc.")] = None,
    catalogue: Annotated[Path | None, Option(help="From amber catalogue, of the same runs.")] = None,
) -> None:
    """Gather the bins of a study into one report, one table and one folder."""
    from amber.cli.summary import print_bins
    from amber.report.workflow import report_study

    print_bins(report_study(output, runs or (), libraries, anomalies, catalogue), output)


def simulate(
    output: OutputDirectory,
    genomes: Annotated[
        list[Path] | None, Option("--genomes", "--genome", help="A folder of genomes, or one's FASTA file.")
    ] = None,
    generate: Annotated[int, Option(help="Genomes to generate if none is given.")] = 6,
    libraries: Annotated[int, Option(help="Number of libraries.")] = 1,
    depth: Annotated[float, Option(help="Median depth of a genome.")] = 12,
    seed: Annotated[int, Option(help="Random seed.")] = 1,
    samples: Annotated[int, Option(help="Make a study of this many samples and a blank, with sheets.")] = 0,
    undamaged: Annotated[int, Option(help="How many of those samples have only modern DNA.")] = 0,
    pick: Annotated[int, Option(help="Main genomes to draw from those given; 0 takes all.")] = 0,
    relatives: Annotated[int, Option(help="Pairs among those that are each other's nearest.")] = 0,
    rare: Annotated[int, Option(help="Further genomes of which only fragments assemble.")] = 0,
    foreign: Annotated[list[Path] | None, Option(help="FASTA of eukaryotes or viruses, or a folder.")] = None,
    kind: Annotated[
        list[str] | None, Option(help="A library's kind: ds, ss, half-udg or full-udg. Once per kind.")
    ] = None,
    damage: Annotated[float, Option(help="Median deamination at the terminal base.")] = 0.22,
    modern_length: Annotated[
        float, Option(help="Mean length of modern fragments; ancient ones have 60.")
    ] = 160,
    depth_spread: Annotated[float, Option(help="Standard deviation of the genomes' log depths.")] = 0.4,
    contig_length: Annotated[int, Option(help="Mean length of a contig.")] = 5000,
    accessory: Annotated[float, Option(help="Share of a mixed genome that only one strain has.")] = 0,
) -> None:
    """Make an ancient community with known truth."""
    from amber.simulate.community import simulate_community
    from amber.simulate.recipe import Recipe
    from amber.simulate.study import simulate_study

    if samples and libraries != 1:
        raise AmberError("--libraries does not go with --samples, each of which is one library")
    if undamaged and not samples:
        raise AmberError("--undamaged needs --samples")
    mix = pick, relatives, rare, foreign or (), kind or ["ds"]
    recipe = Recipe(*mix, damage, modern_length, depth_spread, contig_length, accessory)
    if samples:
        simulate_study(output, genomes or generate, samples, undamaged, depth, seed, recipe)
    else:
        simulate_community(output, genomes or generate, libraries, depth, seed, recipe)
    print(f"Contigs, alignments and truth are in {output}")


COMMANDS: dict[str, Command] = {"bin": bin_} | {
    command.__name__: command
    for command in (assess, correct, catalogue, report, damage, deconvolve, resolve, chimera, seeds, simulate)
}
