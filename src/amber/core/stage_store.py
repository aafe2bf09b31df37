"""Stage files that let a run reuse what an earlier one finished."""

import ctypes
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

from amber.core.progress import log
from amber.core.record import RunRecord
from amber.core.sources import PACKAGE, digest_of
from amber.core.storage import Stage
from amber.errors import AmberError
from amber.settings import STAGE_GROUPS

Result = TypeVar("Result", bound=Stage)
# The folder may be a link to one that holds other files too. A killed run leaves partial ones.
STAGE_FILE = re.compile(r"\.?[a-z]+-[0-9a-f]{24}-\d+\.npz(\.\d+\.partial)?")


@cache
def _code_digest() -> str:
    return digest_of(PACKAGE.rglob("*.py"))


def _release_free_memory() -> None:
    """glibc keeps what each thread has freed, a gigabyte on a large assembly, where no other can use it."""
    getattr(ctypes.CDLL(None), "malloc_trim", int)(0)


@dataclass
class StageStore:
    """Files are named for all that a stage's result depends on: code, settings and inputs."""

    folder: Path
    record: RunRecord
    names: WeakKeyDictionary[Stage, str] = field(default_factory=WeakKeyDictionary)
    used: set[str] = field(default_factory=set)

    def one(
        self, stage: str, kind: type[Result], inputs: Sequence[object], compute: Callable[[], Result]
    ) -> Result:
        return self.several(stage, kind, 1, inputs, lambda: [compute()])[0]

    def several(
        self,
        stage: str,
        kind: type[Result],
        count: int,
        inputs: Sequence[object],
        compute: Callable[[], list[Result]],
    ) -> list[Result]:
        """`inputs` are earlier results of this store, and plain values."""
        named = [self.names[each] if isinstance(each, Stage) else each for each in inputs]
        key = hashlib.sha256(
            json.dumps([_code_digest(), self.record.settings.of_groups(STAGE_GROUPS[stage]), named]).encode()
        )
        paths = [self.folder / f"{stage}-{key.hexdigest()[:24]}-{number}.npz" for number in range(count)]
        results = None
        with self.record.timing(stage):
            with suppress(AmberError):
                results = [kind.load(path) for path in paths]
                log.info("%s: reused from an earlier run", stage)
            if results is None:
                results = compute()
                for result, path in zip(results, paths, strict=True):
                    path.unlink(missing_ok=True)
                    result.save(path)
        _release_free_memory()
        self.names |= {result: path.name for result, path in zip(results, paths, strict=True)}
        self.used |= {path.name for path in paths}
        return results

    def drop_unused(self) -> None:
        for path in self.folder.iterdir():
            if path.name not in self.used and STAGE_FILE.fullmatch(path.name):
                path.unlink()
