"""The one thread that writes for the service. Requests that wait together share a commit."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import anyio.to_thread

from optpolicy.common.errors import InputError
from optpolicy.live.assigning import Advice, serve_units
from optpolicy.live.driver import Driver
from optpolicy.live.single import Unit
from optpolicy.live.store.file import (
    Store,
    begun,
    checkpoint,
    connected,
    defer_checkpoints,
    undoable,
)

Value = TypeVar("Value")

MOST_WAITING = 1_000  # requests of each kind
PATIENCE_SECONDS = 2.0  # for another program that is writing
_TIDY_SECONDS = 0.5
_TURN_SECONDS = 0.005  # for which other work may hold up the assignments


class UnavailableError(Exception):
    """The request was sound and may be sent again, but the service cannot answer it now."""


@dataclass
class _Job:
    """A unit or a function of the driver, and later its `result`, which may be an error."""

    task: Any
    result: Any = None
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Writer:
    """No caller hears a result before its transaction is on the disk.

    `advice` says how new batches are played. It may be replaced at any time.
    """

    def __init__(self, store: Store, path: Path, advice: Advice) -> None:
        self.store, self._path, self.advice = store, path, advice
        self._units, self._chores, self._wanted = deque[_Job](), deque[_Job](), asyncio.Event()
        self._caught_up = False

    async def assign(self, unit: Unit) -> Any:
        """Return a unit's action."""
        return await self._wait(self._units, _Job(unit))

    async def call(self, function: Callable[[Driver], Value]) -> Value:
        """Return what a function of the driver does. If it raises `InputError`, it does nothing."""
        return await self._wait(self._chores, _Job(function))

    async def run(self) -> None:
        """Commit whatever is waiting, again and again."""
        defer_checkpoints(self.store)
        thread = anyio.CapacityLimiter(1)
        while await self._wanted.wait():
            self._wanted.clear()
            while self._units or self._chores:
                for job in await anyio.to_thread.run_sync(self._commit, limiter=thread):
                    job.done.set()

    async def tidy(self) -> None:
        """Copy the write-ahead log into the file, in a thread for which no commit waits.

        The writer then copies the little that came meanwhile, so that the log can start afresh.
        """
        with connected(self._path) as spare:
            while True:
                await anyio.sleep(_TIDY_SECONDS)
                self._caught_up = await anyio.to_thread.run_sync(checkpoint, spare)

    async def _wait(self, queue: deque[_Job], job: _Job) -> Any:
        if len(queue) >= MOST_WAITING:
            raise UnavailableError(f"More than {MOST_WAITING:,} requests are waiting.")
        queue.append(job)
        self._wanted.set()
        await job.done.wait()
        if isinstance(job.result, Exception):
            raise job.result
        return job.result

    def _commit(self) -> list[_Job]:
        """Do one transaction, and return its jobs. If it fails, so do all that are waiting."""
        jobs: list[_Job] = []
        if self._caught_up:
            self._caught_up = False
            checkpoint(self.store)
        try:
            with begun(self.store, self._path, write=True):
                driver = Driver(self.store, writable=True)
                end = time.monotonic() + _TURN_SECONDS
                while self._chores:
                    jobs.append(job := self._chores.popleft())
                    job.result = self._attempt(partial(job.task, driver))
                    if time.monotonic() > end:
                        break
                jobs += (units := _emptied(self._units))
                self._serve(driver, units)
        except Exception as error:
            jobs += _emptied(self._units) + _emptied(self._chores)
            for job in jobs:
                job.result = UnavailableError(error) if isinstance(error, InputError) else error
        return jobs

    def _serve(self, driver: Driver, jobs: list[_Job]) -> None:
        """Serve the units together or, so that a wrong one spoils no other, one by one."""
        actions = self._attempt(lambda: serve_units(driver, [j.task for j in jobs], self.advice))
        if not isinstance(actions, InputError):
            for job, action in zip(jobs, actions, strict=True):
                job.result = action
        elif len(jobs) == 1:
            jobs[0].result = actions
        else:
            for job in jobs:
                self._serve(driver, [job])

    def _attempt(self, work: Callable[[], Value]) -> Value | InputError:
        try:
            with undoable(self.store):
                return work()
        except InputError as error:
            return error


def _emptied(queue: deque[_Job]) -> list[_Job]:
    return [queue.popleft() for _ in range(len(queue))]
