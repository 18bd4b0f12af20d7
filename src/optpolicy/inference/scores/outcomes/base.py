"""What the scores need of any kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.scores.folds import spans_two_folds
from optpolicy.inference.scores.models import BuiltIn

FLOOR = 0.02  # of the usual chance, so that no row weighs more than 50 usual ones
UNBOUNDED = (-np.inf, np.inf)


def least_chance(rows: int, usual: float) -> float:
    """Return the least chance of being seen that a weight may rest on, in an arm of so many rows.

    A small arm cannot tell who is very likely to be lost, and one such guess would swamp it.
    """
    return usual * min(max(FLOOR, 3 / rows**0.5), 1)


class Completed(NamedTuple):
    """`values` have no NaN, and have the outcome's mean given the arm and the covariates.

    `weights` are the inverse chances of being seen, and 0 where the outcome was not. `exposure` is
    their expected square, where a model gives it, and otherwise 1. `unreachable` marks the rows
    whose chance of being seen is under the `FLOOR`.
    """

    values: FloatArray
    weights: FloatArray
    exposure: FloatArray
    unreachable: FloatArray


@dataclass(frozen=True, eq=False)
class Folding:
    """The rows' `arms`, one division of them into `folds`, and the built-in `models`."""

    arms: IntArray
    folds: IntArray
    models: BuiltIn

    def reaches(self, rows: BoolArray) -> bool:
        """Return whether these rows give every fold of every arm something to learn from."""
        return spans_two_folds(self.arms, self.folds, rows)


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """One outcome of a trial. Each array among its fields has an entry for each row."""

    lost_as: ClassVar[str] = "missing"  # what a value that was not seen is called
    cure: ClassVar[str] = (  # for a trial in which some kinds of people never show it
        "If a missing value means that nothing happened, fill it with 0, and if it follows a "
        "death, with the worst value. Otherwise leave out those people, or the outcome."
    )
    suits_any_model: ClassVar[bool] = True  # whether a user's regressor can learn from `values`

    @property
    @abstractmethod
    def values(self) -> FloatArray:
        """The outcome, or NaN where it was not seen."""

    @abstractmethod
    def complete(self, split: Folding, others: Sequence["Outcome"]) -> Completed:
        """Make up for the values that were not seen, perhaps with the trial's `others`."""

    @property
    def seen(self) -> BoolArray:
        """Where the outcome is known."""
        return ~np.isnan(self.values)

    @property
    def is_rate(self) -> bool:
        """Whether it is 0 or 1 wherever it was seen."""
        return bool(np.isin(self.values[self.seen], (0, 1)).all())

    @property
    def is_binary(self) -> bool:
        """Whether it takes only the two ends of its `span`: an event, in whatever units."""
        return bool(np.isin(self.values[self.seen], self.span).all())

    @property
    def span(self) -> tuple[float, float]:
        """The least and the largest value that it can take, as far as they are known."""
        seen = self.values[self.seen]
        ends = (0.0, 1.0) if self.is_rate else (float(seen.min()), float(seen.max()))
        return ends if ends[0] < ends[1] and np.isin(seen, ends).all() else UNBOUNDED

    @property
    def keys(self) -> list[FloatArray]:
        """Columns that tell apart any two rows whose scores may differ, the values first."""
        return [self.values]

    @property
    def auxiliary(self) -> FloatArray:
        """What it tells of a row in which another outcome is missing, or NaN."""
        return self.values

    @property
    def needed(self) -> BoolArray:
        """The rows that its models learn from. Each arm needs some in two folds."""
        return self.seen

    def curve(self, weights: FloatArray) -> tuple[FloatArray, FloatArray] | None:
        """Return times and the share free of an event, if any, given each row's share of people."""
        return None

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Return these rows."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in parts.items() if isinstance(v, np.ndarray)})
