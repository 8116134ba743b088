"""Shows which step is working: a bar on a terminal, a line for each long step in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

_WORTH_A_LINE_SECONDS = 1.0


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes the batches done and the batches in all."""
    console = Console(stderr=True, highlight=False, markup=False)
    label = TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    started = time.monotonic()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(line, completed=done, total=total)
    if not console.is_terminal and (seconds := time.monotonic() - started) >= _WORTH_A_LINE_SECONDS:
        console.print(f"{title}: {seconds:.1f} s")
