"""How each binner is installed, run and timed."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PEER_HOME = Path(os.environ.get("AMBER_PEERS", Path(__file__).parent.parent / ".tools"))
Command = Sequence[object]


@dataclass(frozen=True)
class Job:
    contigs: Path
    bams: list[Path]
    output: Path
    threads: int


@dataclass(frozen=True)
class Binner:
    commands: Callable[[Job], list[Command]]
    bin_files: str


def _installed(requirement: str, program: str) -> Path:
    """A peer's program in an environment of its own, since peers pin clashing versions."""
    home = PEER_HOME / requirement.partition("=")[0].lower()
    if not (home / "bin" / program).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", requirement], check=True)
    return home / "bin" / program


def _depths(job: Job) -> Command:
    # The default identity of 97% would drop damaged reads.
    options = ["--percentIdentity", "85", "--outputDepth"]
    return ["jgi_summarize_bam_contig_depths", *options, job.output / "depth.tsv", *job.bams]


def metabat(job: Job) -> list[Command]:
    files = ["-i", job.contigs, "-a", job.output / "depth.tsv", "-o", job.output / "bins/bin"]
    return [_depths(job), ["metabat2", *files, "-m", 1500, "-t", job.threads, "--seed", 1]]


def semibin(floor: int, pretrained: bool = True) -> Binner:
    def commands(job: Job) -> list[Command]:
        # The pretrained models take one library only.
        bams = job.bams[:1] if pretrained else job.bams
        mode = ["--environment", "global"] if pretrained else ["--self-supervised"]
        files = ["-i", job.contigs, "-b", *bams, "-o", job.output / "run"]
        options = ["-m", floor, "-t", job.threads, "--random-seed", 1, "--compression", "none"]
        program = _installed("SemiBin==2.6.0", "SemiBin2")
        return [[program, "single_easy_bin", *files, *mode, *options]]

    return Binner(commands, "run/output_bins/*.fa")


def vamb(floor: int) -> Binner:
    def commands(job: Job) -> list[Command]:
        files = ["--fasta", job.contigs, "--bamdir", job.bams[0].parent, "--outdir", job.output / "run"]
        options = ["-m", floor, "-o", "", "-z", 0, "--minfasta", 200_000, "-p", job.threads]
        # Its default training is made for many samples and shatters the bins of one.
        training = ["-e", 10, "-q", 3] if len(job.bams) == 1 else []
        program = _installed("vamb==5.0.4", "vamb")
        return [[program, "bin", "default", *files, *options, *training, "--seed", 1]]

    return Binner(commands, "run/bins/*.fna")


def amber(*options: str, from_table: bool = False) -> Binner:
    def commands(job: Job) -> list[Command]:
        bams = [word for bam in job.bams for word in ("--bam", bam)]
        reads = ["--depth", job.contigs.with_name("depth.tsv")] if from_table else bams
        files = ["--contigs", job.contigs, *reads, "--output", job.output / "run"]
        return [[sys.executable, "-m", "amber", "bin", *files, "--threads", job.threads, *options]]

    return Binner(commands, "run/bins/*.fa")


OURS = {
    "amber": amber(),
    "amber-depth": amber(from_table=True),
    "amber-1000": amber("--min-length", "1000"),
    "amber-1500": amber("--min-length", "1500"),
}
PEERS = {
    "metabat2": Binner(metabat, "bins/*.fa"),
    "semibin2": semibin(1000),
    "vamb": vamb(1500),
}
PEERS_ON_REQUEST = {
    "semibin2-self": semibin(1000, pretrained=False),
    "semibin2-500": semibin(500),
    "vamb-1000": vamb(1000),
}


def run(binner: Binner, community: Path, result: Path, threads: int) -> None:
    """Bin a community, leaving contig_bins.tsv and, last of all, usage.json in `result`."""
    shutil.rmtree(result, ignore_errors=True)
    result.mkdir(parents=True)
    job = Job(community / "contigs.fa", sorted(community.glob("*.bam")), result, threads)
    commands = [[str(word) for word in command] for command in binner.commands(job)]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    start, cpu_seconds, peak_kb = time.perf_counter(), 0.0, 0
    with open(result / "log.txt", "w") as log:
        for command in commands:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"{command[0]} failed: see {log.name}")
            cpu_seconds += usage.ru_utime + usage.ru_stime
            peak_kb = max(peak_kb, usage.ru_maxrss)
    wall_seconds = time.perf_counter() - start
    with open(result / "contig_bins.tsv", "w") as table:
        for fasta in sorted(result.glob(binner.bin_files)):
            headers = (line for line in fasta.read_text().splitlines() if line.startswith(">"))
            table.writelines(f"{header[1:].split()[0]}\t{fasta.stem}\n" for header in headers)
            fasta.unlink()
    measured = {"wall_s": wall_seconds, "cpu_s": cpu_seconds, "peak_gb": peak_kb / 2**20}
    (result / "usage.json").write_text(json.dumps(measured))
