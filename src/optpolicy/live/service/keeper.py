"""End, close and count batches in the background."""

import logging
import time
from datetime import timedelta
from functools import partial
from pathlib import Path

import anyio

from optpolicy.common.errors import InputError
from optpolicy.live.batches import close_batch, end_due_batch
from optpolicy.live.driver import Driver
from optpolicy.live.events.tally import EventTally
from optpolicy.live.service.aside import Lesson, aside, learn
from optpolicy.live.service.writer import UnavailableError, Writer
from optpolicy.live.store.batches import LoggedBatch, clock
from optpolicy.live.store.drafts import Revision, revision

_REST_SECONDS = 0.25
_SECONDS_AFTER_TROUBLE = 5
_UNITS_A_TURN = 1_000  # whose totals are made final in one transaction, as requests wait for it
_GRACE = timedelta(minutes=10)  # for callers to send the events that they kept during an outage

_logger = logging.getLogger("optpolicy")


class Keeper:
    """Batches close by the clock alone, so that no outcome decides how long they take events.

    `advised` is the revision of the store that the writer's advice comes from.
    """

    def __init__(self, writer: Writer, path: Path, window: timedelta, advised: Revision) -> None:
        self._writer, self._path, self._window, self._advised = writer, path, window, advised
        self._closes_from = time.monotonic() + min(window, _GRACE).total_seconds()
        self._turn = anyio.CapacityLimiter(1)

    async def run(self) -> None:
        """Go on whatever fails, since the requests can be answered without any learning."""
        while True:
            try:
                await self._tend()
                await anyio.sleep(_REST_SECONDS)
            except Exception as error:
                foreseen = isinstance(error, InputError | UnavailableError)
                _logger.warning("Learning is put off: %s", error, exc_info=not foreseen)
                await anyio.sleep(_SECONDS_AFTER_TROUBLE)

    async def _tend(self) -> None:
        while batch := await self._writer.call(self._overdue):
            for first in range(batch.first_unit, batch.last_unit + 1, _UNITS_A_TURN):
                last = min(first + _UNITS_A_TURN - 1, batch.last_unit)
                await self._writer.call(partial(_settle, first, last))
            await self._writer.call(partial(_close, batch.batch))
        if await self._writer.call(self._has_news):
            lesson = await aside(self._turn, learn, self._path)
            if await self._writer.call(partial(self._keep, lesson)):
                self._writer.advice, self._advised = lesson.advice, lesson.revision

    def _overdue(self, driver: Driver) -> LoggedBatch | None:
        """End the open batch if it is due, and return the next batch to close."""
        log, hours = driver.log, self._window / timedelta(hours=1)
        end_due_batch(log, min(driver.settings.batch_hours, hours), compare=False)
        batch = log.batches.overdue(log.counts.last, clock(self._window))
        if batch and time.monotonic() > self._closes_from:
            return batch if EventTally.read(log).heard_since(batch) else None
        return None

    def _has_news(self, driver: Driver) -> bool:
        """Whether a batch can be counted or compared, or another program has counted some."""
        log = driver.log
        uncounted = log.batches.numbered([log.counts.last + 1])
        uncompared = log.batches.numbered([log.read("compared") + 1])
        return (
            any(not (each.open or each.missing) for each in uncounted)
            or any(not each.open for each in uncompared)
            or revision(self._writer.store) != self._advised
        )

    def _keep(self, lesson: Lesson, driver: Driver) -> bool:
        for batch, shifted in lesson.shifts.items():
            driver.log.batches.update(batch, shifted=shifted)
            driver.log.write("compared", batch)
        return lesson.draft.publish(self._writer.store)


def _settle(first: int, last: int, driver: Driver) -> None:
    driver.log.events.settle(first, last)


def _close(number: int, driver: Driver) -> None:
    """Close a batch, unless another program has just done so."""
    (batch,) = driver.log.batches.numbered([number])
    if batch.missing:
        close_batch(driver.log, batch, driver.log.layout.silence)
