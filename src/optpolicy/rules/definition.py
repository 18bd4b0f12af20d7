"""What a rule consists of, which is all that its file and its SQL are written from."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.rules.questions import Among
from optpolicy.rules.score import Picked, Score, Term
from optpolicy.rules.tree import Tree, questions_of
from optpolicy.tables.columns import Table
from optpolicy.tables.labels import listing
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader


@dataclass(frozen=True, repr=False)
class Definition:
    """A `tree` whose leaves are indices of `arms`, and how it reads a table.

    `names` are the arms as a sentence says them. `reading` says how its columns are read, and
    `seen` and `units` which labels and units they held when it was fitted. For SQL, `headers` are
    the table's own spellings where they differ, and `single` its columns of single precision.
    """

    tree: Tree
    arms: tuple[Any, ...]
    names: tuple[str, ...]
    reading: ColumnOptions = field(default_factory=ColumnOptions)
    seen: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    single: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)

    @property
    def terms(self) -> Iterator[Term]:
        """The questions about single columns, and the terms of a score."""
        for each in questions_of(self.tree):
            yield from each.score.terms if isinstance(each, Picked) else [each]

    @property
    def columns(self) -> dict[str, bool]:
        """The columns that it asks about, and whether each holds labels rather than numbers."""
        return {each.column: isinstance(each, Among) for each in self.terms}

    @property
    def sources(self) -> list[str]:
        """The columns that a table must have. Bands and events are made from others."""
        return list(
            dict.fromkeys(own for name in self.columns for own in self.reading.sources(name))
        )

    @property
    def score(self) -> Score | None:
        """The learned score that it asks about, if any."""
        return next(
            (each.score for each in questions_of(self.tree) if isinstance(each, Picked)), None
        )

    def labels_of(self, name: str) -> list[str]:
        """Return the labels of a column that it asks about, and then the others seen."""
        asked = (t for t in self.terms if isinstance(t, Among) and t.column == name)
        labels = [label for term in asked for label in term.labels if label]
        return list(dict.fromkeys([*labels, *self.seen.get(name, ())]))

    def read(self, table: Table) -> pd.DataFrame:
        """Return the values of the rule's columns, and warn of labels that it does not know."""
        reader, columns = Reader(table, self.reading), {}
        for name, is_label in self.columns.items():
            known = self.labels_of(name)
            columns[name] = (
                reader.matched(name, known) if is_label else reader.measurements(name)
            ).array
            if is_label and (doubt := self._doubt(name, known, list(columns[name].categories))):
                warnings.warn(doubt, stacklevel=3)
        for name, unit in self.units.items():
            if name in self.sources and (own := table.units.get(table.name(name), unit)) != unit:
                raise InputError(
                    f"The rule has {name!r} in {unit!r}, and {table.source} has it in {own!r}. "
                    "Convert it or, if they are the same, remove the unit."
                )
        return pd.DataFrame(columns, range(len(table.frame)))

    def _doubt(self, name: str, known: list[str], found: list[str]) -> str | None:
        key = self.reading.key(name)
        keys = set(map(key, known))
        strange = [label for label in found if key(label) not in keys]
        if strange and name in self.seen:
            return (
                f"The trial has no {name!r} of {listing(strange)}, or too few to name. The rule "
                f"knows {listing(known)}, and treats other rows as none of those."
            )
        if known and strange and strange == found and not self.reading.definition(name):
            return (
                f"No row's {name!r} is among the labels that the rule asks about, "
                f"{listing(known)}. The table has {listing(found)}."
            )
        return None
