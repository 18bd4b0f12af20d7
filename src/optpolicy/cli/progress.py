"""Show progress on standard error: a bar in a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_line() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that takes the name of a stage and the fraction of it that is done."""
    console = Console(stderr=True)
    last_line = time.monotonic()

    def log(stage: str, fraction: float) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            console.print(f"{stage}: {fraction:.0%}")
            last_line = time.monotonic()

    if not console.is_terminal:
        yield log
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda stage, fraction: bar.update(task, description=stage, completed=fraction)
