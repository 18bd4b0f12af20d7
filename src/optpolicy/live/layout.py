"""The columns of an experiment's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError, suggestion
from optpolicy.policies.grid import Grid
from optpolicy.tables.labels import listing, name_key, spell


@dataclass(frozen=True)
class Layout:
    """What goes in and out of an experiment.

    `action` names the column that `assign` fills. With `labels`, actions are positions in that
    list; without, they are numbers such as prices. `outcomes` gives the range of each column that
    `record` takes, the one to be maximised first. If `binary`, only the ends of a range can occur.
    `tolerated` is the share of units that may be counted with an unknown outcome before anyone is
    asked, and 0 for a kind that cannot count such units. Rules ask about the covariates of
    `grid`, and those of `adjust` only take noise out of the bets.
    """

    action: str
    labels: Sequence[str] | None
    outcomes: Mapping[str, tuple[float, float]]
    grid: Grid
    binary: bool = False
    tolerated: float = 0.0
    adjust: Grid = field(default_factory=lambda: Grid(()))

    @property
    def known(self) -> Grid:
        """All the covariates that come with a unit, those of `grid` first."""
        return Grid(self.grid.covariates + self.adjust.covariates)

    @property
    def silence(self) -> list[Any]:
        """The outcomes of a unit that has no events."""
        return self.capped(np.zeros(len(self.outcomes))).tolist()

    def bins(self, rows: Sequence[Sequence[Any]]) -> IntArray:
        """Return the bins in `grid` of a few units, from their values of the `known` covariates."""
        own = list(enumerate(self.grid.covariates))
        return np.array([[each.bin(row[k]) for k, each in own] for row in rows], np.int32)

    def capped(self, totals: Any) -> FloatArray:
        """Return totals [units, outcomes], each at the end of its range if it lies beyond."""
        return np.clip(np.asarray(totals, float), *np.transpose(list(self.outcomes.values())))

    def outcome_named(self, name: str) -> str:
        """Return the experiment's own spelling of an outcome."""
        for own in self.outcomes:
            if name_key(own) == name_key(name):
                return own
        others = list(self.outcomes)
        hint = suggestion(name, others) or f" It has {listing(others)}."
        raise InputError(f"The experiment has no outcome {name!r}.{hint}")

    def impossible(self, name: str, values: Any) -> Any:
        """Return which numbers the outcome cannot take."""
        low, high = self.outcomes[name]
        return (values < low) | (values > high) | (self.binary & (low < values) & (values < high))

    def why_impossible(self, name: str) -> str:
        """Return in words what is wrong with such a number."""
        words = "neither {} nor {}" if self.binary else "outside the range {} to {}"
        return words.format(*map(spell, self.outcomes[name]))
