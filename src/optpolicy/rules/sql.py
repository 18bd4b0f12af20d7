"""A rule as one CASE expression.

Its first case gives no arm to a row with a cell that SQL cannot read. Leaves are then tried in
order, "yes" sides first, so no question is ever negated and an unknown (NULL) answer counts as no.
A sum of trees asks of each term many times, so a subquery computes its terms and gains once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.rules.definition import Definition
from optpolicy.rules.dialects import Dialect, dialect_of
from optpolicy.rules.ensemble import Ensemble, Points
from optpolicy.rules.questions import Among, Compare, IsMissing, Question
from optpolicy.rules.score import Number, Picked, Score, Term
from optpolicy.rules.sql_cells import Cells, any_of, number_literal
from optpolicy.rules.sql_sums import Sums
from optpolicy.rules.tree import Leaf, Tree
from optpolicy.tables.labels import spell
from optpolicy.tables.options import Bands, Event


def case_expression(rule: Definition, table: str | None, dialect: str) -> str:
    """Return the expression whose value is the arm. Columns are those of `table`, if named."""
    writer = _Writer(rule, dialect_of(dialect), table)
    *paths, (_, otherwise) = _paths(rule.tree)
    guards = [(test, "NULL") for name in rule.columns for test in writer.unreadable(name)]
    cases = [("\n    AND ".join(map(writer.asks, path)), writer.arm(arm)) for path, arm in paths]
    last = writer.arm(otherwise)
    _, source = writer.gains
    if source:
        return _case(guards, f"(SELECT {_case(cases, last)} FROM {source})")
    return _case(guards + cases or [("1 = 1", last)], last)


def _case(cases: list[tuple[str, str]], otherwise: str) -> str:
    lines = [f"  WHEN {test}\n    THEN {arm}" for test, arm in cases]
    return "\n".join(["CASE", *lines, f"  ELSE {otherwise}", "END"]) if lines else otherwise


def _paths(tree: Tree) -> Iterator[tuple[tuple[Question | Picked, ...], int]]:
    """Yield each leaf's arm, with the questions that were answered yes on the way to it."""
    if isinstance(tree, Leaf):
        yield (), tree.action
    else:
        yield from (((*tree.conditions, *path), arm) for path, arm in _paths(tree.yes))
        yield from _paths(tree.no)


