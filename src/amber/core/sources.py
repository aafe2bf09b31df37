"""Which of the package's files lie behind a module, so that what it made is renewed when they change."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
IMPORT = re.compile(r"^ *from amber\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def source_of(module: str) -> Path:
    """`module` is named from the package's top, as "reads.tally" is."""
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _imported_by(source: Path) -> set[Path]:
    named = (
        source_of(each)
        for module, names in IMPORT.findall(source.read_text("utf-8"))
        for each in (module, *(f"{module}.{name}" for name in re.findall(r"\w+", names)))
    )
    return set(filter(Path.is_file, named))


def with_imports(sources: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    new = set(sources)
    while new:
        found |= new
        new = set().union(*map(_imported_by, new)) - found
    return found


def with_data(sources: set[Path]) -> set[Path]:
    """And the folders of data beside them that they name."""
    return sources | {
        file
        for source in sources
        for name in ("data", "page")
        if f'"{name}"' in source.read_text("utf-8")
        for file in source.with_name(name).glob("*")
    }


def digest_of(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]
