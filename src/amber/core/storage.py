"""Stage files: a NumPy .npz archive with one array per field, and a JSON `header`.

The header holds the stage's kind, the format version and every field that is not an array. Inside those,
{"$array": NAME} stands for a further array, and {"$part": CLASS, ...} for a `Part`.
"""

import json
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from filelock import FileLock, Timeout

from amber.core.files import check_file
from amber.errors import AmberError

FORMAT_VERSION = 2


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a path to write, which takes the place of `path` only once it is whole.

    A link stays a link to the new file, which keeps the old one's permissions.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        if path.exists():
            partial.touch(0o600)
        yield partial
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def locked(path: Path, refusal: str) -> AbstractContextManager[object]:
    """Takes the lock at once, or refuses; the block that it opens gives the lock back."""
    try:
        return FileLock(path).acquire(blocking=False)
    except Timeout as error:
        raise AmberError(refusal) from error


def _header(path: Path) -> dict[str, Any]:
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as member:
            return json.loads(np.lib.format.read_array(member).tobytes())
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise AmberError(f"{path}: not an AMBER stage file or model") from error


def kind_of(path: Path) -> str | None:
    return _header(path).get("kind")


@dataclass(frozen=True, eq=False)
class Part:
    """A value inside a stage's field. Its class's name is part of the format."""

    kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls) -> None:
        Part.kinds[cls.__name__] = cls

    def _values(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True, eq=False)
class Stage(Part):
    """The result of a stage. `digest` identifies the contigs that it was made from, if any."""

    digest: str
    # The settings that decided this result and those before it, where stages are run one at a time.
    made_with: dict[str, Any] = field(default_factory=dict, kw_only=True)

    @classmethod
    def check_replaceable(cls, path: Path) -> None:
        if path.exists() and kind_of(path) != cls.__name__:
            raise AmberError(f"{path}: holds another stage's result, which would be lost")

    @classmethod
    def migrated(cls, values: dict[str, Any], version: int) -> dict[str, Any]:
        """The fields of a file of some format, as they are today. One that it lacks gets its default."""
        return values

    def save(self, path: Path) -> None:
        self.check_replaceable(path)
        values = self._values()
        arrays: dict[str, Any] = {
            name: value for name, value in values.items() if isinstance(value, np.ndarray)
        }
        plain = {name: value for name, value in values.items() if name not in arrays}
        header = {"kind": type(self).__name__, "version": FORMAT_VERSION, "fields": plain}
        names: dict[int, str] = {}

        def encode(value: Any) -> dict[str, Any]:
            if isinstance(value, Part):
                return {"$part": type(value).__name__, **value._values()}
            name = names.setdefault(id(value), f"${len(names)}")
            arrays[name] = value
            return {"$array": name}

        text = json.dumps(header, default=encode).encode()
        with atomic(path) as partial, open(partial, "wb") as handle:
            np.savez(handle, header=np.frombuffer(text, np.uint8), **arrays)

    @classmethod
    def load(cls, path: Path, digest: str | None = None) -> Self:
        """Read a stage file, refusing it if it was not made from the contigs with this digest."""
        header = _header(path)
        if header["version"] > FORMAT_VERSION:
            raise AmberError(f"{path}: written by a newer AMBER (format {header['version']}); upgrade")
        if header["kind"] != cls.__name__:
            raise AmberError(f"{path}: holds {header['kind']}, where {cls.__name__} is needed")
        if digest not in (None, header["fields"]["digest"]):
            raise AmberError(f"{path}: made from other contigs, or with another --min-length")

        def decode(value: dict[str, Any]) -> Any:
            if "$part" in value:
                return Part.kinds[value.pop("$part")](**value)
            return arrays[value["$array"]] if "$array" in value else value

        try:
            with np.load(path) as archive:
                arrays = dict(archive)
            plain = json.loads(arrays.pop("header").tobytes(), object_hook=decode)["fields"]
            values = plain | {name: array for name, array in arrays.items() if name[0] != "$"}
            return cls(**cls.migrated(values, header["version"]))
        except (zipfile.BadZipFile, ValueError, KeyError, TypeError) as error:
            raise AmberError(f"{path}: damaged stage file ({error})") from error