@dataclass(frozen=True)
class _Writer:
    rule: Definition
    dialect: Dialect
    table: str | None
    _made: dict[str, Cells] = field(default_factory=dict)

    def arm(self, index: int) -> str:
        """Return an arm's literal. All are text unless all are numbers, or all booleans."""
        arms = self.rule.arms
        if all(isinstance(arm, bool | np.bool_) for arm in arms):
            return str(arms[index]).upper()
        if all(pd.api.types.is_number(arm) and not isinstance(arm, bool) for arm in arms):
            return spell(arms[index])
        return self.dialect.string(str(arms[index]))

    def unreadable(self, name: str) -> Iterator[str]:
        """Yield the tests for a row in which one of the rule's columns has no sure value."""
        made = self.rule.reading.definition(name)
        for cells in map(self._cells, self.rule.reading.sources(name)):
            yield from cells.absent
            if isinstance(made, Event):
                yield f"NOT ({cells.one_of([*made.codes, *made.otherwise])} OR {cells.no_label})"
            elif made or not self.rule.columns[name]:
                yield cells.no_number
            else:
                yield from cells.unreadable_label

    def asks(self, question: Question | Picked) -> str:
        """Return a condition that is true just where the answer is yes."""
        if isinstance(question, Picked):
            return self._picked(question)
        name, cells = question.column, self._cells(question.column)
        if states := self._states(name):
            answers = question.holds(pd.DataFrame({name: list(states)}))
            return any_of(test for test, yes in zip(states.values(), answers, strict=True) if yes)
        if isinstance(question, IsMissing):
            return f"{cells.number} IS NULL"
        if isinstance(question, Compare):
            test = cells.compared(question.sign, question.cut)
            return f"COALESCE({test}, TRUE)" if question.missing else test
        return _among(question, cells)

    def _states(self, name: str) -> dict[Any, str]:
        """Return the condition for each value of a column that is made from others."""
        made = self.rule.reading.definition(name)
        if isinstance(made, Bands):
            cells = self._cells(made.column)
            lows = [[], *([cells.compared(">", cut)] for cut in made.cuts)]
            highs = [*([cells.compared("<=", cut)] for cut in made.cuts), []]
            tests = [f"({' AND '.join(a + b)})" for a, b in zip(lows, highs, strict=True)]
            return {**dict(zip(made.labels, tests, strict=True)), None: f"{cells.number} IS NULL"}
        if isinstance(made, Event):
            columns = list(map(self._cells, made.columns))
            event = any_of(each.one_of(made.codes) for each in columns)
            none = " AND ".join(each.one_of(made.otherwise) for each in columns)
            return {1: event, 0: f"({none})", None: f"NOT ({event} OR ({none}))"}
        return {}

    def _picked(self, question: Picked) -> str:
        pairs = zip(self.gains[0], question.hurdles, strict=True)
        nets = [f"({gain} - {self.dialect.double_literal(hurdle)})" for gain, hurdle in pairs]
        own, rivals = nets[question.arm], ["0", *nets[: question.arm]]
        tests = [f"{own} > {rival}" for rival in rivals]
        return " AND ".join(tests + [f"{own} >= {rival}" for rival in nets[question.arm + 1 :]])

    @cached_property
    def gains(self) -> tuple[list[str], str | None]:
        """The score's gain from each arm, and the table that these are columns of, if any."""
        if (score := self.rule.score) is None:
            return [], None
        if not isinstance(model := score.model, Points | Ensemble):
            raise InputError(
                "This rule holds a scikit-learn model, which SQL cannot run. Use predict, or fit "
                "the default score."
            )
        terms, arms = list(map(self._term, score.terms)), range(len(score.arms))
        if isinstance(model, Points):
            return [Sums(self.dialect, terms, self._cut).of(model, arm) for arm in arms], None
        mark = self._mark()
        named = {f"{mark}{at}": term for at, term in enumerate(terms)}
        sums = Sums(self.dialect, list(named), self._cut)
        gains = {f"{mark}gain{arm}": sums.of(model, arm) for arm in arms}
        source = self.dialect.named(None, named, f"{mark}terms")
        return list(gains), self.dialect.named(source, gains, f"{mark}gains")

    def _mark(self) -> str:
        """Return a start for the subquery's names, with which they hide none of the user's."""
        names = [self.table or "", *self.rule.sources, *self.rule.headers.values()]
        return "t" + "_" * (1 + max(name.count("_") for name in names))

    def _cut(self, index: int, cut: float) -> str:
        term = cast(Score, self.rule.score).terms[index]
        return (
            self._cells(term.column).cut(cut) if isinstance(term, Number) else number_literal(cut)
        )

    def _term(self, term: Term) -> str:
        if not isinstance(term, Number):
            return f"CASE WHEN {self.asks(term)} THEN 1 ELSE 0 END"
        number = self._cells(term.column).number
        if states := self._states(term.column):
            number = f"CASE WHEN {states[1]} THEN 1 WHEN {states[0]} THEN 0 END"
        return f"COALESCE({number}, {number_literal(term.fill)})"

    def _cells(self, name: str) -> Cells:
        return self._made.setdefault(name, Cells(self.rule, name, self.dialect, self.table))


def _among(question: Among, cells: Cells) -> str:
    labels = [label for label in question.labels if label]
    tests = [cells.means(labels)] if labels else []
    test = any_of(tests + [cells.no_label] * (None in question.labels))
    return f"NOT ({test})" if question.outside else test
