"""A BAM, CRAM or SAM file, matched to the contigs and read as batches of BAM records."""

import hashlib
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import IO, Self

import numpy as np

from amber.core.arrays import Bools, Bytes, Ints
from amber.core.files import check_distinct, repeated
from amber.core.names import tidy
from amber.core.progress import log, progress
from amber.errors import AmberError
from amber.formats import bgzf
from amber.formats.alignment_header import Header, after_header, starts_mapped
from amber.formats.bam import CORRUPT, find_records, read_group_hashes, text_hash
from amber.sequence.contigs import BYTES_AT_ONCE, Contigs
from amber.settings import MAX_LIBRARIES

ABSENT = -1
# In a process of its own, so that htslib streams into a pipe and never holds this one's GIL.
CONVERT = """
import sys, pysam
try:
    pysam.samtools.view("-u", "--no-PG", *sys.argv[1:], catch_stdout=False)
except pysam.SamtoolsError:
    sys.exit(1)
"""


@dataclass(frozen=True, eq=False)
class Alignments:
    path: Path
    contigs: Contigs
    format: str
    read_groups: dict[str, str]  # each one's library
    contig_of_reference: Ints
    library: str | None = None  # the only one that is read, if the file has several
    label: str | None = None  # the name that the user gave the file

    @classmethod
    def open(cls, path: Path, contigs: Contigs | None, header: Header | None = None) -> Self:
        """Check the file's header against the contigs, without reading its records.

        Without contigs, only the reads themselves are of use, and they need not be aligned.
        """
        header = header or Header.read(path)
        if contigs is None:
            contigs, matched = Contigs.from_records([]), np.full(len(header.names), ABSENT)
        else:
            matched = _match_references(path, header, contigs)
        return cls(path, contigs, header.format, header.read_groups, matched.astype(np.int32))

    @property
    def header(self) -> Header:
        """Read anew, since many files' lists of contigs would fill the memory."""
        return Header.read(self.path)

    @property
    def libraries(self) -> list[str]:
        return list(dict.fromkeys(self.read_groups.values()))

    @property
    def name(self) -> str:
        own = self.label or self.path.name
        return own if self.library is None else f"{own}:{self.library}"

    @property
    def number_in_file(self) -> int:
        return 0 if self.library is None else self.libraries.index(self.library)

    def only_on(self, wanted: Bools) -> "Alignments":
        """As if the other contigs were not in the FASTA."""
        kept = np.append(wanted, False)[self.contig_of_reference]
        return replace(self, contig_of_reference=np.where(kept, self.contig_of_reference, ABSENT))

    def by_library(self) -> list["Alignments"]:
        return [replace(self, library=name) for name in self.libraries] if len(self.libraries) > 1 else [self]

    def _of_library(self, data: Bytes, records: Ints) -> Ints:
        """A record of no known read group goes with the first library."""
        if self.library is None:
            return records
        is_first = self.number_in_file == 0
        groups = [group for group, name in self.read_groups.items() if (name == self.library) != is_first]
        hashes = [text_hash(np.frombuffer(group.encode(), np.uint8)) for group in groups]
        return records[np.isin(read_group_hashes(data, records), hashes, invert=is_first)]

    def batches(self, threads: int) -> Iterator[tuple[Bytes, Ints]]:
        """Buffers of records, each with the offsets at which its records start."""
        try:
            with (
                self._as_bam() as handle,
                progress("Reading alignments", self.path.stat().st_size) as advance,
            ):
                chunks = bgzf.inflate(handle, threads, advance if self.format == "BAM" else lambda _: None)
                rest = b""
                for chunk in after_header(chunks):
                    data = np.frombuffer(rest + chunk, np.uint8)
                    starts, end = find_records(data, len(self.contig_of_reference))
                    if end == CORRUPT:
                        raise ValueError("a record is malformed")
                    yield data, self._of_library(data, starts)
                    rest = data[end:].tobytes()
                if rest:
                    raise ValueError("it ends inside a record")
        except ValueError as error:
            raise AmberError(f"{self.path}: truncated or corrupt ({error})") from error

    @contextmanager
    def _as_bam(self) -> Iterator[IO[bytes]]:
        if self.format == "BAM":
            with open(self.path, "rb", BYTES_AT_ONCE) as handle:
                yield handle
            return
        with tempfile.TemporaryDirectory(prefix="amber-") as folder:
            needs_contigs = self.format == "CRAM" and len(self.contigs) and len(self.contig_of_reference)
            options = self._cram_options(Path(folder)) if needs_contigs else []
            command = [sys.executable, "-P", "-c", CONVERT, *options, str(self.path.absolute())]
            # Without REF_PATH, htslib may look for a missing reference on the network.
            environment = os.environ | {"REF_PATH": folder, "REF_CACHE": folder}
            with subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
            ) as process:
                assert process.stdout is not None
                try:
                    yield process.stdout
                finally:
                    process.stdout.close()
                    if process.wait() in (-signal.SIGKILL, -signal.SIGTERM):
                        raise ChildProcessError(f"{self.path}: the process that decodes it was killed")
            if process.returncode:
                hint = "; it may need its contigs" * (self.format == "CRAM" and not options)
                raise ValueError(f"htslib cannot decode this {self.format}{hint}")

    def _cram_options(self, folder: Path) -> list[str]:
        """Decode against the contigs. Reads on any other reference are not counted, so Ns stand in."""
        with open(folder / "reference.fa", "wb") as fasta:
            header = self.header
            references = header.names, header.lengths, self.contig_of_reference
            for name, length, contig in zip(*references, strict=True):
                sequence = b"N" * length if contig == ABSENT else self.contigs.sequence(contig)
                fasta.write(b">%s\n%s\n" % (name.encode(), sequence))
        return ["-T", fasta.name, "--input-fmt-option", "ignore_md5=1", "--input-fmt-option", "decode_md=0"]


