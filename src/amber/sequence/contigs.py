"""An assembly in memory: every sequence as given, in one buffer that kernels can read."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from amber.core.arrays import Bytes, Floats, Ints, Numbers, batches, offsets_of, ratio
from amber.core.compiled import kernel
from amber.core.files import StrPath, check_file, repeated, unpacked
from amber.errors import AmberError

A, C, G, T, UNKNOWN = range(5)
LETTERS = np.frombuffer(b"ACGT", np.uint8)
TEXT = np.frombuffer(b"ACGTN", np.uint8)  # by base code
BASE_CODE = np.full(256, UNKNOWN, np.uint8)
BASE_CODE[LETTERS] = BASE_CODE[LETTERS | 32] = range(4)
MAX_CONTIGS = 20_000_000
IUPAC = b"ACGTURYSWKMBDHVNX-.*"
EITHER_CASE = IUPAC + IUPAC.lower()
LINE_WIDTH, NEWLINE, BYTES_AT_ONCE = 80, ord("\n"), 1 << 22
SPACE = re.compile(r"\s", re.ASCII)
FASTQ = re.compile(rb"[^>@]*@.*\n.*\n\+")
FASTA_NAME = re.compile(r"(.+)\.(fa|fna|fas|fasta)(\.(b?gz|xz|bz2))?", re.IGNORECASE)


@kernel
def _count_bases(text: Bytes, starts: Ints, lengths: Ints) -> Ints:
    counts = np.zeros((len(starts), 2), np.int64)
    for contig in range(len(starts)):
        strong = weak = 0
        for letter in text[starts[contig] : starts[contig] + lengths[contig]]:
            lower = letter | 32
            strong += (lower == 99) | (lower == 103)
            weak += (lower == 97) | (lower == 116)
        counts[contig, 0], counts[contig, 1] = strong, weak
    return counts


@kernel
def _as_fasta(headers: Bytes, offsets: Ints, text: Bytes, starts: Ints, lengths: Ints) -> Bytes:
    """`offsets` divide `headers` into each contig's first line."""
    out = np.empty(len(headers) + lengths.sum() + ((lengths + LINE_WIDTH - 1) // LINE_WIDTH).sum(), np.uint8)
    size = 0
    for contig, length in enumerate(lengths):
        for letter in headers[offsets[contig] : offsets[contig + 1]]:
            out[size] = letter
            size += 1
        for line in range(0, length, LINE_WIDTH):
            first, width = starts[contig] + line, min(LINE_WIDTH, length - line)
            for at in range(width):
                out[np.uint64(size + at)] = text[np.uint64(first + at)]
            out[size + width] = NEWLINE
            size += width + 1
    return out


@dataclass(frozen=True, eq=False)
class Contigs:
    headers: list[str]
    text: Bytes
    starts: Ints
    lengths: Ints

    @classmethod
    def from_records(cls, records: Iterable[tuple[str, bytes]]) -> Self:
        headers, sizes, text = [], [], bytearray()
        for header, sequence in records:
            headers.append(header)
            sizes.append(len(sequence))
            text += sequence
        lengths = np.array(sizes, np.int64)
        return cls(headers, np.frombuffer(text, np.uint8), offsets_of(lengths)[:-1], lengths)

    @classmethod
    def from_fasta(cls, path: StrPath) -> Self:
        """From a file that is plain, or compressed with gzip, xz or bzip2."""
        contigs = cls.from_records(_read_fasta(Path(path)))
        if not contigs.lengths.any():
            raise AmberError(f"{path}: holds no FASTA sequence")
        if twice := repeated(contigs.names):
            raise AmberError(f"{path}: the contig name {twice[0]} occurs {twice[1]} times")
        return contigs

    def __len__(self) -> int:
        return len(self.headers)

    @cached_property
    def names(self) -> list[str]:
        return [header.partition(" ")[0] for header in self.headers]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """By name."""
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def digest(self) -> str:
        """Identifies the names, their order and the sequences, whatever their letter case."""
        checksums = np.array([zlib.crc32(self.sequence(i).upper()) for i in range(len(self))], "<u4")
        return hashlib.sha256("\n".join(self.names).encode() + checksums.tobytes()).hexdigest()

    @cached_property
    def gc(self) -> Floats:
        """The share of G and C among known bases; a half where none is known."""
        counts = _count_bases(self.text, self.starts, self.lengths)
        return ratio(counts[:, 0], counts.sum(axis=1), empty=0.5)

    def sequence(self, index: int) -> bytes:
        return self.text[self.starts[index] : self.starts[index] + self.lengths[index]].tobytes()

    def contig_at(self, sites: Ints) -> Ints:
        """The contig at each place in `text`."""
        return np.searchsorted(self.starts, sites, "right") - 1

    def take(self, indices: Ints) -> "Contigs":
        """Some of the contigs, sharing this buffer."""
        return Contigs(
            [self.headers[i] for i in indices], self.text, self.starts[indices], self.lengths[indices]
        )

    def at_least(self, length: int) -> "Contigs":
        return self.take(np.flatnonzero(self.lengths >= length))

    def write_fasta(self, path: Path) -> None:
        with open(path, "wb") as handle:
            handle.writelines(self.fasta_records())

    def fasta_records(self) -> Iterator[bytes]:
        """Many at a time."""
        for rows in batches(self.lengths, BYTES_AT_ONCE):
            lines = [f">{header}\n".encode() for header in self.headers[rows]]
            headers = np.frombuffer(b"".join(lines), np.uint8), offsets_of(np.fromiter(map(len, lines), int))
            yield _as_fasta(*headers, self.text, self.starts[rows], self.lengths[rows]).tobytes()


def reverse_complement(codes: Bytes) -> Bytes:
    return np.where(codes < 4, 3 - codes, codes)[::-1]


def n50(lengths: Numbers) -> int:
    """The greatest length such that contigs at least as long hold half the sequence."""
    descending = np.sort(lengths)[::-1]
    return int(descending[np.searchsorted(np.cumsum(descending), descending.sum() / 2)])


def _fasta_texts(path: Path) -> Iterator[bytes]:
    """The file, cut at each line that starts with >, which is left out."""
    pending = bytearray()
    with unpacked(path) as handle:
        while block := handle.read(BYTES_AT_ONCE):
            pending += block
            if (end := pending.rfind(b"\n>", -len(block) - 1)) >= 0:
                yield from bytes(pending[:end]).split(b"\n>")
                del pending[: end + 2]
    yield bytes(pending)


def _read_fasta(path: Path) -> Iterator[tuple[str, bytes]]:
    texts = _fasta_texts(path)
    if FASTQ.match(start := next(texts)):
        raise AmberError(f"{path}: this is FASTQ; contigs must be FASTA")
    for count, text in enumerate(chain(start.split(b">", 1)[1:], texts), 1):
        line, _, bases = text.partition(b"\n")
        if count > MAX_CONTIGS:
            raise AmberError(f"{path}: more than {MAX_CONTIGS:,} contigs")
        if not line[:1].strip():
            raise AmberError(f"{path}: contig {count} has no name")
        try:
            header = SPACE.sub(" ", line.decode().rstrip(), count=1)
        except UnicodeDecodeError as error:
            raise AmberError(f"{path}: not FASTA: the name of contig {count} is not UTF-8 text") from error
        sequence = bases.translate(None, b" \t\r\n")
        if stray := sequence.translate(None, EITHER_CASE):
            raise AmberError(f"{path}: {header.partition(' ')[0]} is not DNA: it has {chr(stray[0])!r}")
        yield header, sequence


def fasta_files(folder: Path) -> dict[Path, str]:
    """Those in a folder, each with its name less the endings."""
    files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
    return {file: named[1] for file in files if (named := FASTA_NAME.fullmatch(file.name))}


def named_fastas(paths: Iterable[Path]) -> dict[Path, str]:
    """Of some files, and of some folders that must each hold any."""
    found: dict[Path, str] = {}
    for path in paths:
        if not path.is_dir():
            check_file(path)
            found[path] = named[1] if (named := FASTA_NAME.fullmatch(path.name)) else path.stem
        elif inside := fasta_files(path):
            found |= inside
        else:
            raise AmberError(f"{path}: holds no .fa, .fna or .fasta file")
    return found
