"""The header of a BAM, CRAM or SAM file."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import pysam

from amber.core.files import check_file
from amber.errors import AmberError

NOT_ALIGNED = "this is FASTQ or FASTA; map the reads to the contigs, and give the BAM file"


@dataclass(frozen=True)
class Header:
    format: str
    text: str
    references: list[str]  # as written, in the file's order
    lengths: list[int]
    checksums: list[str | None]  # of a CRAM file's references

    @classmethod
    def read(cls, path: Path) -> Self:
        """Also checks that the file has its proper end."""
        check_file(path, readable=("gzip",))
        pysam.set_verbosity(0)
        try:
            with pysam.AlignmentFile(str(path), check_sq=False) as file:
                if not (file.is_sam or file.is_bam or file.is_cram):
                    raise AmberError(f"{path}: {NOT_ALIGNED}")
                lines = file.header.to_dict().get("SQ", []) if file.is_cram else []
                checksums = [line.get("M5") for line in lines]
                header = cls(file.format, str(file.header), [*file.references], [*file.lengths], checksums)
        except (ValueError, OSError, NotImplementedError) as error:
            raise AmberError(f"{path}: truncated, or not BAM, CRAM or SAM ({error})") from error
        if header.format == "CRAM" and not _ends_as_cram(path):
            raise AmberError(f"{path}: truncated: it has no end-of-file container")
        return header

    @cached_property
    def names(self) -> list[str]:
        return [name.split()[0] for name in self.references]

    def tags(self, kind: str) -> list[dict[str, str]]:
        """Those of each line of a kind, such as RG."""
        lines = re.findall(rf"\n@{kind}\t([^\r\n]*)", "\n" + self.text)
        return [{field[:2]: field[3:] for field in line.split("\t")} for line in lines]

    @cached_property
    def read_groups(self) -> dict[str, str]:
        """Each one's library. One that names none may be a library of its own."""
        return {group["ID"]: group.get("LB") or group["ID"] for group in self.tags("RG") if "ID" in group}

    def with_program(self, name: str, version: str) -> "Header":
        """With an @PG line that follows the file's last."""
        earlier = [program["ID"] for program in self.tags("PG") if "ID" in program]
        unique = next(
            each for n in range(len(earlier) + 1) if (each := f"{name}.{n}" if n else name) not in earlier
        )
        line = (
            f"@PG\tID:{unique}\tPN:{name}"
            + "".join(f"\tPP:{last}" for last in earlier[-1:])
            + f"\tVN:{version}"
        )
        return replace(self, text="".join(f"{each}\n" for each in [*self.text.splitlines(), line] if each))

    def as_bam(self) -> bytes:
        """As a BAM file starts."""

        def sized(text: str) -> bytes:
            return struct.pack("<I", len(text.encode())) + text.encode()

        pairs = zip(self.references, self.lengths, strict=True)
        listed = [sized(name + "\0") + struct.pack("<I", length) for name, length in pairs]
        return b"".join([b"BAM\1", sized(self.text), struct.pack("<I", len(listed)), *listed])


def starts_mapped(path: Path) -> bool:
    with pysam.BGZFile(str(path), "rb", None) as lines:
        return next((line for line in lines if not line.startswith(b"@")), b"\t\t*").split(b"\t")[2:3] != [
            b"*"
        ]


def _ends_as_cram(path: Path) -> bool:
    """The last container, of at most 38 bytes, gives "EOF" as its position."""
    with open(path, "rb") as handle:
        handle.seek(max(0, path.stat().st_size - 38))
        return b"\xe0EOF" in handle.read()


def after_header(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Drop the BAM header, which pysam has read already."""
    head, unpack = bytearray(), struct.Struct("<I").unpack_from

    def reach(end: int) -> None:
        while len(head) < end:
            if (chunk := next(chunks, None)) is None:
                raise ValueError("it ends inside the header")
            head.extend(chunk)

    def number(at: int) -> int:
        reach(at + 4)
        return unpack(head, at)[0]

    at = 12 + number(4)
    for _ in range(number(at - 4)):
        if at + 4 > len(head):
            reach(at + 4)
        at += 8 + unpack(head, at)[0]
    reach(at)
    yield bytes(head[at:])
    yield from chunks
