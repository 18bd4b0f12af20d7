"""Give units their actions: the logged one to an id seen before, and a random one to the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optpolicy.bandits.resumable import StoredProposal
from optpolicy.common.arrays import FloatArray
from optpolicy.live.batches import end_batch, end_due_batch, shifted
from optpolicy.live.driver import ACTIONS, HOLDBACK, Driver
from optpolicy.live.ids import logged_ids, spellings
from optpolicy.live.inputs import read_ids, refuse
from optpolicy.live.single import Unit
from optpolicy.live.store.batches import LoggedBatch
from optpolicy.live.store.log import Log
from optpolicy.policies.base import Contexts
from optpolicy.tables.reader import Reader

# Beginning and ending a batch cost about as much as fifty units do.
_LEAST_CAPACITY = 100
# While outcomes are on their way the learner's advice stands still, so batches grow by this share
# of the units that wait. Their number is then logarithmic in the traffic.
_GROWTH = 0.1


def assign_units(driver: Driver, reader: Reader) -> pd.DataFrame:
    """Return each row's id, action and probability. The new ids make up one batch."""
    log = driver.log
    typed, covariates = read_ids(reader.table), log.layout.known.read(reader)
    ids = logged_ids(log, reader.table, typed)
    if not ids.is_unique:
        distinct = ~covariates.assign(id=ids).duplicated()
        clashing = ids.isin(ids[distinct][ids[distinct].duplicated()])
        refuse(reader.table, (clashing.to_numpy(), "The id is listed again with other covariates"))
    columns = ["action", *log.columns.probabilities]
    found, deployed = log.find(ids.tolist(), columns), ids.map(log.deployed.actions(ids)).dropna()
    # Sorted, so that the order of a file's rows changes no action.
    new = ids.drop(found.index).drop(deployed.index).drop_duplicates().sort_values()
    if len(new):
        _add_batch(driver, new.tolist(), covariates.loc[new.index])
        found = log.find(ids.tolist(), columns)
    if len(deployed):
        certain = pd.DataFrame(1.0, deployed.index, columns)
        found = pd.concat([found, certain.assign(action=deployed)])
    return pd.DataFrame({"id": typed.array, **given(log, found.sort_index())})


@dataclass(frozen=True)
class Advice:
    """What the learner last said, for a caller that cannot wait to ask it.

    After the stop, new units get the `answer`, but for a share `holdback` of them.
    """

    proposal: StoredProposal
    answer: Callable[[Contexts], NDArray[Any]] | None
    holdback: float


def serve_units(driver: Driver, units: list[Unit], advice: Advice | None = None) -> list[Any]:
    """Return the actions of units that come one at a time. New ids join the open batch."""
    log, labels = driver.log, driver.log.layout.labels
    spelled = [spellings(id_) for id_, _ in units]
    actions = log.actions([name for names in spelled for name in names])
    new: dict[str, list[Any]] = {}
    for names, (_, values) in zip(spelled, units, strict=True):
        if actions.keys().isdisjoint(names):
            new.setdefault(names[-1], values)
    if new and advice:
        actions |= _deploy(driver, list(new.items()), advice)
    waiting = [unit for unit in new.items() if unit[0] not in actions]
    while waiting:
        batch = end_due_batch(log, driver.settings.batch_hours, compare=not advice)
        batch = batch or _open_next(
            driver, (advice and advice.proposal) or driver.resume().propose()
        )
        room = cast(int, batch.capacity) - batch.units
        actions |= _join(driver, batch, waiting[:room])
        del waiting[:room]
    given = [next(actions[name] for name in names if name in actions) for names in spelled]
    return [labels[each] if labels else float(each) for each in given]


def _deploy(driver: Driver, units: list[Unit], advice: Advice) -> dict[str, Any]:
    """Give the certified answer, if there is one, to the units that a coin does not hold back."""
    log = driver.log
    if not advice.answer:
        return {}
    coins = driver.stream(0, HOLDBACK, log.size + log.deployed.size).random(len(units))
    actions = advice.answer(driver.kind.contexts(log.layout.bins([own for _, own in units])))
    pairs = zip([id_ for id_, _ in units], actions.tolist(), strict=True)
    given = dict(compress(pairs, coins >= advice.holdback))
    log.deployed.add(given.items())
    return given


def _join(driver: Driver, batch: LoggedBatch, units: list[Unit]) -> dict[str, Any]:
    """Draw the actions of new units by the open batch's proposal, and log them."""
    bins = driver.log.layout.bins([values for _, values in units])
    rng = driver.stream(batch.batch, ACTIONS, batch.units)
    actions, chances = _draw(driver, driver.proposal(batch.batch), bins, rng)
    drawn = zip(units, actions.tolist(), chances.tolist(), strict=True)
    rows = [(id_, action, *own, *values) for (id_, values), action, own in drawn]
    driver.log.add_units(batch.batch, rows)
    return {row[0]: row[1] for row in rows}


def given(log: Log, units: pd.DataFrame) -> dict[str, NDArray[Any]]:
    """Return the columns that say what logged units were given, and with what probability."""
    layout, chances = log.layout, units[log.columns.probabilities].to_numpy(float)
    if layout.labels is None:
        return {layout.action: units["action"].to_numpy(float), "probability": chances[:, 0]}
    actions = units["action"].to_numpy(int)
    return {
        layout.action: np.array(layout.labels, object)[actions],
        "probability": chances[np.arange(len(units)), actions],
    }


def _add_batch(driver: Driver, ids: list[str], covariates: pd.DataFrame) -> None:
    end_batch(log := driver.log)
    proposal, contexts = driver.resume().propose(), log.layout.grid.encode(covariates)
    batch = log.batches.begin(proposal.to_dict(), proposal.floor, None)
    actions, chances = _draw(driver, proposal, contexts, driver.stream(batch.batch, ACTIONS))
    values = [column.tolist() for _, column in covariates.items()]
    log.add_units(
        batch.batch, zip(ids, actions.tolist(), *chances.T.tolist(), *values, strict=True)
    )
    log.batches.update(batch.batch, shifted=shifted(log, batch, contexts))


def _open_next(driver: Driver, proposal: StoredProposal) -> LoggedBatch:
    log = driver.log
    waiting = log.size - log.counts.samples
    advised = max(int(proposal.size), _LEAST_CAPACITY, int(_GROWTH * waiting))
    return log.batches.begin(
        proposal.to_dict(), proposal.floor, driver.settings.batch_size or advised
    )


def _draw(
    driver: Driver, proposal: StoredProposal, bins: Contexts, rng: np.random.Generator
) -> tuple[NDArray[Any], FloatArray]:
    """Return the units' actions, and the probabilities that the log keeps."""
    kind = driver.kind
    chances = proposal.probabilities(kind.contexts(bins))
    ends = chances.cumsum(axis=1)
    # Scaled, so that rounding never draws a last action whose probability is 0.
    drawn = (ends[:, :-1] <= rng.random((len(bins), 1)) * ends[:, -1:]).sum(axis=1)
    kept = chances if kind.layout.labels else np.take_along_axis(chances, drawn[:, None], axis=1)
    return kind.actions(proposal, drawn), kept