def labelled(given: Path) -> tuple[str | None, Path]:
    """A file may be given as NAME=PATH. One whose own path has an = is still found."""
    name, mark, rest = str(given).partition("=")
    is_named = mark and tidy(name) and "/" not in name and not given.exists()
    return (tidy(name), Path(rest)) if is_named else (None, given)


def alignment_paths(given: Sequence[Path]) -> list[Path]:
    return [labelled(each)[1] for each in given]


def open_libraries(given: Sequence[Path], contigs: Contigs) -> list[Alignments]:
    if not 1 <= len(given) <= MAX_LIBRARIES:
        raise AmberError(f"{len(given)} alignment files were given; there must be from 1 to {MAX_LIBRARIES}")
    check_distinct(alignment_paths(given))
    files = (replace(Alignments.open(path, contigs), label=label) for label, path in map(labelled, given))
    return [library for file in files for library in file.by_library()]


def _match_references(path: Path, header: Header, contigs: Contigs) -> Ints:
    """Each reference's contig, or ABSENT. A file that was aligned to other sequences is refused."""
    names = header.names
    if not names and header.format == "SAM" and starts_mapped(path):
        raise AmberError(f"{path}: no contig in its header; it needs @SQ lines")
    if not names:
        log.warning("%s is not aligned to anything, so it gives no depth and no damage", path)
    if repeated(names):
        raise AmberError(f"{path}: its header names a contig twice")
    index = contigs.numbers
    matched = np.fromiter(map(index.get, names, repeat(ABSENT)), np.int64)
    shared = np.flatnonzero(matched != ABSENT)
    if len(contigs) and names and not len(shared):
        raise AmberError(f"{path}: no contig in common with the FASTA (its first is {names[0]})")
    if len(wrong := shared[np.array(header.lengths, int)[shared] != contigs.lengths[matched[shared]]]):
        theirs, ours = header.lengths[wrong[0]], contigs.lengths[matched[wrong[0]]]
        raise AmberError(f"{path}: {names[wrong[0]]} has {theirs} bp, but {ours} in the FASTA")
    for name, checksum in zip(names, header.checksums, strict=False):
        if checksum and name in index and checksum.lower() != _md5(contigs.sequence(index[name])):
            raise AmberError(f"{path}: this CRAM was written against another sequence of {name}")
    if not len(names) == len(shared) == len(contigs):
        counts = len(names), len(contigs), len(shared)
        log.info("%s has %d contigs, and %d are to be binned; %d are in both", path.name, *counts)
    return matched


def _md5(sequence: bytes) -> str:
    return hashlib.md5(sequence.upper(), usedforsecurity=False).hexdigest()
