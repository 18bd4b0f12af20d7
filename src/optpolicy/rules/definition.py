"""What a rule consists of, which is all that its file and its SQL are written from."""

import warnings
from collections.abc import Mapping, Sequence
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
    `gain` predicts each person's gain from each arm, whether or not the tree asks about it.
    """

    tree: Tree
    arms: tuple[Any, ...]
    names: tuple[str, ...]
    reading: ColumnOptions = field(default_factory=ColumnOptions)
    seen: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    single: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    gain: Score | None = None

    @property
    def terms(self) -> list[Term]:
        """The tree's questions about single columns, and the terms of a score that it asks."""
        asked = [each for each in questions_of(self.tree) if not isinstance(each, Picked)]
        return [*asked, *(self.score.terms if self.score else ())]

    @property
    def all_terms(self) -> list[Term]:
        """Those, and the terms of its gain."""
        return [*self.terms, *(self.gain.terms if self.gain else ())]

    @property
    def columns(self) -> dict[str, bool]:
        """The columns that it asks about, and whether each holds labels rather than numbers."""
        return columns_of(self.terms)

    @property
    def sources(self) -> list[str]:
        """The columns that a table must have. Bands and events are made from others."""
        return self.sources_of(self.terms)

    def sources_of(self, terms: Sequence[Term]) -> list[str]:
        """Return the columns that a table must have for these terms."""
        names = columns_of(terms)
        return list(dict.fromkeys(own for name in names for own in self.reading.sources(name)))

    @property
    def picked(self) -> Picked | None:
        """Its first question about a learned score, if any. All are about the same score."""
        return next((each for each in questions_of(self.tree) if isinstance(each, Picked)), None)

    @property
    def score(self) -> Score | None:
        """The learned score that it asks about, if any."""
        return self.picked.score if self.picked else None

    def labels_of(self, name: str) -> list[str]:
        """Return the labels of a column that it asks about, and then the others seen."""
        asked = (t for t in self.all_terms if isinstance(t, Among) and t.column == name)
        labels = [label for term in asked for label in term.labels if label]
        return list(dict.fromkeys([*labels, *self.seen.get(name, ())]))

    def read(self, table: Table, terms: Sequence[Term] | None = None) -> pd.DataFrame:
        """Return the values that the tree needs, or else `terms`, and warn of unknown labels."""
        terms = self.terms if terms is None else terms
        reader, columns, sources = Reader(table, self.reading), {}, self.sources_of(terms)
        for name, is_label in columns_of(terms).items():
            known = self.labels_of(name)
            columns[name] = (
                reader.matched(name, known) if is_label else reader.measurements(name)
            ).array
            if is_label and (doubt := self._doubt(name, known, list(columns[name].categories))):
                warnings.warn(doubt, stacklevel=3)
        for name, unit in self.units.items():
            if name in sources and (own := table.units.get(table.name(name), unit)) != unit:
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


def columns_of(terms: Sequence[Term]) -> dict[str, bool]:
    """Return the terms' columns, and whether each holds labels rather than numbers."""
    return {each.column: isinstance(each, Among) for each in terms}
