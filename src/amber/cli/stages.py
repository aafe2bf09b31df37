"""Each stage of `amber bin` as a command that reads and writes stage files."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

from amber.cli.options import (
    AssemblyGraph,
    Command,
    ContigsFile,
    Depths,
    Hmm,
    OutputDirectory,
    StartFrom,
    Title,
    configured,
)
from amber.cli.tasks import task_inputs
from amber.errors import AmberError
from amber.settings import BIN_GROUPS, STAGE_GROUPS, Settings

if TYPE_CHECKING:
    from amber.core.storage import Stage
    from amber.reads.libraries import Libraries
    from amber.sequence.contigs import Contigs

Result = TypeVar("Result", bound="Stage")
OutputFile = Annotated[Path, Option("--output", help="Stage file to write.")]
ReadsFiles = Annotated[list[Path] | None, Option("--reads", help="From amber reads. Once per library.")]
MarkersFiles = Annotated[list[Path], Option("--markers", help="From amber markers. Once per chunk.")]
FeaturesFile = Annotated[Path, Option("--features", help="From amber features.")]


def _stamped(result: Result, settings: Settings, group: str, *earlier: "Stage", **more: Any) -> Result:
    """With the settings of its group, and those of the results that it was made from."""
    inherited = {name: value for each in earlier for name, value in each.made_with.items()}
    return replace(result, made_with=settings.of_groups((group,)) | inherited | more)


def _binnable(path: Path, settings: Settings) -> "Contigs":
    from amber.sequence.contigs import Contigs

    return Contigs.from_fasta(path).at_least(settings.min_length)


def _inputs(
    contigs: Path, reads: list[Path] | None, depths: list[Path] | None, settings: Settings
) -> tuple["Contigs", "Contigs", "Libraries"]:
    """The assembly, the contigs that may be binned, and the libraries."""
    from amber.formats.depth_tables import read_depths
    from amber.reads.libraries import load_libraries
    from amber.sequence.contigs import Contigs

    if bool(reads) == bool(depths):
        raise AmberError("give either --reads, once per library, or --depth")
    assembly = Contigs.from_fasta(contigs)
    kept = assembly.at_least(settings.min_length)
    if depths:
        return assembly, kept, read_depths(depths, assembly, settings.min_length).libraries
    return assembly, kept, load_libraries(reads or [], kept.digest)


@configured(*BIN_GROUPS, "Consensus", "QC")
def print_settings(
    settings: Settings,
    by_task: Annotated[
        bool, Option("--by-task", help="For each command, its own and a digest of its code.")
    ] = False,
) -> None:
    """Print the settings as JSON, for --settings."""
    print(json.dumps(task_inputs(settings)) if by_task else settings.to_json())


def versions(title: Annotated[str, Argument(help="The heading to list them under.")] = "amber") -> None:
    """Print the versions of AMBER and its libraries, as YAML."""
    from amber.core.versions import installed_versions

    print(f'"{title}":', *(f'{name}: "{found}"' for name, found in installed_versions().items()), sep="\n  ")


@configured(*STAGE_GROUPS["reads"])
def reads(
    contigs: ContigsFile,
    output: OutputFile,
    settings: Settings,
    threads: int,
    bam: Annotated[Path | None, Option(help="One library's reads: BAM, CRAM or SAM.")] = None,
    depths: Depths = None,
) -> None:
    """Count depth, damage and fragment lengths in one file of alignments."""
    from amber.formats.depth_tables import read_depths
    from amber.reads.alignments import open_libraries
    from amber.reads.evidence import MergedLibraries, ReadEvidence
    from amber.sequence.contigs import Contigs

    if bam and not depths:
        files = open_libraries([bam], _binnable(contigs, settings))
        first, *others = found = [ReadEvidence.from_alignments(file, settings, threads) for file in files]
        (MergedLibraries(first.digest, found) if others else first).save(output)
    elif depths and not bam:
        read_depths(depths, Contigs.from_fasta(contigs), settings.min_length).save(output)
    else:
        raise AmberError("give either --bam or --depth")


@configured(*STAGE_GROUPS["markers"])
def markers(
    contigs: ContigsFile,
    output: OutputFile,
    settings: Settings,
    threads: int,
    hmm: Hmm = None,
    chunks: Annotated[int, Option(help="Pieces to divide the search into.")] = 1,
    chunk: Annotated[int, Option(help="Which piece to search, from 0.")] = 0,
) -> None:
    """Find single-copy marker genes."""
    from amber.markers.chunks import MarkerChunk
    from amber.markers.profiles import MarkerProfiles
    from amber.markers.search import find_markers

    if not 0 <= chunk < chunks:
        raise AmberError(
            f"--chunk is {chunk}; it must be from 0 to one less than --chunks, which is {chunks}"
        )
    kept, profiles = _binnable(contigs, settings), MarkerProfiles.load(hmm)
    found = _stamped(
        find_markers(kept, settings, threads, profiles, slice(chunk, None, chunks)), settings, "Markers"
    )
    (found if chunks == 1 else MarkerChunk(found.digest, chunk, chunks, found)).save(output)


@configured(*STAGE_GROUPS["features"])
def features(
    contigs: ContigsFile,
    output: OutputFile,
    settings: Settings,
    threads: int,
    reads: ReadsFiles = None,
    depths: Depths = None,
) -> None:
    """Compute each long contig's features, and the encoder's views."""
    from amber.features.extract import extract_features

    _, kept, libraries = _inputs(contigs, reads, depths, settings)
    found = extract_features(kept, libraries, settings, threads)
    _stamped(found, settings, "Contigs", views=settings.views, decay_inputs=settings.decay_inputs).save(
        output
    )


@configured(*STAGE_GROUPS["embed"])
def embed(
    features: FeaturesFile,
    markers: MarkersFiles,
    output: OutputFile,
    settings: Settings,
    restart: Annotated[int, Option(min=0, help="Which restart to train, from 0.")] = 0,
) -> None:
    """Train one encoder, and embed the contigs."""
    from amber.core.progress import progress
    from amber.embedding import training
    from amber.features.table import Features
    from amber.markers.chunks import load_markers

    table = Features.load(features)
    with progress("Training the encoder", 1) as advance:
        found = training.embed(table, load_markers(markers, table.digest), settings, restart, advance)
    _stamped(found, settings, "Encoder", table).save(output)


@configured(*STAGE_GROUPS["graph"])
def graph(
    features: FeaturesFile,
    embedding: Annotated[list[Path], Option(help="From amber embed. Once per restart.")],
    output: OutputFile,
    settings: Settings,
    threads: int,
) -> None:
    """Build the consensus graph of the restarts."""
    from amber.embedding.graph import consensus_graph
    from amber.embedding.results import Embedding
    from amber.features.table import Features

    table = Features.load(features)
    restarts = [Embedding.load_for(path, table) for path in embedding]
    found = consensus_graph(table, restarts, settings, threads)
    _stamped(found, settings, "Graph", restarts[0], encoder_restarts=len(restarts)).save(output)


@configured(*STAGE_GROUPS["cluster"])
def cluster(
    contigs: ContigsFile,
    graph: Annotated[Path, Option(help="From amber graph.")],
    markers: MarkersFiles,
    output: OutputFile,
    settings: Settings,
    threads: int,
    start_from: StartFrom = None,
) -> None:
    """Cluster the graph with marker-guided Leiden."""
    from amber.clustering import phases
    from amber.embedding.results import Graph
    from amber.formats.bin_tables import read_labels
    from amber.markers.chunks import load_markers
    from amber.sequence.contigs import Contigs

    assembly = Contigs.from_fasta(contigs)
    kept = assembly.at_least(settings.min_length)
    given = [read_labels(path, assembly, settings.min_length) for path in start_from or ()]
    inputs = Graph.load(graph, kept.digest), load_markers(markers, kept.digest)
    found = phases.cluster(kept, *inputs, settings, threads, given)
    _stamped(found, settings, "Clustering", *inputs, refine=False).save(output)


@configured(*STAGE_GROUPS["refine"])
def refine(
    contigs: ContigsFile,
    markers: MarkersFiles,
    clusters: Annotated[Path, Option(help="From amber cluster.")],
    output: OutputFile,
    settings: Settings,
    threads: int,
    reads: ReadsFiles = None,
    depths: Depths = None,
    assembly_graph: AssemblyGraph = None,
) -> None:
    """Fit a model per bin, and place every contig."""
    from amber.formats.assembly_graph import read_assembly_graph
    from amber.markers.chunks import load_markers
    from amber.refine import rounds
    from amber.sequence.binning import Binning

    _, kept, libraries = _inputs(contigs, reads, depths, settings)
    links = read_assembly_graph(assembly_graph, kept) if assembly_graph else None
    inputs = load_markers(markers, kept.digest), Binning.load(clusters, kept.digest)
    found = rounds.refine(kept, libraries, *inputs, settings, threads, links)
    _stamped(found, settings, "Refinement", *inputs, refine=settings.refine).save(output)


@configured(*STAGE_GROUPS["export"])
def export(
    contigs: ContigsFile,
    markers: MarkersFiles,
    features: FeaturesFile,
    embedding: Annotated[Path, Option(help="From amber embed, for features.tsv.")],
    binning: Annotated[Path, Option(help="From amber refine or amber cluster.")],
    output: OutputDirectory,
    settings: Settings,
    threads: int,
    reads: ReadsFiles = None,
    depths: Depths = None,
    name: Title = None,
) -> None:
    """Write the bins and their tables."""
    from amber.cli.summary import print_bins
    from amber.core.folder import OutputFolder
    from amber.core.record import RunRecord
    from amber.embedding.results import Embedding
    from amber.features.table import Features
    from amber.markers.chunks import load_markers
    from amber.output.export import Results
    from amber.report.finish import FINISHED_RUN, finish_run, title_of
    from amber.sequence.binning import Binning

    folder = OutputFolder(output, "bin", FINISHED_RUN)
    folder.check([contigs, *(depths or ())])
    assembly, kept, libraries = _inputs(contigs, reads, depths, settings)
    table = Features.load(features, kept.digest)
    found = load_markers(markers, kept.digest), table, Embedding.load_for(embedding, table)
    last = Binning.load(binning, kept.digest)
    results = Results.of_stages(assembly, libraries, *found, last, settings)
    # Stage files of format 1 do not say how they were made.
    record = RunRecord(
        replace(settings, **last.made_with),
        {"has_settings": {"anchor_length", "lr", "k"} <= set(last.made_with)},
    )
    with folder.claimed() as staging:
        summary = finish_run(results, staging, record, name or title_of(output), threads)
    print_bins(summary, output)


COMMANDS: dict[str, Command] = {"settings": print_settings} | {
    command.__name__: command
    for command in (versions, reads, markers, features, embed, graph, cluster, refine, export)
}
