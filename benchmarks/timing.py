"""Wall seconds of each command through each interface: `python -m benchmarks.timing COMMUNITY`.

cold is the command with nothing compiled; library is the function in a process that has loaded AMBER.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from amber.assess import assess_bins
from amber.catalogue.workflow import catalogue_genomes
from amber.chimera.workflow import clean_chimeras
from amber.clustering.resolve import resolve_runs
from amber.damage.workflow import assess_damage
from amber.deconvolve.workflow import correct_genomes, deconvolve
from amber.markers.seed_contigs import find_seeds
from amber.qc.summary import ReadSummary
from amber.report.workflow import report_study
from amber.workflow import bin_assembly

ROOT = Path(__file__).absolute().parent.parent
THREADS = 2
INTERFACES = ["cli", "cold", "library", "pipeline"]
Case = tuple[list[object], Callable[[Path], object]]


def cases(contigs: Path, bams: list[Path], run: Path) -> dict[str, Case]:
    """Each command's options, and its function of the output. All but the first read `run`."""
    fasta: list[object] = ["--contigs", contigs, "--threads", THREADS]
    files = [*fasta, *(word for bam in bams for word in ("--bam", bam))]
    binned = [*files, "--bins", run]
    return {
        "bin": (files, partial(bin_assembly, contigs, bams, threads=THREADS)),
        "assess": (binned, partial(assess_bins, contigs, run, bams=bams, threads=THREADS)),
        "correct": (binned, partial(correct_genomes, contigs, bams, run, threads=THREADS)),
        "catalogue": (
            ["--run", run, "--threads", THREADS],
            partial(catalogue_genomes, runs=run, threads=THREADS),
        ),
        "damage": (binned, partial(assess_damage, contigs, bams, bins=run, threads=THREADS)),
        "deconvolve": (binned, partial(deconvolve, contigs, bams, bins=run, threads=THREADS)),
        "chimera": (binned, partial(clean_chimeras, contigs, bams, bins=run, threads=THREADS)),
        "resolve": ([*fasta, "--runs", run], partial(resolve_runs, contigs, [run], threads=THREADS)),
        "seeds": (fasta, partial(find_seeds, contigs, threads=THREADS)),
        "report": (["--run", run], partial(report_study, runs=[run])),
        "qc summarise": (
            ["--reads", bams[0], "--threads", THREADS],
            lambda output: ReadSummary.from_files(bams[:1], threads=THREADS).save(output),
        ),
    }


def call(folder: Path, *command: object, **environment: str) -> None:
    words = list(map(str, command))
    subprocess.run(words, cwd=folder, env=os.environ | environment, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("community", type=Path)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--commands", nargs="+", help="bin is always run")
    arguments = parser.parse_args()
    community = arguments.community.resolve()
    contigs, bams = community / "contigs.fa", sorted(community.glob("*.bam"))
    nextflow = ROOT / ".tools/nextflow-24.10/nextflow", "run", ROOT, "--contigs", contigs
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, (options, function) in cases(
            contigs, bams, folder / f"bin-{arguments.interfaces[0]}"
        ).items():
            if name != "bin" and name not in (arguments.commands or [name]):
                continue
            for interface in arguments.interfaces:
                output, start = folder / f"{name}-{interface}", time.perf_counter()
                if interface == "library":
                    function(output)
                elif interface != "pipeline":
                    cache = {"NUMBA_CACHE_DIR": f"{output}.cache"} if interface == "cold" else {}
                    call(
                        folder,
                        sys.executable,
                        "-m",
                        "amber",
                        *name.split(),
                        *options,
                        "--output",
                        output,
                        **cache,
                    )
                elif name == "bin":
                    call(
                        folder,
                        *nextflow,
                        "--bam",
                        community / "*.bam",
                        "--outdir",
                        output,
                        NXF_OFFLINE="true",
                    )
                else:
                    continue
                print(name, interface, f"{time.perf_counter() - start:.1f}", sep="\t", flush=True)


if __name__ == "__main__":
    main()
