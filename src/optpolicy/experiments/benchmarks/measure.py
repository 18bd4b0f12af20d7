"""What a benchmark reports, and how it times things.

A benchmark is a function of `scale` (1, or 10 for ten times the size) and `rng` that returns a
list of `Comparison`. Each call has a process of its own, and reads its peak memory before the
peer runs.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from optpolicy.common.resources import workflow_root

Value = TypeVar("Value")


@dataclass(frozen=True)
class Comparison:
    """Our cost beside a peer's on one problem. The ratio reported is `theirs / ours`."""

    task: str
    size: str
    unit: Literal["seconds", "wall seconds", "samples", "share lost"]
    ours: float
    peak_mib: float
    peer: str = ""
    theirs: float | None = None
    target: str = ""
    note: str = ""


def timed(call: Callable[[], Value], repeats: int = 1) -> tuple[Value, float]:
    """Return the call's value and its least CPU time, which other work disturbs least."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        value = call()
        seconds.append(time.process_time() - start)
    return value, min(seconds)


def example(name: str) -> Any:
    """Return the document of an example instance."""
    return json.loads((workflow_root() / "examples" / "instances" / f"{name}.json").read_bytes())
