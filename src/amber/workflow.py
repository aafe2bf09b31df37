"""Contigs and alignments to bins: every stage, in one process."""

import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from amber.clustering.phases import cluster
from amber.core.files import StrPath, StrPaths, as_paths, fingerprint, optional_path
from amber.core.folder import OutputFolder
from amber.core.parallel import beside
from amber.core.record import RunRecord
from amber.core.stage_store import StageStore
from amber.damage.pools import pooled
from amber.embedding.results import Embedding, Graph
from amber.errors import AmberError
from amber.features.extract import extract_features
from amber.features.table import Features
from amber.formats.assembly_graph import read_assembly_graph
from amber.formats.bin_tables import read_labels
from amber.formats.depth_tables import read_depths
from amber.markers.profiles import MarkerProfiles
from amber.markers.quality import Markers
from amber.markers.search import find_markers
from amber.output.export import Results
from amber.reads.alignments import alignment_paths, open_libraries
from amber.reads.evidence import ReadEvidence
from amber.refine.rounds import refine
from amber.report.finish import FINISHED_RUN, finish_run, title_of
from amber.sequence.binning import Binning
from amber.sequence.contigs import Contigs
from amber.settings import Settings


def bin_assembly(
    contigs: StrPath,
    bams: StrPaths,
    output: StrPath,
    settings: Settings | None = None,
    threads: int = 1,
    hmm: StrPath | None = None,
    work: StrPath | None = None,
    depths: StrPaths = (),
    assembly_graph: StrPath | None = None,
    start_from: StrPaths = (),
) -> pl.DataFrame:
    """Bin an assembly into genomes, as `amber bin` does.

    Args:
        contigs: The assembly's FASTA file.
        bams: A BAM, CRAM or SAM file per library; none if there are `depths`.
        output: The folder for the results.
        hmm: CheckM's profiles, in place of the packaged ones.
        work: A folder that keeps the stage files, for runs with other settings to reuse.
        depths: Tables of depth, or their folder, in place of `bams`.
        assembly_graph: The assembler's graph, in GFA or FASTG.
        start_from: Other binners' bins, which join the clusters that refinement starts from.

    Returns:
        A row per bin: the columns of bin_stats.tsv, and `damage_class`.
    """
    contigs, output, bams, depths = Path(contigs), Path(output), as_paths(bams), as_paths(depths)
    hmm, work, assembly_graph = optional_path(hmm), optional_path(work), optional_path(assembly_graph)
    start_from = as_paths(start_from)
    if bool(bams) == bool(depths):
        raise AmberError("give either --bam, once per library, or --depth")
    settings = settings or Settings()
    folder = OutputFolder(output, "bin", FINISHED_RUN)
    folder.check(
        [contigs, *alignment_paths(bams), *depths, *start_from, *filter(None, (hmm, assembly_graph))]
    )
    inputs = {
        "contigs": contigs,
        "bams": bams,
        "depths": depths,
        "assembly_graph": assembly_graph,
        "hmm": hmm,
        "start_from": start_from,
    }
    record = RunRecord(settings, inputs | {"threads": threads})
    assembly = Contigs.from_fasta(contigs)
    kept = assembly.at_least(settings.min_length)
    table = read_depths(depths, assembly, settings.min_length) if depths else None
    files, profiles = open_libraries(bams, kept) if bams else [], MarkerProfiles.load(hmm)
    settings.preparations(len(table.names if table else bams))
    links = read_assembly_graph(assembly_graph, kept) if assembly_graph else None
    given = [read_labels(path, assembly, settings.min_length) for path in start_from]

    if settings.device == "cuda":
        _load_pytorch(settings)
    store = StageStore(work or folder.stage_files, record)
    with folder.claimed() as staging, threadpool_limits(1):
        with beside(threads, partial(_load_pytorch, settings)) as loaded:
            markers = store.one(
                "markers",
                Markers,
                [kept.digest, fingerprint(hmm)],
                partial(find_markers, kept, settings, threads, profiles),
            )
            counted = [
                store.one(
                    "reads",
                    ReadEvidence,
                    [kept.digest, fingerprint(file.path), file.name],
                    partial(ReadEvidence.from_alignments, file, settings, threads),
                )
                for file in files
            ]
        from amber.embedding.graph import consensus_graph
        from amber.embedding.training import embed_restarts

        device = record.facts["device"] = loaded[0]
        libraries = table.libraries if table else counted
        pools = pooled(libraries, settings, threads)
        features = store.one(
            "features",
            Features,
            counted or [kept.digest, table and table.checksum],
            partial(extract_features, kept, pools, settings, threads),
        )
        embeddings = store.several(
            "embed",
            Embedding,
            settings.encoder_restarts,
            [features, markers, device],
            partial(embed_restarts, features, markers, settings, threads),
        )
        # From here on, each stage's memory is freed once it has served: those ahead take the most.
        features = replace(features, inputs=features.inputs[:0].copy(), views=features.views[:0].copy())
        graph = store.one(
            "graph", Graph, embeddings, partial(consensus_graph, features, embeddings, settings, threads)
        )
        del embeddings[1:]
        clusters = store.one(
            "cluster",
            Binning,
            [graph, *(zlib.crc32(labels.data) for labels in given)],
            partial(cluster, kept, graph, markers, settings, threads, given),
        )
        del graph
        binning = store.one(
            "refine",
            Binning,
            [clusters, fingerprint(assembly_graph)],
            partial(refine, kept, pools, markers, clusters, settings, threads, links),
        )
        del clusters
        found = markers, features, embeddings[0], binning
        results = Results.of_stages(assembly, libraries, *found, settings, pools)
        summary = finish_run(results, staging, record, title_of(output), threads)
        if work is None:
            store.drop_unused()
    return summary


def _load_pytorch(settings: Settings) -> str:
    """It takes seconds, for which neither a refusal nor the first stages need wait. Returns the device."""
    from amber.embedding.device import choose_device

    return choose_device(settings).type
