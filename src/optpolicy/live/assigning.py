"""Give units their actions: the logged one to an id seen before, and a random one to the rest."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optpolicy.bandits.resumable import StoredProposal
from optpolicy.common.arrays import FloatArray
from optpolicy.live.batches import end_batch, end_due_batch, shifted
from optpolicy.live.driver import ACTIONS, Driver
from optpolicy.live.ids import logged_ids, spellings
from optpolicy.live.inputs import read_ids, refuse
from optpolicy.live.single import read_unit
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
    found = log.find(ids.tolist(), columns)
    # Sorted, so that the order of a file's rows changes no action.
    new = ids.drop(found.index).drop_duplicates().sort_values()
    if len(new):
        _add_batch(driver, new.tolist(), covariates.loc[new.index])
        found = log.find(ids.tolist(), columns)
    return pd.DataFrame({"id": typed.array, **given(log, found.sort_index())})


def assign_unit(driver: Driver, unit: Mapping[str, Any]) -> Any:
    """Return one unit's action. A new id joins the open batch."""
    log, layout = driver.log, driver.log.layout
    typed, values = read_unit(unit, layout.known, driver.settings)
    for name in spellings(typed):
        if (action := log.action_of(name)) is not None:
            break
    else:
        batch = end_due_batch(log, driver.settings.batch_hours) or _open_next(driver)
        bins = [
            each.bin(value) for each, value in zip(layout.grid.covariates, values, strict=False)
        ]
        proposal = driver.proposal(batch.batch)
        rng = driver.stream(batch.batch, ACTIONS, batch.units)
        (action,), (chances,) = _draw(driver, proposal, np.array([bins], np.int32), rng)
        log.add_units(batch.batch, [(name, action.item(), *chances.tolist(), *values)])
    return layout.labels[action] if layout.labels else float(action)


def given(log: Log, units: pd.DataFrame) -> dict[str, NDArray[Any]]:
    """Return the columns that say what logged units were given, and with what probability."""
    layout, chances = log.layout, units[log.columns.probabilities].to_numpy(float)
    if layout.labels is None:
        return {layout.action: units["action"].to_numpy(float), "probability": chances[:, 0]}
    actions = units["action"].to_numpy()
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


def _open_next(driver: Driver) -> LoggedBatch:
    log, proposal = driver.log, driver.resume().propose()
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
