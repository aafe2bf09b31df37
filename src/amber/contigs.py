"""An assembly in memory: every sequence as given, in one buffer that kernels can read."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pysam

from amber.arrays import Bytes, Floats, Ints, Numbers, offsets_of, ratio
from amber.compiled import kernel
from amber.errors import AmberError
from amber.files import check_file

A, C, G, T, UNKNOWN = range(5)
LETTERS = np.frombuffer(b"ACGT", np.uint8)
BASE_CODE = np.full(256, UNKNOWN, np.uint8)
BASE_CODE[LETTERS] = BASE_CODE[LETTERS | 32] = range(4)
MAX_CONTIGS = 20_000_000
IUPAC = b"ACGTURYSWKMBDHVNX-.*"
LINE_WIDTH = 80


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
    def from_fasta(cls, path: Path) -> Self:
        contigs = cls.from_records(_read_fasta(path))
        if not contigs.lengths.any():
            raise AmberError(f"{path}: holds no FASTA sequence")
        name, copies = Counter(contigs.names).most_common(1)[0]
        if copies > 1:
            raise AmberError(f"{path}: the contig name {name} occurs {copies} times")
        return contigs

    def __len__(self) -> int:
        return len(self.headers)

    @cached_property
    def names(self) -> list[str]:
        return [header.partition(" ")[0] for header in self.headers]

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

    def holding(self, sites: Ints) -> Ints:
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
            for index, header in enumerate(self.headers):
                sequence = self.sequence(index)
                lines = [sequence[at : at + LINE_WIDTH] for at in range(0, len(sequence), LINE_WIDTH)]
                handle.write(b"\n".join([b">" + header.encode(), *lines, b""]))


def n50(lengths: Numbers) -> int:
    """The greatest length such that contigs at least as long hold half the sequence."""
    descending = np.sort(lengths)[::-1]
    return int(descending[np.searchsorted(np.cumsum(descending), descending.sum() / 2)])


def _read_fasta(path: Path) -> Iterator[tuple[str, bytes]]:
    check_file(path, readable=("gzip",))
    pysam.set_verbosity(0)
    try:
        with pysam.FastxFile(str(path), persist=False) as records:
            for count, record in enumerate(records):
                if record.quality:
                    raise AmberError(f"{path}: this is FASTQ; contigs must be FASTA")
                if count == MAX_CONTIGS:
                    raise AmberError(f"{path}: more than {MAX_CONTIGS:,} contigs")
                if not record.name:
                    raise AmberError(f"{path}: contig {count + 1} has no name")
                sequence = (record.sequence or "").encode().translate(None, b" \t\r")
                if stray := sequence.translate(None, IUPAC + IUPAC.lower()):
                    raise AmberError(f"{path}: {record.name} is not DNA: it has {chr(stray[0])!r}")
                yield f"{record.name} {record.comment or ''}".rstrip(), sequence
    except (ValueError, OSError) as error:
        raise AmberError(f"{path}: truncated, or not FASTA ({error})") from error
