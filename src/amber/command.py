"""What the commands that analyse an assembly, its reads and its bins have in common."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from amber.contigs import Contigs
from amber.output.bins import Bins
from amber.output.folder import OutputFolder
from amber.output.record import RunRecord
from amber.reads.alignments import Alignments, open_libraries
from amber.reads.evidence import ReadEvidence
from amber.settings import Settings


@dataclass(frozen=True)
class Job:
    assembly: Contigs  # as given
    contigs: Contigs  # those that have any sequence
    files: list[Alignments]
    libraries: list[ReadEvidence]
    bins: Bins
    folder: Path  # for the results
    record: RunRecord


@contextmanager
def analysis(
    command: str,
    results: tuple[str, ...],
    output: Path,
    contigs: Path,
    bams: Sequence[Path] | None,
    bins: Path | None,
    settings: Settings,
    threads: int,
    other_inputs: Sequence[Path] = (),
) -> Iterator[Job]:
    """Check and read the inputs; publish what the block writes to the job's folder, if it ends well."""
    folder = OutputFolder(output, command, results)
    folder.check([contigs, *(bams or ()), *([bins] if bins else []), *other_inputs])
    record = RunRecord(
        settings, {"command": command, "contigs": contigs, "bams": bams, "bins": bins, "threads": threads}
    )
    assembly = Contigs.from_fasta(contigs)
    kept = assembly.at_least(1)
    files, given = [] if bams is None else open_libraries(bams, kept), Bins.read(bins, kept)
    if bams:
        settings.preparations(len(bams))
    with folder.claimed() as staging, threadpool_limits(1):
        libraries = []
        for file in files:
            with record.timing("reads"):
                libraries.append(ReadEvidence.from_alignments(file, settings, threads))
        yield Job(assembly, kept, files, libraries, given, staging, record)
        record.write(staging)
