"""Contigs and alignments to bins: every stage, in one process."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from amber.clustering.phases import cluster
from amber.contigs import Contigs
from amber.embedding.device import choose_device
from amber.embedding.graph import consensus_graph
from amber.embedding.training import embed_restarts
from amber.features.extract import extract_features
from amber.markers.profiles import MarkerProfiles
from amber.markers.search import find_markers
from amber.output.export import Results, binning_folder, export
from amber.output.record import RunRecord
from amber.reads.alignments import open_libraries
from amber.reads.evidence import ReadEvidence
from amber.refine.rounds import refine
from amber.settings import Settings


def bin_assembly(
    contigs: Path,
    bams: Sequence[Path],
    output: Path,
    settings: Settings | None = None,
    threads: int = 1,
    hmm: Path | None = None,
) -> pl.DataFrame:
    """Do what `amber bin` does. Returns the rows of bin_stats.tsv, each with its damage_class."""
    settings = settings or Settings()
    folder = binning_folder(output)
    folder.check([contigs, *bams])
    facts = {
        "contigs": contigs,
        "bams": bams,
        "hmm": hmm,
        "threads": threads,
        "device": choose_device(settings).type,
    }
    record = RunRecord(settings, facts)
    with record.timing("contigs"):
        assembly = Contigs.from_fasta(contigs)
        kept = assembly.at_least(settings.min_length)
        files, profiles = open_libraries(bams, kept), MarkerProfiles.load(hmm)
    with folder.claimed() as staging, threadpool_limits(1):
        with record.timing("reads"):
            libraries = [ReadEvidence.from_alignments(file, settings, threads) for file in files]
        with record.timing("markers"):
            markers = find_markers(kept, settings, threads, profiles)
        with record.timing("features"):
            features = extract_features(kept, libraries, settings, threads)
        with record.timing("embed"):
            embeddings = embed_restarts(features, markers, settings, threads)
        with record.timing("graph"):
            graph = consensus_graph(features, embeddings, settings, threads)
        with record.timing("cluster"):
            clusters = cluster(kept, graph, markers, settings, threads)
        with record.timing("refine"):
            binning = refine(kept, libraries, markers, clusters, settings, threads)
        with record.timing("export"):
            results = Results(assembly, kept, libraries, markers, features, embeddings[0], binning)
            summary = export(results, staging, settings, threads)
        record.write(staging)
    return summary
