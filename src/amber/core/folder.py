"""An output folder that one run at a time may fill, and only with whole results."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from amber.core.publishing import HIDDEN, RECORD, Ledger, finish_publishing, lock_of, publish
from amber.errors import AmberError


@dataclass(frozen=True)
class OutputFolder:
    """`patterns` match all that could be, or be taken for, this command's results."""

    path: Path
    command: str
    patterns: tuple[str, ...]
    inputs: dict[Path, tuple[int, ...]] = field(default_factory=dict)  # each one's state when it was checked

    @property
    def stage_files(self) -> Path:
        return self.path / HIDDEN / "stages"

    def _matching(self) -> set[Path]:
        return {found for pattern in (RECORD, *self.patterns) for found in self.path.glob(pattern)}

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse a folder in which writing would lose something, or mix it with the results."""
        if self.path.exists() and not self.path.is_dir():
            raise AmberError(f"{self.path}: is a file, not a folder")
        finish_publishing(self.path)
        ledger, inputs = Ledger.read(self.path), list(inputs)
        if ledger.command not in (None, self.command):
            raise AmberError(
                f"{self.path}: holds the results of amber {ledger.command}; choose another folder"
            )
        ours = self._matching() if ledger.is_lost else {self.path / name for name in ledger.files}
        if strangers := self._matching() - ours:
            raise AmberError(
                f"{min(strangers)}: amber {self.command} did not write this; choose another output folder"
            )
        places = {place.resolve() for file in ours for place in (file, file.parent)}
        if replaced := {file.resolve() for file in inputs} & places:
            raise AmberError(
                f"{min(replaced)}: this input would be replaced by the results; choose another output folder"
            )
        self.inputs.update({file: _state(file) for file in inputs if file.is_file()})

    @contextmanager
    def claimed(self) -> Iterator[Path]:
        """Yields a place to write results, which replace any earlier ones if the block ends well."""
        is_new, hidden = not self.path.exists(), self.path / HIDDEN
        staging = hidden / "staging"
        hidden.mkdir(parents=True, exist_ok=True)
        with lock_of(self.path):
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            try:
                yield staging
                if changed := [file for file, state in self.inputs.items() if _state(file) != state]:
                    raise AmberError(f"{changed[0]}: changed during the run; run it again")
                self.check()
                publish(staging, self.path, self.command, self._matching())
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                # A run that has finished nothing, not even a stage, leaves nothing behind.
                with suppress(OSError):
                    if {entry.name for entry in hidden.iterdir()} <= {"lock"} and not hidden.is_symlink():
                        shutil.rmtree(hidden)
                        if is_new:
                            self.path.rmdir()


def _state(file: Path) -> tuple[int, ...]:
    """Unlike its `fingerprint`, this stays the same if the file only gains a link or a permission."""
    if not file.exists():
        return ()
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
