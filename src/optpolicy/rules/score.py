"""A frozen score, which predicts each person's gain from each arm, and the question it answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.rules.ensemble import Ensemble, Points
from optpolicy.rules.questions import Question
from optpolicy.tables.labels import spell

MAX_TERMS = 900  # the SQL then takes about a megabyte for each arm
_ROWS = 2**16  # whose terms are in memory at a time


@dataclass(frozen=True)
class Number:
    """A column's number, with `fill` for a missing value."""

    column: str
    fill: float

    def describe(self) -> str:
        """Return the term in words."""
        return f"each unit of {self.column} ({spell(self.fill)} if missing)"

    def to_dict(self) -> dict[str, Any]:
        """Return the term as a rule's file holds it."""
        return {"column": self.column, "fill": self.fill}


Term = Number | Question


@dataclass(frozen=True)
class Estimators:
    """A fitted model for each arm. A classifier's chance p of a gain counts as (2p − 1)·size."""

    models: tuple[Any, ...]
    sizes: tuple[float | None, ...]

    def predict(self, features: FloatArray) -> FloatArray:
        """Return the predicted gains [rows, arms]."""
        columns = [
            model.predict(features) if size is None else size * _lead(model, features)
            for model, size in zip(self.models, self.sizes, strict=True)
        ]
        return np.column_stack(columns)


@dataclass(frozen=True)
class Score:
    """Predicts the gain from each of `arms` over the base arm, which is not among them."""

    arms: tuple[str, ...]
    terms: tuple[Term, ...]
    model: Points | Ensemble | Estimators

    @property
    def kind(self) -> str:
        """What a sentence calls it."""
        if isinstance(self.model, Ensemble):
            return f"model of {sum(map(len, self.model.trees)):,} trees"
        return "scorecard" if isinstance(self.model, Points) else "score"

    def gains(self, values: pd.DataFrame) -> FloatArray:
        """Return the predicted gains [rows, arms]."""
        if not len(values):
            return np.empty((0, len(self.arms)))
        starts = range(0, len(values), _ROWS)
        chunks = (features(self.terms, values.iloc[at : at + _ROWS]) for at in starts)
        return np.concatenate([self.model.predict(chunk) for chunk in chunks])


@dataclass(frozen=True)
class Picked:
    """Whether `arm`'s score clears its hurdle, and by more than any other arm's does.

    `share` is that of the trial's people for whom it did.
    """

    score: Score
    arm: int
    hurdles: tuple[float, ...]
    share: float

    def holds(self, values: pd.DataFrame) -> BoolArray:
        """Return which rows answer yes."""
        return self.holds_given(self.score.gains(values))

    def holds_given(self, gains: FloatArray) -> BoolArray:
        """Return the same from the score's gains, which several questions may share."""
        return picks(gains, self.hurdles) == self.arm

    def points(self) -> pd.DataFrame | None:
        """Return a scorecard's points [terms, arms]. Everyone's come first, less the hurdles."""
        if not isinstance(model := self.score.model, Points):
            return None
        used = [term for group in model.groups() for term in group]
        rows = [np.subtract(model.constant, self.hurdles), *(model.slopes[at] for at in used)]
        words = ["everyone", *(self.score.terms[at].describe() for at in used)]
        return pd.DataFrame(np.array(rows), words, list(self.score.arms))

    def describe(self, negated: bool = False) -> str:
        """Return the question, or its opposite, in words."""
        arm = f" for {self.score.arms[self.arm]}" if len(self.score.arms) > 1 else ""
        if negated:
            return f"not picked{arm} by the learned {self.score.kind}"
        return f"picked{arm} by the learned {self.score.kind} ({100 * self.share:.3g}% of people)"

    def to_dict(self) -> dict[str, Any]:
        """Return the question as a rule's file holds it."""
        arm = self.score.arms[self.arm]
        return {"picked_for": arm, "hurdles": list(self.hurdles), "share": self.share}


def features(terms: tuple[Term, ...], values: pd.DataFrame) -> FloatArray:
    """Return [rows, terms]. A question is 1 where the answer is yes."""
    matrix = np.empty((len(values), len(terms)), order="F")
    for column, term in zip(matrix.T, terms, strict=True):
        if isinstance(term, Number):
            column[:] = values[term.column].fillna(term.fill)
        else:
            column[:] = term.holds(values)
    return matrix


def picks(gains: FloatArray, hurdles: Any) -> IntArray:
    """Return the first arm that clears its hurdle by the most, or −1 where none clears it."""
    net = gains - hurdles
    return np.where(net.max(axis=1) > 0, net.argmax(axis=1), -1)


def rounded(numbers: FloatArray, digits: int = 12) -> FloatArray:
    """Keep so many significant digits. Any database reads twelve as Python does."""
    return np.reshape([float(f"{each:.{digits}g}") for each in numbers.flat], numbers.shape)


def _lead(classifier: Any, features: FloatArray) -> FloatArray:
    if hasattr(classifier, "predict_proba"):
        return np.asarray(classifier.predict_proba(features) @ classifier.classes_)
    return np.asarray(classifier.decision_function(features))
