"""The one rule, which `infer`, `Experiment` and `load_rule` all return."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from os import PathLike
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from optpolicy.common.arrays import IntArray
from optpolicy.common.errors import InputError, suggestion
from optpolicy.common.user_files import user_path
from optpolicy.rules.definition import Definition, columns_of
from optpolicy.rules.document import from_document, position, to_document
from optpolicy.rules.file import read_rule, save_rule
from optpolicy.rules.questions import Among, Question
from optpolicy.rules.score import Picked, Score, Term
from optpolicy.rules.sql import case_expression
from optpolicy.rules.tree import Node, follow, leaves_of, relabelled, reworded
from optpolicy.tables.columns import Table
from optpolicy.tables.format import TableFormat
from optpolicy.tables.labels import fold, listing, spell
from optpolicy.tables.options import Bands, ColumnOptions, Event
from optpolicy.tables.precision import is_narrow
from optpolicy.tables.sources.typed import read_frame


class _Searched(Protocol):
    def describe(self) -> dict[str, str]: ...


@dataclass(frozen=True, repr=False)
class Rule(Definition):
    """A treatment rule: questions about a person that lead to an arm.

    `infer` and `Experiment` fit rules, and `load_rule` reads one from its file.

    Parameters
    ----------
    tree
        The questions. Each leaf holds the index of an arm.
    arms, names
        The arms' labels, and the same as a sentence says them.
    reading, seen, headers, single, units
        How the rule reads a table. docs/guide/rules.md describes them as keys of its file.
    gain
        The learned score that `scores` gives, if there is one.
    splits
        For each covariate, the questions that a live experiment searched.

    Examples
    --------
    >>> import json, pathlib, optpolicy, pandas as pd
    >>> asked = {"if": {"column": "age", "above": 60}, "then": "drug", "else": "none"}
    >>> _ = pathlib.Path("by_age.json").write_text(json.dumps({"rule": asked}))
    >>> rule = optpolicy.load_rule("by_age.json")
    >>> rule.rule
    'if age > 60 then drug, otherwise none'
    >>> rule.predict(pd.DataFrame({"age": [45, 70]})).tolist()
    ['none', 'drug']
    >>> rule.sql(dialect="postgres").splitlines()[0]
    'CASE'

    References
    ----------
    Athey and Wager (2021), "Policy learning with observational data", Econometrica 89(1).
    """

    splits: dict[str, str] = field(default_factory=dict, compare=False)

    @classmethod
    def of(
        cls,
        node: Node,
        arms: Sequence[str],
        *,
        grid: _Searched | None = None,
        names: Sequence[str] | None = None,
        reading: ColumnOptions | None = None,
        seen: pd.DataFrame | None = None,
        gain: Score | None = None,
    ) -> Self:
        """Return a class's rule over the covariates `seen`, with only what its own columns need."""
        tree = reworded(node, lambda each: getattr(each, "question", each))
        rule = cls(tree, tuple(arms), tuple(names or arms))
        rule = replace(rule, gain=gain or rule.score)
        columns = columns_of(rule.all_terms)
        labelled = [name for name, is_label in columns.items() if is_label]
        return replace(
            rule,
            reading=_needed(reading or rule.reading, list(columns)),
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
    def leaves(self) -> list[tuple[str, int]]:
        """Who is in each leaf, in words, and the index of its arm."""
        return [(" and ".join(words) or "everyone", arm) for words, arm in leaves_of(self.tree)]

    @property
    def points(self) -> pd.DataFrame | None:
        """The points for each term and arm of the scorecard that it asks, if it asks one.

        The first row is everyone's, less the arm's hurdle. So a person is picked for the arm with
        the most points, if they are above 0.
        """
        return self.picked.points() if self.picked else None

    def predict(self, frame: pd.DataFrame) -> pd.Series:
        """Return the arm for each row of a frame that has the rule's columns."""
        choices = self.choices(self._values(frame, self.terms))
        return pd.Series(pd.Index(self.arms)[choices], _index(frame), name="arm")

    def scores(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return each row's predicted gain from each arm, over the base arm, whose own is 0.

        The gain is in the primary outcome, and larger is better. It is a prediction by which to
        rank people, and has no interval.
        """
        values = self._values(frame, self.learned_gain().terms)
        return self.gains(values).set_axis(_index(frame))

    def learned_gain(self) -> Score:
        """Return the score that predicts gains, or refuse if the rule has none."""
        if self.gain is None:
            raise InputError(
                "This rule has no score that predicts each person's gain. Fit one with infer and "
                "--policies score. A score from your own model is opened only with --trust-model."
            )
        return self.gain

    def gains(self, values: pd.DataFrame) -> pd.DataFrame:
        """Return what `scores` does, given what `read` returns for the terms of the gain."""
        score = self.learned_gain()
        gains = pd.DataFrame(score.gains(values), columns=list(score.arms))
        return gains.reindex(columns=self.names, fill_value=0.0).set_axis(self.arms, axis=1)

    def _values(self, frame: pd.DataFrame, terms: Sequence[Term]) -> pd.DataFrame:
        if not hasattr(frame, "columns"):
            raise InputError("The new rows must be a data frame with the covariates.")
        if not (len(frame) and terms):
            return pd.DataFrame(np.nan, range(len(frame)), list(columns_of(terms)))
        table = read_frame(frame, "the new rows", self.reading.format, self.sources_of(terms))
        return self.read(table, terms)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the JSON file that `optpolicy.load_rule` and `optpolicy predict` read."""
        save_rule(self, user_path(path))

    def to_dict(self) -> dict[str, Any]:
        """Return what the rule's file holds."""
        return to_document(self)

    def sql(self, table: str | None = None, dialect: str = "sqlite") -> str:
        """Return one CASE expression that gives the arm, or NULL if it cannot read a cell.

        `table` qualifies its columns' names. `dialect` is "sqlite", "duckdb", "postgres" or
        "mysql", which serves MariaDB too.
        """
        return case_expression(self, table, dialect)

    def choices(self, values: pd.DataFrame) -> IntArray:
        """Return the index of each row's arm, given what `read` returns."""
        return follow(self.tree, values, self.score.gains(values) if self.score else None)

    def leaf_of(self, values: pd.DataFrame) -> IntArray:
        """Return the index of each row's leaf, given what `read` returns."""
        numbers = count()
        return replace(self, tree=relabelled(self.tree, lambda _: next(numbers))).choices(values)

    def among(self, arms: Sequence[str], names: Sequence[str]) -> Self:
        """Return the same rule over a trial's `arms`, which must include those that it gives.

        Its gain is left behind, as that is about the arms of another trial.
        """

        def moved(index: int) -> int:
            arm = spell(self.arms[index])
            if (found := position(arm, arms)) is None:
                raise InputError(
                    f"The rule gives {arm!r}, and the trial's arms are "
                    f"{listing(list(arms), len(arms))}.{suggestion(arm, arms)}"
                )
            return found

        tree = relabelled(self.tree, moved)
        return replace(self, tree=tree, arms=tuple(arms), names=tuple(names), gain=None)

    def reading_also(self, options: ColumnOptions) -> Self:
        """Return the rule that knows another table's missing codes, and the columns it defines."""
        own, columns = self.reading, columns_of(self.all_terms)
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
        columns = {name: table.column(name) for name in self.sources_of(self.all_terms)}
        headers = {name: own[str(column.name)] for name, column in columns.items()}
        return replace(
            self,
            headers={name: header for name, header in headers.items() if header != name},
            single=tuple(name for name, column in columns.items() if is_narrow(column.dtype)),
            units={n: table.units[c.name] for n, c in columns.items() if c.name in table.units},
        )

    def __repr__(self) -> str:
        return f"Rule({self.rule!r})"


def load_rule(path: str | PathLike[str], *, trust_model: bool = False) -> Rule:
    """Return the rule in a JSON file, which `Rule.save` or a person wrote.

    Parameters
    ----------
    path
        The rule's file. A mistake in it raises `InputError`, which names its place.
    trust_model
        A rule on a scikit-learn score also needs the pickle beside its file. Opening a pickle can
        run any code, so that is done only if this is true.

    Examples
    --------
    >>> import pathlib, optpolicy
    >>> _ = pathlib.Path("offer.json").write_text(
    ...     '{"rule": {"if": {"column": "plan", "in": "free"}, "then": "offer", "else": "none"}}'
    ... )
    >>> optpolicy.load_rule("offer.json")
    Rule('if plan is free then offer, otherwise none')

    References
    ----------
    docs/guide/rules.md gives the format of the file.
    """
    return Rule(**vars(read_rule(user_path(path), trust_model)))


def as_rule(rule: Any) -> Rule:
    """Return a rule that is given as itself, as its file, or as what such a file holds."""
    if isinstance(rule, str | PathLike):
        return load_rule(rule)
    if not isinstance(rule, Rule | dict):
        raise InputError("Give a rule as a fitted rule, as its file's path, or as a dictionary.")
    return rule if isinstance(rule, Rule) else Rule(**vars(from_document(rule, "The rule")))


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


def _index(frame: Any) -> pd.Index:
    return frame.index if isinstance(frame, pd.DataFrame) else pd.RangeIndex(len(frame))


def _banded(reading: ColumnOptions, name: str) -> bool:
    return isinstance(reading.definition(name), Bands)
