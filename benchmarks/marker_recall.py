"""The fast marker search against the full one: `python -m benchmarks.marker_recall FASTA…`."""

import sys
import time
from pathlib import Path

from amber.markers.search import find_markers
from amber.sequence.contigs import Contigs
from amber.settings import Settings

THREADS = 2


def main(assemblies: list[Path]) -> None:
    print("assembly\tfull_hits\tkept\textra\tfast_cpu_s\tfull_cpu_s")
    for path in assemblies:
        contigs, found, seconds = Contigs.from_fasta(path), [], []
        for settings in (Settings(marker_search="fast"), Settings(marker_search="full")):
            start = time.process_time()
            found.append(find_markers(contigs, settings, THREADS).presence)
            seconds.append(round(time.process_time() - start, 1))
        fast, full = found
        kept = fast.multiply(full).sum()
        print(path, full.nnz, kept, fast.nnz - kept, *seconds, sep="\t")


if __name__ == "__main__":
    main([Path(path) for path in sys.argv[1:]])
