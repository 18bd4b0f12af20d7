"""Follow every outcome of a live experiment, batch by batch, in the user's units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from optpolicy.bandits.resumable import Arrays, Document, State, Units, in_pieces
from optpolicy.common.arrays import FloatArray
from optpolicy.common.results import Reported
from optpolicy.live.monitoring import intervals
from optpolicy.live.monitoring.caps import ScaledCaps, checked
from optpolicy.live.monitoring.guardrail import Guardrail
from optpolicy.live.monitoring.periods import Days
from optpolicy.live.monitoring.summary import Limits, RuleMean, Summary, Withdrawal
from optpolicy.live.monitoring.trend import Trend
from optpolicy.live.monitoring.wealth import MOST_LISTED, REWARD, Wealth
from optpolicy.policies.conditions import rule_from_dict
from optpolicy.policies.rule_class import RuleClass
from optpolicy.rules.tree import Leaf, Node

_ARRAYS = {  # of the wealth, by the names that stores hold
    "contexts": "contexts",
    "totals": "totals",
    "stakes": "bet_sums",
    "sums": "sums",
    "known": "known",
    "rare": "rare",
}
_LEAST_PIECE = 16  # few units are then counted against a centre that knows nothing
_MOST_NUMBERS = 2_000_000


class Monitor:
    """Intervals that hold at all looks, and under caps the certificate too.

    `outcomes` gives the range of each outcome, the reward first. If `adjusted`, the units' shifts
    narrow the reward's lifts too.
    """

    def __init__(
        self,
        policies: RuleClass,
        actions: Sequence[str],
        outcomes: Mapping[str, tuple[float, float]],
        *,
        epsilon: float,
        delta: float,
        at_most: Mapping[str, float] | None = None,
        at_least: Mapping[str, float] | None = None,
        margins: Mapping[str, float] | None = None,
        adjusted: bool = False,
    ) -> None:
        self._days, self._adjusted = Days.empty(len(actions)), adjusted
        self._actions, self._names, self._delta = actions, list(outcomes), delta
        self._lows, highs = np.array(list(outcomes.values()), float).T
        self._widths = highs - self._lows
        sides = {"at_most": at_most or {}, "at_least": at_least or {}}
        self._caps = checked(outcomes, sides, margins or {}, epsilon)
        self._wealth = Wealth.empty(policies, len(outcomes), 1 + bool(self._caps))
        self.guardrail: Guardrail | None = None
        if self._caps:
            if policies.size > MOST_LISTED:
                raise policies.too_large(
                    f"a cap, which tests them one by one (at most {MOST_LISTED:,})"
                )
            caps = ScaledCaps.of(self._caps, outcomes)
            self.guardrail = Guardrail(
                self._wealth, caps, epsilon=epsilon, delta=delta, width=float(self._widths[0])
            )

    @property
    def leader(self) -> Node:
        """The rule with the highest estimated reward, caps aside."""
        return self._wealth.leader

    def count(
        self, units: Units, rng: np.random.Generator, journal: Sequence[Document] | None = None
    ) -> list[Document]:
        """Count the next batch, and return the centres and leaders used. A replay passes them back.

        A large batch is shuffled and taken in pieces that double, so that both adapt within it.
        """
        guardrail = self.guardrail
        announced = guardrail.rule if guardrail else None
        # Under caps the bets are the same in every batch.
        floor = min(units.floor, guardrail.least_floor) if guardrail else units.floor
        units = replace(units, floor=floor, outcomes=(units.outcomes - self._lows) / self._widths)
        order, made, grid = units.order(rng), [], self._wealth.policies.grid
        for piece, choices in in_pieces(units, order, journal, self._choose):
            leaders = [rule_from_dict(leader, grid) for leader in choices["leaders"]]
            self._wealth = self._wealth.plus(piece, np.array(choices["centres"]), leaders)
            if piece.times is not None:
                self._days = self._days.plus(piece, piece.times, choices["centres"][REWARD])
            if guardrail:
                guardrail.look(self._wealth, held=piece.held)
            made.append(choices)
        if guardrail:
            guardrail.review(announced)
        return made

    def _choose(self) -> Document:
        wealth = self._wealth
        leaders = [self.guardrail.leader, wealth.leader] if self.guardrail else [wealth.leader]
        most = _MOST_NUMBERS // int(np.prod(wealth.totals.shape[1:]))
        return {
            "units": max(min(wealth.samples, most), _LEAST_PIECE),
            "centres": wealth.centres.tolist(),
            "leaders": [leader.to_dict() for leader in leaders],
        }

    def state(self) -> State:
        """Return all that has been counted, as JSON values and numeric arrays."""
        document = {
            "samples": self._wealth.samples,
            "guardrail": self.guardrail and self.guardrail.to_dict(),
        }
        days = {f"daily {name}": array for name, array in vars(self._days).items()}
        return document, days | {key: getattr(self._wealth, name) for key, name in _ARRAYS.items()}

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from the `state` of a monitor that was built with the same arguments."""
        fields: dict[str, Any] = {name: arrays[key] for key, name in _ARRAYS.items()}
        self._wealth = replace(self._wealth, samples=document["samples"], **fields)
        self._days = Days(*(arrays[f"daily {name}"] for name in vars(self._days)))
        if self.guardrail:
            self.guardrail.restore(document["guardrail"], self._wealth)

    def summary(self, rule: Node | None) -> Summary:
        """Return the intervals for each arm, for the best rule, and for `rule` if there is one."""
        wealth, alpha, guardrail = self._wealth, self._delta, self.guardrail
        arms = {
            label: self._means(Leaf(arm), intervals.of_arm(wealth, arm, alpha))
            for arm, label in enumerate(self._actions)
        }
        best = intervals.of_best(wealth, rule or wealth.leader, alpha)
        return Summary(
            confidence=1 - alpha,
            outcomes=self._outcomes(rule) if rule else {},
            arms=arms,
            best_rule=dict(zip(self._names, self._unscaled(best), strict=True)),
            trend=Trend.of(self._days, self._actions, self._widths[REWARD], alpha)
            if len(self._days.days)
            else None,
            caps={name: Limits(**each) for name, each in self._caps.items()},
            infeasible=bool(guardrail and guardrail.infeasible),
            borderline=bool(guardrail and guardrail.borderline),
            narrowed=bool(guardrail and guardrail.narrowed),
            withdrawn=[
                Withdrawal(rule=each.describe(self._actions), samples=samples)
                for each, samples in (guardrail.withdrawn.items() if guardrail else ())
            ],
        )

    def _outcomes(self, rule: Node) -> dict[str, RuleMean]:
        limits = partial(
            intervals.of_rule, self._wealth, rule, self._delta, adjusted=self._adjusted
        )
        lifts = {
            label: (limits(over=arm) * self._widths[:, None]).tolist()
            for arm, label in enumerate(self._actions)
        }
        return {
            name: RuleMean(**dict(mean), lift={label: each[k] for label, each in lifts.items()})
            for k, (name, mean) in enumerate(self._means(rule, limits()).items())
        }

    def _means(self, rule: Node, limits: FloatArray) -> dict[str, Reported]:
        wealth = self._wealth
        estimates = wealth.estimate(wealth.of(rule))[: len(limits), None]
        values = self._unscaled(np.hstack([estimates.clip(limits[:, :1], limits[:, 1:]), limits]))
        return {
            name: Reported(estimate=estimate if wealth.samples else None, interval=(low, high))
            for name, (estimate, low, high) in zip(self._names, values, strict=True)
        }

    def _unscaled(self, values: FloatArray) -> list[Any]:
        return (self._lows[:, None] + self._widths[:, None] * values).tolist()
