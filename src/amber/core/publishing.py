"""Putting a run's files in the place of an earlier run's, so that one set or the other is always whole.

Each new file is first laid beside its place under a hidden name, on whatever disk that is. Only then does the
ledger commit to them, and they are renamed. If a kill stops that, the next command to come by finishes it.
"""

import hashlib
import json
import shutil
import tempfile
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from amber.core.progress import log
from amber.core.storage import atomic, locked
from amber.errors import AmberError

RECORD = "run.json"
HIDDEN = ".amber"
LEDGER = f"{HIDDEN}/written.json"


@dataclass(frozen=True)
class Ledger:
    """Which files of a folder AMBER wrote, and so may delete."""

    command: str | None = None
    files: list[str] = field(default_factory=list)
    arriving: list[str] = field(default_factory=list)
    is_committed: bool = False  # to the arriving files
    is_lost: bool = False

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            ledger = cls(**json.loads((folder / LEDGER).read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (ValueError, TypeError):
            return cls(is_lost=True)
        return replace(ledger, files=_inside(ledger.files), arriving=_inside(ledger.arriving))

    def write(self, folder: Path) -> None:
        with atomic(folder / LEDGER) as partial:
            partial.write_text(json.dumps(asdict(self)))


def _inside(names: list[str]) -> list[str]:
    return [name for name in names if not (Path(name).is_absolute() or ".." in Path(name).parts)]


def _waiting(place: Path) -> Path:
    return place.with_name(f".amber-{hashlib.sha256(place.name.encode()).hexdigest()[:24]}")


def lock_of(folder: Path) -> AbstractContextManager[object]:
    return locked(folder / HIDDEN / "lock", f"{folder}: another run is writing here")


def publish(staging: Path, folder: Path, command: str, present: set[Path]) -> None:
    """`present` is the files in the folder that could be taken for results."""
    entries = {str(entry.relative_to(staging)): entry for entry in sorted(staging.rglob("*"))}
    earlier = Ledger.read(folder)
    ledger = replace(earlier, command=command, arriving=[name for name in entries if entries[name].is_file()])
    try:
        ledger.write(folder)
        for name, entry in entries.items():
            if entry.is_dir():
                (folder / name).mkdir(exist_ok=True)
            else:
                shutil.move(entry, _waiting(folder / name))
        if earlier.is_lost:
            _set_aside(folder, present)
        replace(ledger, is_committed=True, is_lost=False).write(folder)
    finally:
        try:
            _settle(folder)
        except BaseException:
            # An interrupt may strike here too, and the work can be done twice.
            _settle(folder)
            raise


def _set_aside(folder: Path, files: set[Path]) -> None:
    """Without a ledger, there is no telling whose they are."""
    aside = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder / HIDDEN))
    for file in files:
        (place := aside / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, place)
    log.warning("%s was unreadable, so the earlier results are now in %s", folder / LEDGER, aside)


def _settle(folder: Path) -> None:
    """Take the arriving files if the ledger is committed to them, and else discard them."""
    ledger = Ledger.read(folder)
    if not ledger.arriving:
        return
    # The record goes first and returns last, so that a folder that has one is whole.
    places = [folder / name for name in sorted(ledger.arriving, key=RECORD.__eq__)]
    pending = [place for place in places if _waiting(place).exists()]
    if not ledger.is_committed:
        for place in pending:
            _waiting(place).unlink()
        replace(ledger, arriving=[]).write(folder)
        return
    if pending:
        (folder / RECORD).unlink(missing_ok=True)
    for name in set(ledger.files) - set(ledger.arriving):
        (folder / name).unlink(missing_ok=True)
    for place in pending:
        _waiting(place).replace(place)
    Ledger(ledger.command, ledger.arriving).write(folder)


def finish_publishing(folder: Path) -> None:
    """Where a run was killed while it published. One that is still at it is left alone."""
    if Ledger.read(folder).arriving:
        with suppress(AmberError), lock_of(folder):
            _settle(folder)


def check_finished(folder: Path) -> None:
    finish_publishing(folder)
    if (folder / HIDDEN).exists() and not (folder / RECORD).exists():
        raise AmberError(f"{folder}: an unfinished run: it has no {RECORD}")
