"""The columns that a learner sees, and the questions that its splits stand for."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.policies.rare import RARE
from optpolicy.rules.questions import Among, Compare, IsMissing, Question
from optpolicy.rules.score import MAX_TERMS, Number, Term

_MOST_GROUPS = 15  # of one covariate's labels


def terms_over(covariates: pd.DataFrame, as_typed: Collection[str] = ()) -> list[Term]:
    """Return each number, each label, and whether each incomplete covariate is missing."""
    terms: list[Term] = []
    for name, column in covariates.items():
        name, marked = str(name), column.isna().any()
        if isinstance(column.dtype, pd.CategoricalDtype):
            labels = [*_named(column), *[None] * int(marked)]
            terms += [Among(name, (label,), as_typed=name in as_typed) for label in labels]
        elif column.notna().any():
            median = float(column.quantile(0.5, "lower"))
            terms += [Number(name, median), *[IsMissing(name)] * int(marked)]
    if len(terms) > MAX_TERMS:
        raise InputError(
            f"The covariates make {len(terms):,} terms, counting each label as one, and a learned "
            f"rule takes {MAX_TERMS}. Merge rare labels, or use fewer covariates."
        )
    return terms


def label_groups(
    covariates: pd.DataFrame, as_typed: Collection[str], gains: FloatArray | None = None
) -> list[Term]:
    """Return questions about several labels at once: those from some point on in their order.

    Labels that have no order of their own take that of their mean `gains`, if those are given.
    """
    groups: list[Term] = []
    for name, column in covariates.select_dtypes("category").items():
        labels = _named(column)
        if not column.cat.ordered:
            if gains is None:
                continue
            means = pd.Series(gains, column.index).groupby(column, observed=False).mean()
            labels = list(means[labels].dropna().sort_values(kind="stable").index)
        for start in range(2, len(labels) - 1)[:: len(labels) // _MOST_GROUPS + 1]:
            chosen = tuple(label for label in _named(column) if label in labels[start:])
            groups.append(Among(str(name), chosen, as_typed=name in as_typed))
    return groups


def question_of(term: Term, cut: float, terms: Sequence[Term]) -> Question:
    """Return the question that holds where one of the `terms` is over the cut."""
    if not isinstance(term, Number):
        return term
    question = Compare(term.column, ">", cut)
    if IsMissing(term.column) not in terms:
        return question
    return replace(question, missing=bool(np.greater(term.fill, cut)))


def _named(column: pd.Series) -> list[str]:
    return list(column.cat.categories.drop(RARE, errors="ignore"))
