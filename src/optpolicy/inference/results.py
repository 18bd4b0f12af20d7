"""What `intervals` returns. Everything is in the outcomes' own units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.rules.tree import Node

METHODS = ("contrast", "joint", "two_stage", "one_step")


@dataclass(frozen=True)
class Interval:
    """A closed interval."""

    low: float
    high: float

    @property
    def width(self) -> float:
        """The distance between the ends."""
        return self.high - self.low

    def covers(self, low: float, high: float | None = None) -> bool:
        """Return whether the interval holds the point `low`, or all of [low, high]."""
        return bool(self.low <= low and (low if high is None else high) <= self.high)

    def to_list(self) -> list[float]:
        """Return [low, high]."""
        return [self.low, self.high]


@dataclass(frozen=True)
class Estimate:
    """A mean, its standard error and its Wald interval."""

    value: float
    error: float
    interval: Interval


@dataclass(frozen=True)
class Primary:
    """The primary outcome. The intervals hold under ties, and allow for the search.

    `interval` is for the optimal value, `fitted` for the value of the fitted rule, and `gains[a]`
    for the optimal value less that of giving everyone arm a.
    """

    interval: Interval
    fitted: Interval
    gains: tuple[Interval, ...]


@dataclass(frozen=True)
class Extreme:
    """A plausible rule, with its mean subsidiary score in the sample."""

    policy: Node
    subsidiary: float


@dataclass(frozen=True, eq=False)
class Region:
    """The edge of the (t, u) that `joint` may use: each `t`, its least `u`, and the width."""

    t: FloatArray
    u: FloatArray
    widths: FloatArray
    chosen: tuple[float, float]
    two_stage: tuple[float, float]


@dataclass(frozen=True)
class Subsidiary:
    """One subsidiary outcome: each method's interval for its range over the optimal policies.

    `estimate` treats the fitted rule as fixed. `one_step_trusted` is false if the plausible rules
    disagree about this outcome, or it is skewed, enough for that estimate's interval to fail.
    """

    intervals: Mapping[str, Interval]
    estimate: Estimate
    one_step_trusted: bool
    least: Extreme
    most: Extreme
    region: Region | None


@dataclass(frozen=True, eq=False)
class PolicyBands:
    """Every distinct policy's `estimates` and standard `errors` [policies, outcomes].

    Row `best` is the fitted rule. `plausible` marks the policies that `contrast` keeps, and `kept`
    those that `two_stage` keeps, with `t` errors on the primary outcome and `u` on the others.
    The first rows are the `arms` for everyone, and `policy` returns any row's rule.
    """

    estimates: FloatArray
    errors: FloatArray
    plausible: BoolArray
    kept: BoolArray
    t: float
    u: float
    best: int
    arms: int
    policy: Callable[[int], Node]

    def cloud(self, limit: int = 2000) -> IntArray:
        """Return about `limit` rows to plot, half of them plausible where there are so many.

        The fitted rule, the treat-everyone rules and the plausible extremes are always among them.
        """
        inside, outside = np.flatnonzero(self.plausible), np.flatnonzero(~self.plausible)
        estimates = self.estimates[inside]
        extremes = inside[np.concatenate([estimates.argmin(axis=0), estimates.argmax(axis=0)])]
        some = _thin(inside, max(limit // 2, limit - len(outside)))
        others = _thin(outside, limit - len(some))
        return np.unique(np.concatenate([np.arange(self.arms), extremes, some, others]))


@dataclass(frozen=True, eq=False)
class Analysis:
    """The fitted rule, and what can be said of the optimal ones."""

    primary: Primary
    subsidiary: tuple[Subsidiary, ...]
    bands: PolicyBands

    @property
    def policy(self) -> Node:
        """The rule with the highest mean primary score."""
        return self.bands.policy(self.bands.best)

    @property
    def policies(self) -> int:
        """The number of policies that differ on the sample."""
        return len(self.bands.estimates)

    @property
    def plausible_count(self) -> int:
        """The number of them that cannot be told from the best."""
        return int(self.bands.plausible.sum())


def _thin(rows: IntArray, count: int) -> IntArray:
    count = min(count, len(rows))
    return rows[np.arange(count) * len(rows) // max(count, 1)]
