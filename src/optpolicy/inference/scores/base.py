"""All that the intervals see of a trial, real or simulated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.scores.outcomes.base import UNBOUNDED
from optpolicy.inference.scores.residuals import Residuals, Support


@dataclass(frozen=True, eq=False)
class Scores:
    """Unbiased guesses at what each row's outcomes would have been under each arm.

    `values` is [rows, arms, outcomes]. The mean over rows of the scores of the arms that a policy
    picks estimates its value. Outcome 0 is the primary one, and larger is better.

    `clusters` gives each row a code from 0 to the number of clusters less one, all of them in use.
    Rows that share a code may depend on each other. `None` means that all rows are independent.
    `weights` are sampling weights, which are scaled here to a mean of 1.

    `residuals` has an entry for each outcome that was measured. One that is known, such as an arm's
    cost, comes after those and has none.
    """

    values: FloatArray
    clusters: IntArray | None = None
    weights: FloatArray | None = None
    residuals: tuple[Residuals, ...] = ()

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=np.float64).view()
        if values.ndim != 3 or 0 in values.shape:
            raise InputError(f"Scores must be [rows, arms, outcomes], not of shape {values.shape}.")
        if not np.isfinite(values).all():
            raise InputError("Scores must be finite.")
        self._freeze("values", values)
        if self.clusters is not None:
            if np.shape(self.clusters) != (len(values),):
                raise InputError("Clusters must give one code for each row of scores.")
            self._freeze("clusters", np.unique(self.clusters, return_inverse=True)[1])
        if self.weights is not None:
            self._freeze("weights", self.weights / np.mean(self.weights))

    def _freeze(self, name: str, array: NDArray[Any]) -> None:
        array.flags.writeable = False
        object.__setattr__(self, name, array)

    @property
    def rows(self) -> int:
        """The number of rows, n."""
        return self.values.shape[0]

    @property
    def arms(self) -> int:
        """The number of arms."""
        return self.values.shape[1]

    @property
    def outcomes(self) -> int:
        """The number of outcomes, the primary one included."""
        return self.values.shape[2]

    @cached_property
    def supports(self) -> list[Support]:
        """What the estimates of each measured outcome rest on."""
        means = self.weighted(self.values).mean(axis=0).T
        both = zip(self.residuals, means, strict=False)
        return [own.support(mean, self.weights, self.clusters) for own, mean in both]

    def span(self, outcome: int) -> tuple[float, float]:
        """Return the least and the largest mean that an outcome can have."""
        return self.residuals[outcome].span if outcome < len(self.residuals) else UNBOUNDED

    def rewards(self, outcome: int, against: IntArray | int | None = None) -> FloatArray:
        """Return one outcome's scores [rows, arms], less those of one arm or of each row's."""
        rewards = np.asfortranarray(self.values[:, :, outcome])  # long columns are quick to sum
        if against is None:
            return rewards
        rows = slice(None) if isinstance(against, int) else np.arange(self.rows)
        return rewards - rewards[rows, against][:, None]

    def weighted(self, values: FloatArray) -> FloatArray:
        """Return values [rows, ...] times the rows' weights."""
        return values if self.weights is None else (values.T * self.weights).T

    def totals(self, values: FloatArray) -> FloatArray:
        """Return each independent unit's weighted total of one value for each row."""
        values = self.weighted(values)
        return values if self.clusters is None else np.bincount(self.clusters, values).astype(float)

    def deviations(self, values: FloatArray) -> FloatArray:
        """Return each independent unit's total deviation from the mean."""
        return self.totals(values - self.weighted(values).mean())

    def take(self, rows: IntArray | BoolArray) -> Self:
        """Return the scores of some rows."""
        parts = {name: getattr(self, name) for name in ("clusters", "weights")}
        taken = {name: part[rows] for name, part in parts.items() if part is not None}
        residuals = tuple(own.take(rows) for own in self.residuals)
        return replace(self, values=self.values[rows], residuals=residuals, **taken)

    def minimising(self) -> Self:
        """Return the scores with the primary outcome negated, so that less of it is better."""
        values = self.values.copy()
        values[:, :, 0] = 0 - values[:, :, 0]
        residuals = tuple(own if k else -own for k, own in enumerate(self.residuals))
        return replace(self, values=values, residuals=residuals)

    def with_costs(self, costs: FloatArray) -> Self:
        """Return the scores with one more outcome, which is known for each arm."""
        known = np.broadcast_to(costs[:, None], (self.rows, self.arms, 1))
        return replace(self, values=np.concatenate([self.values, known], axis=2))
