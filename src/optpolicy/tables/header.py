"""The names of a table's columns: which one a user means, and which are worth loading."""

from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain

from optpolicy.common.errors import InputError, suggestion
from optpolicy.tables.ids import ID, PERSON, SITE
from optpolicy.tables.labels import fold, listing, name_key, spell

Wanted = Collection[str] | None

_MOST_IDS = 3  # of each kind


def is_wanted(name: object, wanted: Wanted) -> bool:
    """Whether a column is in use, and not only loaded to tell the rows apart."""
    return wanted is None or name_key(name) in map(name_key, wanted)


class Header:
    """All columns' names, loaded or not. `advice` ends the message for an unknown name."""

    def __init__(self, names: Iterable[object], source: str, advice: str = "") -> None:
        self.names = ["" if name is None else spell(name) for name in names]
        self.source, self.advice = source, advice

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            if name:
                positions.setdefault(name_key(name), []).append(position)
        return positions

    def find(self, name: str) -> str:
        """Return the column of this name, but for letter case, spaces and underscores."""
        alike = [self.names[position] for position in self._positions.get(name_key(name), ())]
        for key in (spell, fold, name_key):
            found = [own for own in alike if key(own) == key(name)]
            if len(found) > 1:
                raise InputError(f"{len(found)} columns of {self.source} are called {name!r}.")
            if found:
                return found[0]
        raise InputError(f"There is no column {name!r} in {self.source}.{self._hint(name)}")

    def choose(self, wanted: Wanted) -> list[int]:
        """Return the positions to load: the `wanted` names, or all if that is `None`.

        The first column comes too, and a few that are named like an id or a site. They tell a
        copied row from another person with the same values.
        """
        keys = list(self._positions)
        if wanted and self._positions.keys().isdisjoint(map(name_key, wanted)):
            self.find(next(iter(wanted)))  # this is not the table: say so at once
        if wanted is not None:
            ids = [[*filter(kind.fullmatch, keys)][:_MOST_IDS] for kind in (ID, PERSON, SITE)]
            keys = [*keys[:1], *chain(*ids), *map(name_key, wanted)]
        return sorted({position for key in keys for position in self._positions.get(key, ())})

    def _hint(self, name: str) -> str:
        named = [own for own in self.names if own]
        nearest = suggestion(name, named) or f" Its columns are {listing(named, 20)}."
        return nearest + self.advice
