"""A batch first ends, and takes no more units. Then it may be closed, and wait no longer."""

import json
import math
from datetime import timedelta
from typing import Any

import numpy as np

from optpolicy.common.errors import InputError
from optpolicy.common.validation import validate
from optpolicy.live.layout import Layout
from optpolicy.live.settings import Closable, Closing
from optpolicy.live.store.batches import LoggedBatch, clock
from optpolicy.live.store.log import Log
from optpolicy.policies.base import Contexts
from optpolicy.tables.labels import spell
from optpolicy.tables.options import EVERY_COLUMN

_COMPARED_UNITS = 2_000  # enough to see a shift of a tenth, and quick to read
_LEAST_SHIFT = 0.1  # in a share of units; large batches would make any smaller one significant
_FALSE_ALARMS = 1e-4  # for each batch, so that even a hundred batches seldom raise one


def end_due_batch(log: Log, hours: float, *, compare: bool = True) -> LoggedBatch | None:
    """End the open batch if it is full or so many `hours` old, and otherwise return it."""
    batch, oldest = log.batches.open(), clock(timedelta(hours=hours))
    if batch and (batch.units == batch.capacity or batch.assigned_at <= oldest):
        end_batch(log, compare=compare)
        return None
    return batch


def end_batch(log: Log, *, compare: bool = True) -> None:
    """End the open batch, if there is one. To `compare` it with the earlier ones takes time."""
    if batch := log.batches.open():
        log.batches.update(
            batch.batch, open=False, shifted=shift_of(log, batch) if compare else None
        )


def shift_of(log: Log, batch: LoggedBatch) -> str | None:
    """Return what `shifted` finds in a batch that is in the log."""
    units = log.units(batch.first_unit, batch.last_unit)
    return shifted(log, batch, log.layout.grid.encode(log.covariates(units)))


def shifted(log: Log, batch: LoggedBatch, contexts: Contexts) -> str | None:
    """Return a covariate that tells a batch's contexts from the earlier ones, beyond chance.

    The first batch is compared with the past covariates. The test is Hoeffding's, on the share of
    units that answer "yes" to each split.
    """
    grid = log.layout.grid
    if not (splits := sum(covariate.splits for covariate in grid.covariates)):
        return None
    if batch.batch == 1:
        earlier = np.array(log.read("contexts"))
    else:
        earlier = grid.encode(log.covariates(log.sample(batch.first_unit - 1, _COMPARED_UNITS)))
    spread = (1 / len(contexts) + 1 / len(earlier)) / 2
    chance = math.sqrt(spread * math.log(2 * splits / _FALSE_ALARMS))
    for column, covariate in enumerate(grid.covariates):
        now, before = (
            np.bincount(each[:, column], minlength=covariate.bins) / len(each)
            for each in (contexts, earlier)
        )
        if np.abs(covariate.sums(now - before)).max(initial=0) > max(chance, _LEAST_SHIFT):
            return covariate.name
    return None


def close_batches(log: Log, closing: Closing) -> None:
    """Let the defaults stand for the outcomes that the named and the old batches are missing."""
    defaults = _defaults(log, closing)
    for number in closing.close:
        if number > log.batches.last:
            raise InputError(f"There is no batch {number}. `status` lists those that are waiting.")
        close_batch(log, log.batches.numbered([number])[0], defaults)
    if closing.close_after is not None:
        for batch in log.batches.incomplete(clock(timedelta(days=closing.close_after))):
            close_batch(log, batch, defaults)


def closing_of_events(layout: Layout, close: Any, close_after: float | None) -> Closing:
    """Return the closing under which a unit with no event has a total of 0."""
    asked = {"close": close, "close_after": close_after}
    silence = dict(zip(layout.outcomes, layout.silence, strict=True))
    closing = validate(Closable, asked, "The closing")
    wanted = closing.close or closing.close_after is not None
    return Closing(**dict(closing), default=silence if wanted else None)


def write_off_stragglers(log: Log) -> None:
    """Close served batches at the worst case, if they miss very little and the next has ended.

    The clock is that of assignment, so that no later batch's outcomes decide what is written off.
    Where outcomes are totals of events, silence is no loss, and nothing is written off.
    """
    if log.events.exist:
        return
    allowed = math.ceil(round(log.layout.tolerated * log.size, 6)) - log.counts.unknown
    for batch in log.batches.overtaken(log.counts.last):
        allowed -= batch.missing
        if allowed < 0 or not batch.served:
            return
        close_batch(log, batch, [None] * len(log.layout.outcomes))


def close_batch(log: Log, batch: LoggedBatch, defaults: list[float | None]) -> None:
    """Make a batch's outcomes final. A default may replace the worst case, but no other default."""
    for old, new in zip(batch.stand_ins, defaults, strict=False):
        if old not in (None, new):
            raise InputError(
                f"Batch {batch.batch} was closed with the default {spell(old)}, which cannot "
                "change. To correct its outcomes, record them with --amend."
            )
    if batch.open:
        end_batch(log)
    if batch.missing or batch.unknown:
        log.batches.update(batch.batch, defaults=json.dumps(defaults))
        log.events.settle(batch.first_unit, batch.last_unit)
        log.batches.count_missing([batch.batch])


def _defaults(log: Log, closing: Closing) -> list[float | None]:
    """Return each outcome's default. One with no name stands for all that are not named."""
    layout, stated = log.layout, dict(closing.default or {})
    bare = (
        dict.fromkeys(layout.outcomes, stated.pop(EVERY_COLUMN)) if EVERY_COLUMN in stated else {}
    )
    defaults = bare | {layout.outcome_named(name): value for name, value in stated.items()}
    for name in layout.outcomes:
        if name not in defaults:
            raise InputError(f"Give a default for {name!r} too, or `worst` if it has none.")
        if (value := defaults[name]) is None:
            if not layout.tolerated:
                raise InputError("This experiment cannot count an unknown outcome. Give a number.")
        elif layout.impossible(name, value):
            raise InputError(
                f"The default {spell(value)} of {name!r} is {layout.why_impossible(name)}."
            )
    return [defaults[name] for name in layout.outcomes]
