"""A BAM, CRAM or SAM file, matched to the contigs and read as batches of BAM records."""

import hashlib
import os
import signal
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Self

import numpy as np
import pysam

from amber.arrays import Bytes, Ints
from amber.contigs import Contigs
from amber.errors import AmberError
from amber.files import check_file
from amber.progress import log, progress
from amber.reads import bgzf
from amber.reads.records import CORRUPT, find_records, read_group_hashes, text_hash

ABSENT = -1
MAX_LIBRARIES = 1000
NOT_ALIGNED = "this is FASTQ or FASTA; map the reads to the contigs, and give the BAM file"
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
    references: dict[str, int]  # name to length, in the file's order
    contig_of_reference: Ints
    read_groups: dict[str, str]  # each one's library
    library: str | None = None  # the only one that is read, if the file has several

    @classmethod
    def open(cls, path: Path, contigs: Contigs | None) -> Self:
        """Check the file's header and end against the contigs, without reading its records.

        Without contigs, only the reads themselves are of use, and they need not be aligned.
        """
        check_file(path, readable=("gzip",))
        pysam.set_verbosity(0)
        try:
            with pysam.AlignmentFile(str(path), check_sq=False) as file:
                if not (file.is_sam or file.is_bam or file.is_cram):
                    raise AmberError(f"{path}: {NOT_ALIGNED}")
                kind, lengths, read_groups = file.format, list(file.lengths), _read_groups(str(file.header))
                names = [name.split()[0] for name in file.references]
                lines = file.header.to_dict().get("SQ", []) if file.is_cram else []
        except (ValueError, OSError, NotImplementedError) as error:
            raise AmberError(f"{path}: truncated, or not BAM, CRAM or SAM ({error})") from error
        if kind == "CRAM" and not _ends_as_cram(path):
            raise AmberError(f"{path}: truncated: it has no end-of-file container")
        if contigs is None:
            references = dict(zip(names, lengths, strict=True))
            return cls(
                path, Contigs.from_records([]), kind, references, np.full(len(names), ABSENT), read_groups
            )
        if not names and kind == "SAM" and _starts_mapped(path):
            raise AmberError(f"{path}: no contig in its header; it needs @SQ lines")
        if not names:
            log.warning("%s is not aligned to anything, so it gives no depth and no damage", path)
        references = dict(zip(names, lengths, strict=True))
        if len(references) < len(names):
            raise AmberError(f"{path}: its header names a contig twice")
        index = {name: number for number, name in enumerate(contigs.names)}
        matched = np.array([index.get(name, ABSENT) for name in names], np.int64)
        shared = matched != ABSENT
        if len(contigs) and names and not shared.any():
            raise AmberError(f"{path}: no contig in common with the FASTA (its first is {names[0]})")
        for wrong in np.flatnonzero(shared)[
            np.array(lengths, int)[shared] != contigs.lengths[matched[shared]]
        ]:
            ours = contigs.lengths[matched[wrong]]
            raise AmberError(f"{path}: {names[wrong]} has {lengths[wrong]} bp, but {ours} in the FASTA")
        for name, line in zip(names, lines, strict=False):
            if name in index and "M5" in line and line["M5"].lower() != _md5(contigs.sequence(index[name])):
                raise AmberError(f"{path}: this CRAM was written against another sequence of {name}")
        if not len(names) == shared.sum() == len(contigs):
            counts = len(names), len(contigs), shared.sum()
            log.info("%s has %d contigs, and %d are to be binned; %d are in both", path.name, *counts)
        return cls(path, contigs, kind, references, matched, read_groups)

    @property
    def libraries(self) -> list[str]:
        return list(dict.fromkeys(self.read_groups.values()))

    @property
    def name(self) -> str:
        return self.path.name if self.library is None else f"{self.path.name}:{self.library}"

    @property
    def number_in_file(self) -> int:
        return 0 if self.library is None else self.libraries.index(self.library)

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

    def bam_header(self) -> bytes:
        """As a BAM file starts."""

        def sized(text: str) -> bytes:
            return struct.pack("<I", len(text.encode())) + text.encode()

        with pysam.AlignmentFile(str(self.path), check_sq=False) as file:
            pairs = zip(file.references, file.lengths, strict=True)
            listed = [sized(name + "\0") + struct.pack("<I", length) for name, length in pairs]
            return b"".join([b"BAM\1", sized(str(file.header)), struct.pack("<I", len(listed)), *listed])

    def batches(self, threads: int) -> Iterator[tuple[Bytes, Ints]]:
        """Buffers of records, each with the offsets at which its records start."""
        try:
            with (
                self._as_bam() as handle,
                progress("Reading alignments", self.path.stat().st_size) as advance,
            ):
                chunks = bgzf.inflate(handle, threads, advance if self.format == "BAM" else lambda _: None)
                rest = b""
                for chunk in _after_header(chunks):
                    data = np.frombuffer(rest + chunk, np.uint8)
                    starts, end = find_records(data, len(self.references))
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
            with open(self.path, "rb") as handle:
                yield handle
            return
        with tempfile.TemporaryDirectory(prefix="amber-") as folder:
            options = (
                self._cram_options(Path(folder))
                if self.format == "CRAM" and (self.contig_of_reference != ABSENT).any()
                else []
            )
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
            for (name, length), contig in zip(self.references.items(), self.contig_of_reference, strict=True):
                sequence = b"N" * length if contig == ABSENT else self.contigs.sequence(contig)
                fasta.write(b">%s\n%s\n" % (name.encode(), sequence))
        return ["-T", fasta.name, "--input-fmt-option", "ignore_md5=1", "--input-fmt-option", "decode_md=0"]


