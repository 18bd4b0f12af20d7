"""Slow work, which other processes do from a snapshot of the store, so that no request waits."""

import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import anyio.to_process

from optpolicy.common.errors import InputError
from optpolicy.live.assigning import Advice
from optpolicy.live.batches import shift_of
from optpolicy.live.driver import Driver
from optpolicy.live.service.writer import UnavailableError
from optpolicy.live.standing import read_status
from optpolicy.live.store.drafts import Draft, Revision, revision, shadow
from optpolicy.live.store.file import transaction

Value = TypeVar("Value")


async def aside(turn: anyio.CapacityLimiter, work: Callable[..., Value], *arguments: Any) -> Value:
    """Return what another process makes of the work, once it is the caller's `turn`."""
    try:
        return await anyio.to_process.run_sync(
            _humbly, work, *arguments, cancellable=True, limiter=turn
        )
    except (InputError, anyio.BrokenWorkerProcess) as error:
        raise UnavailableError(str(error) or "A worker process has ended.") from error


def _humbly(work: Callable[..., Value], *arguments: Any) -> Value:
    _give_way()
    return work(*arguments)


@cache
def _give_way() -> None:
    """Leave the processor to the requests, and Ctrl-C to the service, which ends this process."""
    os.nice(5)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@dataclass(frozen=True)
class Lesson:
    """What was learnt: the `draft`, the `advice` and the `revision` that follow, and `shifts`."""

    draft: Draft
    advice: Advice
    revision: Revision
    shifts: dict[int, str | None]


def learn(path: Path) -> Lesson:
    """Count the ready batches, and compare newly ended ones with the past. It changes nothing."""
    with transaction(path) as store:
        shadow(store)
        driver = Driver(store, writable=True)
        driver.count_ready_batches()
        log, advice = driver.log, advise(driver)
        ended = [each for each in log.batches.after(log.read("compared")) if not each.open]
        shifts = {batch.batch: shift_of(log, batch) for batch in ended}
        return Lesson(Draft.of(store), advice, revision(store, "temp"), shifts)


def advise(driver: Driver) -> Advice:
    """Return how to treat new units from now on."""
    learner = driver.resume()
    answer = driver.kind.answer(learner) if driver.stopped(learner) else None
    return Advice(learner.propose(), answer, driver.log.read("service")["holdback"])


def status_document(path: Path) -> dict[str, Any]:
    """Return the status as JSON values."""
    return read_status(path)[0].to_dict()


def status_page(path: Path) -> str:
    """Return the report."""
    return read_status(path)[1]()
