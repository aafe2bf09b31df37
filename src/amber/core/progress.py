"""Progress of long steps: a bar on a terminal, an occasional line in a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

log = logging.getLogger("amber")
console = Console(stderr=True)
SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the amount of work just finished. Any thread may call it."""
    shown = console.is_terminal and log.isEnabledFor(logging.INFO)
    with Progress(console=console, transient=True, disable=not shown) as bar:
        task = bar.add_task(title, total=total)
        last_line = time.monotonic()

        def advance(amount: float) -> None:
            nonlocal last_line
            bar.advance(task, amount)
            if not shown and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                log.info("%s: %.0f%%", title, bar.tasks[0].percentage)

        yield advance
