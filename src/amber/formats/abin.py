"""run.abin, the reference implementation's record of a run.

Little-endian: MAGIC, a uint32 contig count n, then chunks (4-byte tag, uint32 size, data) up to END.

    NAME  n uint32 offsets, a uint32 length, NUL-terminated names
    LNGT  n int32 lengths
    BINL  n int32 bin labels, -1 for none
    EMBD  a uint16 width, then n × width float32
    EMBP  the same for the next contigs: AMBER's own, in place of an EMBD too large for its size field
    SCGM  uint32 markers, uint32 hits, then a uint32 contig and a uint16 marker per hit
"""

import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol

import numpy as np

from amber.core.arrays import Floats, Ints, offsets_of, slices
from amber.errors import AmberError
from amber.sequence.contigs import Contigs

MAGIC = b"AMBR\x01\x00\x00\x0a"
END = b"END\0"
CHUNK = struct.Struct("<4sI")
MAX_CHUNK = 2**32 - 1
ROWS_AT_ONCE = 20_000


class StoredRun(NamedTuple):
    names: list[str]
    lengths: Ints
    labels: Ints


class MarkerHits(Protocol):
    @property
    def names(self) -> list[str]: ...
    @property
    def hit_contig(self) -> Ints: ...
    @property
    def hit_marker(self) -> Ints: ...


def write_abin(
    path: Path,
    contigs: Contigs,
    labels: Ints,
    markers: MarkerHits,
    embedded: tuple[Ints, Floats] | None = None,
) -> None:
    """`embedded` holds some contigs, in order, and their values; the others get zeros."""
    names = [name.encode() + b"\0" for name in contigs.names]
    offsets = offsets_of(np.array([len(name) for name in names], np.int64))
    hits = np.empty(len(markers.hit_contig), "<u4,<u2")
    hits["f0"], hits["f1"] = markers.hit_contig, markers.hit_marker
    chunks = {
        b"NAME": offsets.astype("<u4").tobytes() + b"".join(names),
        b"LNGT": contigs.lengths.astype("<i4").tobytes(),
        b"BINL": labels.astype("<i4").tobytes(),
        b"SCGM": struct.pack("<II", len(markers.names), len(hits)) + hits.tobytes(),
    }
    with open(path, "wb") as handle:
        handle.write(MAGIC + struct.pack("<I", len(contigs)))
        for tag, data in chunks.items():
            handle.write(CHUNK.pack(tag, len(data)) + data)
        if embedded:
            _write_values(handle, len(contigs), *embedded)
        handle.write(CHUNK.pack(END, 0))


def _write_values(handle: BinaryIO, count: int, rows: Ints, values: Floats) -> None:
    width = values.shape[1]
    if is_whole := (size := 2 + 4 * count * width) <= MAX_CHUNK:
        handle.write(CHUNK.pack(b"EMBD", size) + struct.pack("<H", width))
    for part in slices(count, ROWS_AT_ONCE):
        block = np.zeros((part.stop - part.start, width), "<f4")
        inside = slice(*np.searchsorted(rows, [part.start, part.stop]))
        block[rows[inside] - part.start] = np.nan_to_num(values[inside])
        if not is_whole:
            handle.write(CHUNK.pack(b"EMBP", 2 + block.nbytes) + struct.pack("<H", width))
        handle.write(block.data)


def read_abin(path: Path) -> StoredRun:
    chunks = {}
    with open(path, "rb") as handle:
        if (magic := handle.read(len(MAGIC))) != MAGIC:
            cause = "a newer version of the format" if magic[:4] == MAGIC[:4] else "not a run.abin file"
            raise AmberError(f"{path}: {cause}")
        try:
            (count,) = struct.unpack("<I", handle.read(4))
            while (head := handle.read(CHUNK.size))[:4] != END:
                tag, size = CHUNK.unpack(head)
                if tag in (b"NAME", b"LNGT", b"BINL"):
                    chunks[tag] = handle.read(min(size, path.stat().st_size))
                else:
                    handle.seek(size, 1)
            offsets, lengths, labels = (
                np.frombuffer(chunks[tag], "<i4", count) for tag in (b"NAME", b"LNGT", b"BINL")
            )
            text = chunks[b"NAME"][4 * count + 4 :]
            names = [text[start : text.index(b"\0", start)].decode() for start in offsets.tolist()]
        except (struct.error, KeyError, ValueError) as error:
            raise AmberError(f"{path}: truncated or corrupt run.abin") from error
    return StoredRun(names, lengths, labels)
