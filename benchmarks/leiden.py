"""Time the clustering stage with each Leiden library: `python -m benchmarks.leiden COMMUNITY`.

Reads the stage files that `python -m benchmarks` stored.
"""

import sys
import time
from pathlib import Path

from amber.clustering.phases import cluster
from amber.embedding.results import Graph
from amber.markers.quality import Markers
from amber.sequence.contigs import Contigs
from amber.settings import Settings
from benchmarks.scoring import Truth


def main(community: Path) -> None:
    stages, settings = community / "results/amber/run/.amber/stages", Settings()
    contigs = Contigs.from_fasta(community / "contigs.fa").at_least(settings.min_length)
    graph, markers = Graph.load(next(stages.glob("graph-*"))), Markers.load(next(stages.glob("markers-*")))
    for library in ("igraph", "leidenalg"):
        start = time.perf_counter()
        labels = cluster(contigs, graph, markers, Settings.of(leiden=library)).labels
        seconds = time.perf_counter() - start
        bins = {name: str(label) for name, label in zip(contigs.names, labels, strict=True) if label >= 0}
        print(f"{library}: {seconds:.1f} s, {Truth.read(community).score(bins)['HQ']} HQ genomes")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
