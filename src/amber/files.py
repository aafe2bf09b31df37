"""What any input file must be."""

from pathlib import Path

from amber.errors import AmberError

COMPRESSIONS = {
    "gzip": b"\x1f\x8b",
    "xz": b"\xfd7zXZ",
    "bzip2": b"BZh",
    "zstd": b"\x28\xb5\x2f\xfd",
    "zip": b"PK\x03\x04",
}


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
