"""Read events from a user's table, or from a list of mappings, which costs far less."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from optpolicy.common.errors import EmptyTableError, InputError
from optpolicy.live.ids import spellings
from optpolicy.live.inputs import read_actions, read_ids, read_outcomes, stated_action
from optpolicy.live.layout import Layout
from optpolicy.live.single import cell_of, read_id
from optpolicy.tables.labels import listing, name_key, spell
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader

_key = lru_cache(1000)(name_key)


class UnitEvent(NamedTuple):
    """`served` is a price, or an action's position, which is −1 for a label that names none."""

    key: str
    id: str
    served: float | None
    outcomes: tuple[float | None, ...]


def events_of(
    source: Any, layout: Layout, options: ColumnOptions
) -> tuple[list[UnitEvent], list[str], list[str]]:
    """Return the events of a table or a list, the names in it that mean nothing, and warnings."""
    names, warnings = ["event", "id", layout.action, *layout.outcomes], []
    if isinstance(source, list | tuple):
        events, held = _listed(source, layout, options), [str(k) for each in source for k in each]
    elif hasattr(source, "columns") and not len(source):
        return [], [], []
    else:
        try:
            reader = Reader.open(source, options, names)
        except EmptyTableError:
            return [], [], []
        events, held, warnings = _tabled(reader, layout), reader.table.names, reader.warnings
    known = set(map(_key, names))
    if ignored := [name for name in dict.fromkeys(held) if _key(name) not in known]:
        warnings.append(f"Not recorded, as `new` declared no such outcome: {listing(ignored)}.")
    return events, ignored, warnings


def _tabled(reader: Reader, layout: Layout) -> list[UnitEvent]:
    """A table may lack all outcomes if it says what was served."""
    table = reader.table
    keys, ids, held = read_ids(table, "event"), read_ids(table), set(map(name_key, table.names))
    numbers = np.full((len(ids), 1 + len(layout.outcomes)), np.nan)
    if layout.action in held:
        numbers[:, 0] = read_actions(reader, layout)
    if layout.action not in held or not held.isdisjoint(map(name_key, layout.outcomes)):
        numbers[:, 1:] = read_outcomes(reader, layout)
    served, *outcomes = np.where(np.isnan(numbers), np.array(None), numbers).T.tolist()
    return list(
        map(
            UnitEvent, map(_plain, keys.tolist()), ids.tolist(), served, zip(*outcomes, strict=True)
        )
    )


def _listed(items: Sequence[Any], layout: Layout, options: ColumnOptions) -> list[UnitEvent]:
    codes = {name: options.missing_codes(name) for name in (layout.action, *layout.outcomes)}
    events = []
    for number, item in enumerate(items, 1):
        try:
            events.append(_event(item, layout, codes))
        except InputError as error:
            raise InputError(f"Nothing was taken, because of item {number}. {error}") from None
    return events


def _event(item: Any, layout: Layout, codes: dict[str, list[str]]) -> UnitEvent:
    """`codes` are the user's for a missing value, by the name of each value that is read."""
    if not isinstance(item, Mapping):
        raise InputError("Give each event as a mapping with the keys 'event' and 'id'.")
    key, id_ = (read_id(cell_of(item, name, "event"), name) for name in ("event", "id"))
    cells = {_key(name): value for name, value in item.items()}
    if cells.keys().isdisjoint(map(_key, codes)):
        raise InputError(f"It needs one of {listing([*layout.outcomes, layout.action])}.")
    served = cells.get(layout.action)
    if layout.labels is None:
        served = _number(served, layout.action, codes[layout.action])
    elif served is not None:
        served = _position(str(served), tuple(layout.labels), *codes[layout.action])
    outcomes = (_number(cells.get(_key(name)), name, codes[name]) for name in layout.outcomes)
    return UnitEvent(_plain(key), id_, served, tuple(outcomes))


def _plain(key: str) -> str:
    """A key that has been through a float is still the same key."""
    return spellings(key)[-1]


@lru_cache(1000)
def _position(cell: str, labels: tuple[str, ...], *missing: str) -> int | None:
    return stated_action(cell, labels, missing)


def _number(value: Any, name: str, codes: list[str]) -> float | None:
    if value is None or value == "" or (codes and spell(value) in map(spell, codes)):
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    raise InputError(f"Its {name!r} must be a finite number (got {value!r:.40}).")
