"""Share a loop among the cores. The parts are fixed, so their number changes no result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")


def in_parts(work: Callable[[slice], Part], count: int, size: int) -> list[Part]:
    """Return `work` of each run of `size` items. A job's OMP_NUM_THREADS is obeyed."""
    parts = [slice(start, start + size) for start in range(0, max(count, 1), size)]
    limit = os.environ.get("OMP_NUM_THREADS", "")
    threads = min(len(parts), int(limit) if limit.isdecimal() else _cores())
    if threads < 2:
        return list(map(work, parts))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))


def _cores() -> int:
    """A cluster's job, or a container, may be held to fewer cores than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
