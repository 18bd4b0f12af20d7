"""The one fitted rule, which `infer` and `Experiment` both return."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from optpolicy.common.arrays import IntArray
from optpolicy.common.errors import InputError, suggestion
from optpolicy.common.user_files import user_path
from optpolicy.policies.fitted.score import Picked, Score, Term
from optpolicy.policies.grid import Grid
from optpolicy.policies.questions import Among, Question
from optpolicy.policies.rules import Branch, Condition, Leaf, Node
from optpolicy.tables.columns import Table
from optpolicy.tables.format import TableFormat
from optpolicy.tables.labels import exact, fold, listing, spell
from optpolicy.tables.options import Bands, ColumnOptions, Event
from optpolicy.tables.precision import is_narrow
from optpolicy.tables.reader import Reader
from optpolicy.tables.sources.typed import read_frame

Tree = Leaf | Branch[Question | Picked]


@dataclass(frozen=True, repr=False)
class Rule:
    """Questions about a person that lead to an arm. `rule` gives it in words.

    `names` are the `arms` as a sentence says them. `reading` says how its columns are read, `seen`
    and `units` which labels and units they held when it was fitted, and `splits` what was searched.
    For SQL, `headers` are the table's own spellings where they differ, and `single` its columns of
    single precision.
    """

    tree: Tree
    arms: tuple[Any, ...]
    names: tuple[str, ...]
    reading: ColumnOptions = field(default_factory=ColumnOptions)
    seen: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    single: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    splits: dict[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls,
        node: Node | Tree,
        arms: Sequence[str],
        *,
        grid: Grid | None = None,
        names: Sequence[str] | None = None,
        reading: ColumnOptions | None = None,
        seen: pd.DataFrame | None = None,
    ) -> Self:
        """Return a class's rule over the covariates `seen`, with only what its own columns need."""
        tree = reworded(node, lambda each: each.question if isinstance(each, Condition) else each)
        rule = cls(tree, tuple(arms), tuple(names or arms))
        labelled = [name for name, is_label in rule.columns.items() if is_label]
        return replace(
            rule,
            reading=_needed(reading or rule.reading, list(rule.columns)),
            seen={} if seen is None else {n: tuple(seen[n].cat.categories) for n in labelled},
            splits=grid.describe() if grid else {},
        )

    @property
    def rule(self) -> str:
        """The rule in words."""
        return self.tree.describe(self.names)

    @property
    def outline(self) -> dict[str, Any]:
        """The rule as nested questions, for drawing."""
        return self.tree.outline(self.names)

    @property
    def columns(self) -> dict[str, bool]:
        """The columns that it asks about, and whether each holds labels rather than numbers."""
        return {each.column: isinstance(each, Among) for each in terms_of(self.tree)}

    @property
    def sources(self) -> list[str]:
        """The columns that a table must have. Bands and events are made from others."""
        return list(
            dict.fromkeys(own for name in self.columns for own in self.reading.sources(name))
        )

    @property
    def score(self) -> Score | None:
        """The learned score that it asks about, if any."""
        return next((each.score for each in _asked(self.tree) if isinstance(each, Picked)), None)

    @property
    def leaves(self) -> list[tuple[str, int]]:
        """Who is in each leaf, in words, and the index of its arm."""
        return [(" and ".join(words) or "everyone", arm) for words, arm in _leaves(self.tree)]

    def predict(self, frame: pd.DataFrame) -> pd.Series:
        """Return the arm for each row of a frame that has the rule's columns."""
        if not hasattr(frame, "columns"):
            raise InputError("The new rows must be a data frame with the covariates.")
        if len(frame) and self.columns:
            table = read_frame(frame, "the new rows", self.reading.format, self.sources)
            values = self.read(table)
        else:
            values = pd.DataFrame(np.nan, range(len(frame)), list(self.columns))
        index = frame.index if isinstance(frame, pd.DataFrame) else None
        return pd.Series(pd.Index(self.arms)[self.choices(values)], index, name="arm")

    def save(self, path: str | PathLike[str]) -> None:
        """Write the JSON file that `optpolicy.load_rule` and `optpolicy predict` read."""
        from optpolicy.policies.fitted.file import save_rule

        save_rule(self, user_path(path))

    def to_dict(self) -> dict[str, Any]:
        """Return what the rule's file holds."""
        from optpolicy.policies.fitted.document import to_document

        return to_document(self)

    def sql(self, table: str | None = None, dialect: str = "sqlite") -> str:
        """Return one CASE expression that gives the arm, or NULL if it cannot read a cell.

        `table` qualifies its columns' names. `dialect` is "sqlite", "duckdb", "postgres" or
        "mysql", which serves MariaDB too.
        """
        from optpolicy.policies.fitted.sql import case_expression

        return case_expression(self, table, dialect)

    def labels_of(self, name: str) -> list[str]:
        """Return the labels of a column that it asks about, and then the others seen."""
        asked = (t for t in terms_of(self.tree) if isinstance(t, Among) and t.column == name)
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

    def choices(self, values: pd.DataFrame) -> IntArray:
        """Return the index of each row's arm, given what `read` returns."""
        return self.tree.predict(values)

    def leaf_of(self, values: pd.DataFrame) -> IntArray:
        """Return the index of each row's leaf, given what `read` returns."""
        numbers = count()
        return _relabelled(self.tree, lambda _: next(numbers)).predict(values)

    def among(self, arms: Sequence[str], names: Sequence[str]) -> Self:
        """Return the same rule over a trial's `arms`, which must include those that it gives."""

        def moved(index: int) -> int:
            arm = spell(self.arms[index])
            if (found := position(arm, arms)) is None:
                raise InputError(
                    f"The rule gives {arm!r}, and the trial's arms are "
                    f"{listing(list(arms), len(arms))}.{suggestion(arm, arms)}"
                )
            return found

        tree = _relabelled(self.tree, moved)
        return replace(self, tree=tree, arms=tuple(arms), names=tuple(names))

    def reading_also(self, options: ColumnOptions) -> Self:
        """Return the rule that knows another table's missing codes, and the columns it defines."""
        own, columns = self.reading, self.columns
        open_ = [name for name in columns if own.definition(name) is None]
        theirs = _needed(options, [n for n in open_ if columns[n] or not _banded(options, n)])
        typed = [name for name in theirs.as_typed if name not in self.seen]
        update = {
            "events": own.events | theirs.events,
            "bands": own.bands | theirs.bands,
            "as_typed": [*own.as_typed, *typed],
            "format": own.format.model_copy(update=options.format.of_numbers),
        }
        reading = _needed(own.adding(options).model_copy(update=update), list(columns))

        def question(each: Question | Picked) -> Question | Picked:
            if isinstance(each, Among) and each.column in typed:
                return replace(each, as_typed=True)
            return each

        return replace(self, tree=reworded(self.tree, question), reading=reading)

    def in_values_of(self, treatment: pd.Series) -> Self:
        """Return the rule that answers with a column's own numbers or booleans, not with text."""
        own = {fold(v): v for v in treatment.dropna().unique() if not isinstance(v, str)}
        if not all(fold(arm) in own for arm in self.arms):
            return self
        return replace(self, arms=tuple(own[fold(arm)] for arm in self.arms))

    def stored_as(self, table: Table) -> Self:
        """Return the rule whose SQL suits this table's headers, precision and units."""
        own = {spell(header): str(header) for header in table.frame.columns}
        columns = {name: table.column(name) for name in self.sources}
        headers = {name: own[str(column.name)] for name, column in columns.items()}
        return replace(
            self,
            headers={name: header for name, header in headers.items() if header != name},
            single=tuple(name for name, column in columns.items() if is_narrow(column.dtype)),
            units={n: table.units[c.name] for n, c in columns.items() if c.name in table.units},
        )

    def __repr__(self) -> str:
        return f"Rule({self.rule!r})"


