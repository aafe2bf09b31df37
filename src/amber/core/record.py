"""run.json: what was run, on what, with which versions, and for how long."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from amber.core.progress import log
from amber.core.publishing import RECORD
from amber.core.versions import installed_versions
from amber.settings import Settings

RECORD_FORMAT = 1


@dataclass
class RunRecord:
    settings: Settings
    facts: dict[str, Any] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        taken = time.perf_counter() - start
        self.seconds[stage] = round(self.seconds.get(stage, 0) + taken, 2)
        log.info("%s: %.1f s", stage, taken)

    def write(self, folder: Path) -> None:
        record = {"format": RECORD_FORMAT, "versions": installed_versions(), **self.facts}
        record |= {"settings": asdict(self.settings), "seconds": self.seconds}
        (folder / RECORD).write_text(json.dumps(record, indent=2, default=str) + "\n")
