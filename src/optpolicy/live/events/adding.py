"""Take events into the log, all of a list or none.

A total can grow until its batch is closed, so no batch is counted on its events before then, even
if each of its units has one. To count it sooner would favour the action whose events come first.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.live.driver import Driver
from optpolicy.live.events.reading import UnitEvent
from optpolicy.live.events.served import check_served
from optpolicy.live.events.tally import EventTally
from optpolicy.live.ids import spellings
from optpolicy.live.layout import Layout
from optpolicy.live.store import batches
from optpolicy.live.store.log import Log, LoggedUnit
from optpolicy.tables.labels import listing

_CLASH = (
    "These keys were used for another id or value. Each event needs a key of its own, and a "
    "correction is a new event with the difference"
)


@dataclass(frozen=True)
class EventReceipt:
    """What became of a list of events.

    `recorded` ones add to their units' totals, and `repeated` ones had come before. `late` ones
    came once their units' outcomes were final: they are kept, and add nothing. Skipped are those of
    `unassigned` people, and of people who got the `deployed` answer after the stop. The columns
    `ignored` were not read. `str` gives the counts in words.

    Examples
    --------
    >>> print(EventReceipt(recorded=2, unassigned=1))
    New events: 2. Of people who were never assigned, and skipped: 1.
    """

    recorded: int = 0
    repeated: int = 0
    late: int = 0
    unassigned: int = 0
    deployed: int = 0
    ignored: tuple[str, ...] = ()

    def __str__(self) -> str:
        fates = {
            "Sent before": self.repeated,
            "Too late, kept but not counted": self.late,
            "Of people who were never assigned, and skipped": self.unassigned,
            "Of people who were served after the stop, and skipped": self.deployed,
        }
        others = [f" {fate}: {count:,}." for fate, count in fates.items() if count]
        return f"New events: {self.recorded:,}." + "".join(others)


def add_events(
    driver: Driver, events: list[UnitEvent], ignored: Sequence[str] = ()
) -> EventReceipt:
    """Add the events that are new, unless one is wrong."""
    log = driver.log
    _check_purchases(events, log.layout)
    spelled = {id_: spellings(id_) for id_ in {each.id for each in events}}
    held = log.lookup(name for names in spelled.values() for name in names)
    units = {id_: next(filter(None, map(held.get, names)), None) for id_, names in spelled.items()}
    digests = [_digest(each.key, spelled[each.id][-1]) for each in events]
    fresh, strangers = _sort_out(log, events, units, digests)
    deployed = log.deployed.actions(spelled[id_][-1] for id_ in strangers.values())
    fates = Counter(
        "deployed" if spelled[id_][-1] in deployed else "unassigned" for id_ in strangers.values()
    )
    if fresh or strangers:
        log.events.skip(strangers)
        tally = EventTally.read(log)
        check_served(driver, fresh, tally)
        fates["late"] = _keep(log, fresh, tally)
        fates["recorded"] = len(fresh) - fates["late"]
        tally.fates = dict(fates + Counter(tally.fates))
        tally.write(log)
    return EventReceipt(**fates, repeated=len(events) - fates.total(), ignored=tuple(ignored))


def _sort_out(
    log: Log, events: list[UnitEvent], units: dict[str, LoggedUnit | None], digests: list[int]
) -> tuple[list[tuple[UnitEvent, LoggedUnit]], dict[int, str]]:
    """Return the new events of units, and the ids of the other new ones by their digests.

    An event that was skipped stays so, even if its person is assigned before it is sent again.
    """
    known, skipped = log.events.find({each.key for each in events}), log.events.skipped(digests)
    fresh, strangers, clashes = [], {}, []
    for event, digest in zip(events, digests, strict=True):
        if digest in skipped:
            continue
        if not (unit := units[event.id]):
            strangers[digest] = event.id
        elif not (earlier := known.get(event.key)):
            known[event.key] = (unit.unit, *event.outcomes)
            fresh.append((event, unit))
        elif earlier[0] != unit.unit or not all(map(_alike, earlier[1:], event.outcomes)):
            clashes.append(event.key)
    if clashes:
        raise InputError(f"Nothing was taken. {_CLASH}: {listing(list(dict.fromkeys(clashes)))}.")
    return fresh, strangers


def _keep(log: Log, fresh: list[tuple[UnitEvent, LoggedUnit]], tally: EventTally) -> int:
    """Store the events, tally the capped totals, and return how many are late."""
    touched = log.batches.numbered({unit.batch for _, unit in fresh})
    closed = {each.batch for each in touched if each.defaults}
    late = [_is_late(event, unit, unit.batch in closed) for event, unit in fresh]
    numbers = {unit.unit for _, unit in fresh}
    before = _beyond(log.events.totals(numbers).values(), log.layout)
    log.events.add(
        (event.key, unit.unit, is_late, event.served, *event.outcomes)
        for (event, unit), is_late in zip(fresh, late, strict=True)
    )
    after = _beyond(log.events.totals(numbers).values(), log.layout)
    for k, name in enumerate(log.layout.outcomes):
        tally.capped[name] += after[k] - before[k]
    if any(event.outcomes[0] is not None for event, _ in fresh):
        tally.rewarded_at = batches.now()
    return sum(late)


def _is_late(event: UnitEvent, unit: LoggedUnit, closed: bool) -> bool:
    """Whether it gives outcomes, and all of them are final: by a closing, or by `record`."""
    pairs = zip(event.outcomes, unit.outcomes, strict=True)
    final = [closed or logged is not None for given, logged in pairs if given is not None]
    return bool(final) and all(final)


def _beyond(totals: Iterable[Sequence[Any]], layout: Layout) -> list[int]:
    """Return how many of each outcome's totals lie outside its range."""
    counts = [0] * len(layout.outcomes)
    for row in totals:
        for k, (total, (low, high)) in enumerate(zip(row, layout.outcomes.values(), strict=True)):
            counts[k] += total is not None and not _alike(total, min(max(total, low), high))
    return counts


def _check_purchases(events: list[UnitEvent], layout: Layout) -> None:
    """Where an outcome is yes or no, an amount of money in its place is a mistake."""
    if layout.binary and (
        wrong := [e.key for e in events if e.outcomes[0] not in (None, -1, 0, 1)]
    ):
        raise InputError(
            f"Nothing was taken. {next(iter(layout.outcomes))!r} is 1 for a purchase, -1 for a "
            f"return or else 0, but not in the events {listing(wrong)}."
        )


def _alike(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first is second
    return math.isclose(first, second, rel_tol=batches.ROUNDING)


def _digest(key: str, id_: str) -> int:
    return int.from_bytes(blake2b(f"{key}\n{id_}".encode(), digest_size=8).digest(), signed=True)
