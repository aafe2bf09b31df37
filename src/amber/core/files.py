"""What any input file must be."""

import gzip
import lzma
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from isal.igzip import BadGzipFile
from isal.isal_zlib import error as InflateError
from xopen import xopen

from amber.errors import AmberError

Value = TypeVar("Value")
COMPRESSIONS = {
    "gzip": b"\x1f\x8b",
    "xz": b"\xfd7zXZ",
    "bzip2": b"BZh",
    "zstd": b"\x28\xb5\x2f\xfd",
    "zip": b"PK\x03\x04",
}


StrPath = str | os.PathLike[str]
StrPaths = StrPath | Iterable[StrPath]


def as_paths(given: StrPaths | None) -> list[Path]:
    """One path, several or none, as a list."""
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given or ()))


def optional_path(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given)


def repeated(values: Iterable[Value]) -> tuple[Value, int] | None:
    """The commonest value and its count, if any occurs twice."""
    return next(((value, count) for value, count in Counter(values).most_common(1) if count > 1), None)


def check_distinct(paths: Sequence[Path]) -> None:
    if twice := repeated(path.resolve() for path in paths):
        raise AmberError(f"{twice[0]}: given {twice[1]} times, which would count it as many")


def check_file(path: Path, readable: tuple[str, ...] = tuple(COMPRESSIONS)) -> None:
    """Refuse what is no ordinary file, or has a compression other than the `readable` ones."""
    if not path.exists():
        raise AmberError(f"{path}: no such file")
    if not path.is_file():
        kind = (
            "a folder, not a file"
            if path.is_dir()
            else "a pipe, which cannot be read twice; save it to a file"
        )
        raise AmberError(f"{path}: is {kind}")
    with open(path, "rb") as handle:
        start = handle.read(8)
    for name, magic in COMPRESSIONS.items():
        if start.startswith(magic) and name not in readable:
            raise AmberError(f"{path}: is compressed with {name}, which cannot be read here; unpack it")


def fingerprint(path: Path | None) -> object:
    """Stands for a file that is too large to hash."""
    if path is None:
        return None
    status = path.stat()
    return str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    """A file's content, whether it is plain or compressed."""
    check_file(path, readable=("gzip", "xz", "bzip2"))
    try:
        with xopen(path, "rb", threads=0) as handle:
            yield handle
    except (EOFError, BadGzipFile, InflateError, lzma.LZMAError, zlib.error, gzip.BadGzipFile) as error:  # type: ignore[misc]
        raise AmberError(f"{path}: truncated or corrupt ({error})") from error
