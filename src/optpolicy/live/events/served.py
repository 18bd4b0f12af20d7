"""Compare what events say was served with what the log assigned."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from optpolicy.live.driver import Driver
from optpolicy.live.events.reading import UnitEvent
from optpolicy.live.events.tally import ArmCounts, EventTally
from optpolicy.live.inputs import HALF_A_CENT
from optpolicy.live.store.log import LoggedUnit
from optpolicy.tables.labels import spell


def check_served(
    driver: Driver, fresh: list[tuple[UnitEvent, LoggedUnit]], tally: EventTally
) -> None:
    """Tally events that are about to be stored. Each unit counts once in each of the tallies."""
    naming = [(event, unit) for event, unit in fresh if event.served is not None]
    if not naming:
        return
    history = defaultdict(list)
    for number, served, *outcomes in driver.log.events.reports({unit.unit for _, unit in naming}):
        history[number].append((served, _is_exposure(outcomes)))
    for event, unit in naming:
        earlier, exposure = history[unit.unit], _is_exposure(event.outcomes)
        if _differs(event.served, unit) and not any(_differs(each, unit) for each, _ in earlier):
            tally.mismatched += 1
        if not earlier:
            _count(tally.reports, driver, event.served, unit)
        if exposure and not any(was for _, was in earlier):
            _count(tally.exposures, driver, event.served, unit)
        tally.zeros |= not exposure and not any(event.outcomes)
        earlier.append((event.served, exposure))


def _is_exposure(outcomes: Sequence[float | None]) -> bool:
    return all(each is None for each in outcomes)


def _differs(served: Any, unit: LoggedUnit) -> bool:
    return bool(abs(served - unit.action) > HALF_A_CENT)


def _count(counts: ArmCounts, driver: Driver, served: Any, unit: LoggedUnit) -> None:
    counts.units += 1
    for arm, name, chance in _arms(driver, unit):
        counts.add(name, abs(served - arm) <= HALF_A_CENT, chance)


def _arms(driver: Driver, unit: LoggedUnit) -> list[tuple[float, str, float]]:
    """Return each arm that a unit could have got, with its name and its probability."""
    layout = driver.log.layout
    if layout.labels:
        return list(zip(range(len(layout.labels)), layout.labels, unit.probabilities, strict=True))
    proposal, bins = driver.proposal(unit.batch), layout.bins([unit.covariates])
    (chances,) = proposal.probabilities(driver.kind.contexts(bins))
    prices = driver.kind.actions(proposal, np.arange(len(chances))).tolist()
    return list(zip(prices, map(spell, prices), chances.tolist(), strict=True))
