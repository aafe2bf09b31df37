"""BGZF, the block compression of BAM (SAM specification, section 4.1), in both directions."""

import struct
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import deflate
from isal import isal_zlib

from amber.core.packed import FASTEST
from amber.core.parallel import stream

EOF_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
HEADER = struct.Struct("<4s6xH4sH")
MAX_BLOCK, BLOCK_CONTENT = 1 << 16, 0xFF00
BLOCKS_PER_BATCH = 64


def _batches(handle: IO[bytes], advance: Callable[[float], None]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    while header := handle.read(HEADER.size):
        if len(header) < HEADER.size:
            raise ValueError("it ends inside a block")
        magic, _, subfield, last_byte = HEADER.unpack(header)
        if magic != EOF_BLOCK[:4] or subfield != EOF_BLOCK[12:16] or last_byte < len(EOF_BLOCK) - 1:
            raise ValueError("a block has no BGZF header")
        batch.append(header + handle.read(last_byte + 1 - HEADER.size))
        if len(batch) == BLOCKS_PER_BATCH:
            advance(sum(map(len, batch)))
            yield batch
            batch = []
    yield batch


def _inflate(blocks: list[bytes]) -> bytes:
    try:
        return b"".join([deflate.gzip_decompress(block, MAX_BLOCK) for block in blocks])
    except deflate.DeflateError as error:
        raise ValueError("a block is corrupt") from error


def compress(data: bytes | memoryview) -> bytes:
    """Whole blocks, which may be joined to any others."""
    blocks: list[bytes | bytearray] = []
    for start in range(0, len(data), BLOCK_CONTENT):
        content = data[start : start + BLOCK_CONTENT]
        # ISA-L compresses faster than libdeflate, which inflates faster.
        packed = isal_zlib.compress(content, FASTEST, -isal_zlib.MAX_WBITS)
        trailer = struct.pack("<II", deflate.crc32(content), len(content))
        blocks += [
            EOF_BLOCK[:16],
            struct.pack("<H", HEADER.size + len(packed) + len(trailer) - 1),
            packed,
            trailer,
        ]
    return b"".join(blocks)


def write(path: Path, pieces: Iterable[bytes], threads: int = 0) -> None:
    """A file that gzip reads, and that samtools can index. Each piece starts a block, so give large ones."""
    with open(path, "wb") as handle:
        handle.writelines(stream(compress, pieces, threads))
        handle.write(EOF_BLOCK)


def inflate(handle: IO[bytes], threads: int, advance: Callable[[float], None]) -> Iterator[bytes]:
    """The stream's content, a few megabytes at a time. Raises ValueError where it is damaged."""
    return stream(_inflate, _batches(handle, advance), threads)