def open_libraries(paths: Sequence[Path], contigs: Contigs) -> list[Alignments]:
    if not 1 <= len(paths) <= MAX_LIBRARIES:
        raise AmberError(f"{len(paths)} alignment files were given; there must be from 1 to {MAX_LIBRARIES}")
    check_distinct(paths)
    return [library for path in paths for library in Alignments.open(path, contigs).by_library()]


def _read_groups(header: str) -> dict[str, str]:
    """Each one's library. One that names none may be a library of its own."""
    lines = [line.split("\t")[1:] for line in header.splitlines() if line.startswith("@RG\t")]
    tags = [{field[:2]: field[3:] for field in fields} for fields in lines]
    return {group["ID"]: group.get("LB") or group["ID"] for group in tags if "ID" in group}


def check_distinct(paths: Sequence[Path]) -> None:
    for path, copies in Counter(path.resolve() for path in paths).most_common(1):
        if copies > 1:
            raise AmberError(f"{path}: given {copies} times, which would count its reads as many")


def _starts_mapped(path: Path) -> bool:
    with pysam.BGZFile(str(path), "rb", None) as lines:
        return next((line for line in lines if not line.startswith(b"@")), b"\t\t*").split(b"\t")[2:3] != [
            b"*"
        ]


def _ends_as_cram(path: Path) -> bool:
    """The last container, of at most 38 bytes, gives "EOF" as its position."""
    with open(path, "rb") as handle:
        handle.seek(max(0, path.stat().st_size - 38))
        return b"\xe0EOF" in handle.read()


def _md5(sequence: bytes) -> str:
    return hashlib.md5(sequence.upper(), usedforsecurity=False).hexdigest()


def _after_header(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Drop the BAM header, which pysam has read already."""
    head = bytearray()

    def reach(end: int) -> None:
        while len(head) < end:
            if (chunk := next(chunks, None)) is None:
                raise ValueError("it ends inside the header")
            head.extend(chunk)

    def number(at: int) -> int:
        reach(at + 4)
        return struct.unpack_from("<I", head, at)[0]

    at = 12 + number(4)
    for _ in range(number(at - 4)):
        at += 8 + number(at)
    reach(at)
    yield bytes(head[at:])
    yield from chunks
