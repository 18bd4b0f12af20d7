"""The rules that a study asks its learner for: the best one, and the best at some prices."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.decisions.caps import Cap
from optpolicy.policies.chain import prices
from optpolicy.study.demands import Demands
from optpolicy.study.learning.forecasts import StageForecast
from optpolicy.study.options.rules import SCORE
from optpolicy.study.spec import Study

STEPS = 49  # of 2% each: finer than a trial can certify a budget
MAX_STEPS = 999
_MOST_WEIGHTS = 100_000_000  # rules × rows × arms, in single precision
_LEAST_STEPS = 9

Loads = Mapping[int, float]
"""The multiple of each outcome that a rule takes off the predicted gain."""


@dataclass(frozen=True, eq=False)
class PriceChains:
    """The chains of prices in a study of so many `rows` and `arms`.

    A stage sets its own prices, so that its j-th rule spends the same share as any other stage's.
    """

    study: Study
    demands: Demands
    rows: int
    arms: int

    @property
    def known(self) -> int:
        """The number of the arms' cost among the outcomes."""
        return len(self.study.outcomes)

    @cached_property
    def chains(self) -> list[list[Cap]]:
        """What each chain charges for: each cap alone, and then all. A score charges for cost."""
        if self.study.policies == SCORE:
            return [[Cap(self.known, 0)]]
        caps = [cap for cap in self.demands.may_bind if cap.outcome]
        return [*([cap] for cap in caps), *[caps] * (len(caps) > 1)]

    @property
    def measured(self) -> list[int]:
        """The outcomes that are charged for, and must be learned."""
        return sorted({cap.outcome for caps in self.chains for cap in caps} - {self.known})

    def extra(self, base: int) -> FloatArray:
        """Return each arm's cost beyond the base arm's, or 1 if the costs do not differ."""
        costs = self.demands.costs
        if costs is None or not np.ptp(costs):
            return (np.arange(self.arms) != base).astype(float)
        return np.asarray(costs - costs[base])

    def loads(self, forecast: StageForecast, some: IntArray, weights: FloatArray) -> list[Loads]:
        """Return no charge at all, and then each chain's from the dearest, set on `some` rows."""
        found: list[Loads] = [{}]
        gains, ranked = forecast.tables[0][some], self.study.policies == SCORE
        for caps in self.chains:
            tables = {cap.outcome: self._table(forecast, cap.outcome)[some] for cap in caps}
            units = {
                cap.outcome: cap.sign / (np.ptp(tables[cap.outcome], axis=1).mean() or 1)
                for cap in caps
            }
            costs = np.sum([unit * tables[k] for k, unit in units.items()], axis=0)
            along = prices(gains, costs, weights[some], self._steps, at_a_loss=ranked)
            found += [{k: price * unit for k, unit in units.items()} for price in along.tolist()]
        return found

    def net(self, forecast: StageForecast, loads: Loads) -> FloatArray:
        """Return each arm's predicted gain less its charges, as [rows, arms]."""
        return forecast.tables[0] - sum(x * self._table(forecast, k) for k, x in loads.items())

    def _table(self, forecast: StageForecast, outcome: int) -> FloatArray:
        if outcome != self.known:
            return forecast.tables[outcome]
        return np.broadcast_to(self.extra(forecast.base), (self.rows, self.arms))

    @property
    def _steps(self) -> int:
        asked = self.study.cut_points if isinstance(self.study.cut_points, int) else STEPS
        affordable = _MOST_WEIGHTS // (len(self.chains) * self.rows * self.arms)
        return min(asked, MAX_STEPS, max(affordable, _LEAST_STEPS))
