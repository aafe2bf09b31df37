"""Opening the inputs of a command that analyses an assembly, its reads and its bins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from threadpoolctl import threadpool_limits

from amber.core.files import StrPath, StrPaths, as_paths, optional_path
from amber.core.folder import OutputFolder
from amber.core.record import RunRecord
from amber.errors import AmberError
from amber.formats.bin_tables import read_bins
from amber.reads.alignments import Alignments, alignment_paths, open_libraries
from amber.reads.evidence import ReadEvidence
from amber.reads.libraries import aligned, load_libraries
from amber.sequence.bins import Bins
from amber.sequence.contigs import Contigs
from amber.settings import Settings


@dataclass(frozen=True)
class Job:
    assembly: Contigs  # as given
    contigs: Contigs  # those that are analysed
    files: list[Alignments]
    libraries: list[ReadEvidence]
    bins: Bins
    folder: Path  # for the results
    record: RunRecord


@contextmanager
def analysis(
    command: str,
    results: tuple[str, ...],
    output: StrPath,
    contigs: StrPath,
    bams: StrPaths | None,
    bins: StrPath | None,
    settings: Settings,
    threads: int,
    other_inputs: Sequence[Path] = (),
    counted: Sequence[Path] = (),
) -> Iterator[Job]:
    """Check and read the inputs; publish what the block writes to the job's folder, if it ends well.

    `counted` has a file of `amber reads` for each of `bams`, or none. They spare a pass over the reads.
    """
    output, contigs, bins = Path(output), Path(contigs), optional_path(bins)
    bams = None if bams is None else as_paths(bams)
    folder = OutputFolder(output, command, results)
    folder.check([contigs, *alignment_paths(bams or ()), *([bins] if bins else []), *other_inputs])
    record = RunRecord(
        settings, {"command": command, "contigs": contigs, "bams": bams, "bins": bins, "threads": threads}
    )
    assembly = Contigs.from_fasta(contigs)
    kept = assembly.at_least(settings.min_length if counted else 1)
    files, given = [] if bams is None else open_libraries(bams, kept), read_bins(bins, kept)
    if bams:
        settings.preparations(len(bams))
    libraries = aligned(load_libraries(counted, kept.digest)) if counted else []
    if counted and [each.name for each in libraries] != [file.name for file in files]:
        raise AmberError("--reads must be the files of amber reads for each --bam, in the same order")
    with folder.claimed() as staging, threadpool_limits(1):
        for file in files[len(libraries) :]:
            with record.timing("reads"):
                libraries.append(ReadEvidence.from_alignments(file, settings, threads))
        yield Job(assembly, kept, files, libraries, given, staging, record)
        record.write(staging)