def _needed(reading: ColumnOptions, columns: list[str]) -> ColumnOptions:
    """Return what bears on these columns. The layout of the trial's file does not."""
    made = {name: reading.definition(name) for name in columns}
    codes = {own: reading.missing_codes(own) for name in columns for own in reading.sources(name)}
    return ColumnOptions(
        missing={name: each for name, each in codes.items() if each},
        events={name: each for name, each in made.items() if isinstance(each, Event)},
        bands={name: each for name, each in made.items() if isinstance(each, Bands)},
        as_typed=[name for name in {**made, **codes} if reading.key(name) is not fold],
        format=TableFormat.model_validate(reading.format.of_numbers),
    )


def _banded(reading: ColumnOptions, name: str) -> bool:
    return isinstance(reading.definition(name), Bands)


def terms_of(tree: Tree) -> Iterator[Term]:
    """Yield the questions about single columns, and the terms of a score."""
    for each in _asked(tree):
        yield from each.score.terms if isinstance(each, Picked) else [each]


def _asked(tree: Tree) -> Iterator[Question | Picked]:
    if isinstance(tree, Branch):
        yield from (*tree.conditions, *_asked(tree.yes), *_asked(tree.no))


def reworded(node: Leaf | Branch[Any], question: Callable[[Any], Question | Picked]) -> Tree:
    """Return the same tree, with another question for each that it asks."""
    if isinstance(node, Leaf):
        return node
    asked = tuple(map(question, node.conditions))
    return Branch(asked, reworded(node.yes, question), reworded(node.no, question))


def position(arm: Any, arms: Sequence[Any]) -> int | None:
    """Return where an arm is among others. Letter case counts only if it tells them apart."""
    found = (i for key in (exact, fold) for i, own in enumerate(arms) if key(own) == key(arm))
    return next(found, None)


def _leaves(tree: Tree) -> list[tuple[list[str], int]]:
    if isinstance(tree, Leaf):
        return [([], tree.action)]
    no = (
        tree.conditions[0].describe(True) if len(tree.conditions) == 1 else f"not ({tree.question})"
    )
    sides = (tree.question, tree.yes), (no, tree.no)
    return [([answer, *rest], arm) for answer, side in sides for rest, arm in _leaves(side)]


def _relabelled(tree: Tree, label: Callable[[int], int]) -> Tree:
    if isinstance(tree, Leaf):
        return Leaf(label(tree.action))
    return Branch(tree.conditions, _relabelled(tree.yes, label), _relabelled(tree.no, label))
