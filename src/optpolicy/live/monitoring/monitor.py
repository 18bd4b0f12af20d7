"""Follow every outcome of a live experiment, batch by batch, in the user's units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.live.monitoring import intervals
from optpolicy.live.monitoring.caps import Caps, checked
from optpolicy.live.monitoring.guardrail import Guardrail
from optpolicy.live.monitoring.ledger import MOST_LISTED, Ledger, Units
from optpolicy.live.monitoring.summary import Summary
from optpolicy.policies.base import Contexts
from optpolicy.policies.conditions import rule_from_dict
from optpolicy.policies.rule_class import RuleClass
from optpolicy.rules.tree import Leaf, Node

_ARRAYS = ("contexts", "totals", "stakes", "sums", "known")
_LEAST_PIECE = 16  # few units are then counted against a centre that knows nothing
_MOST_NUMBERS = 2_000_000


class Monitor:
    """Intervals that hold at all looks, and under caps the certificate too.

    `outcomes` gives the range of each outcome, the reward first.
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
    ) -> None:
        self._actions, self._names, self._delta = actions, list(outcomes), delta
        self._lows, highs = np.array(list(outcomes.values()), float).T
        self._widths = highs - self._lows
        sides = {"at_most": at_most or {}, "at_least": at_least or {}}
        self._caps = checked(outcomes, sides, margins or {}, epsilon)
        self._ledger = Ledger.empty(policies, len(outcomes), 1 + bool(self._caps))
        self.guardrail: Guardrail | None = None
        if self._caps:
            if policies.size > MOST_LISTED:
                raise policies.too_large(
                    f"a cap, which tests them one by one (at most {MOST_LISTED:,})"
                )
            caps = Caps.of(self._caps, outcomes)
            self.guardrail = Guardrail(
                self._ledger, caps, epsilon=epsilon, delta=delta, width=float(self._widths[0])
            )

    @property
    def leader(self) -> Node:
        """The rule with the highest estimated reward, caps aside."""
        return self._ledger.leader

    def observe(
        self,
        contexts: Contexts,
        probabilities: FloatArray,
        floor: float,
        actions: IntArray,
        outcomes: FloatArray,
        rng: np.random.Generator,
        choices: list[dict[str, Any]] | None = None,
    ) -> list[dict[str, Any]]:
        """Count the next batch, and return the centres and leaders used. A replay passes them back.

        A large batch is shuffled and taken in pieces that double, so that both adapt within it.
        """
        guardrail = self.guardrail
        announced = guardrail.rule if guardrail else None
        if guardrail:  # so that the bets are the same in every batch
            floor = min(floor, guardrail.least_floor)
        chances = probabilities[np.arange(len(actions)), actions]
        units = Units(contexts, actions, chances, (outcomes - self._lows) / self._widths, floor)
        waiting, used, grid = rng.permutation(len(actions)), [], self._ledger.policies.grid
        stored = iter(choices or ())
        while len(waiting):
            choice = next(stored, None) or self._choose()
            piece, waiting = np.split(waiting, [choice["units"]])
            leaders = [rule_from_dict(leader, grid) for leader in choice["leaders"]]
            self._ledger = self._ledger.plus(
                units.take(piece), np.array(choice["centres"]), leaders
            )
            if guardrail:
                guardrail.look(self._ledger)
            used.append(choice)
        if guardrail:
            guardrail.review(announced)
        return used

    def _choose(self) -> dict[str, Any]:
        ledger = self._ledger
        leaders = [self.guardrail.leader, ledger.leader] if self.guardrail else [ledger.leader]
        most = _MOST_NUMBERS // int(np.prod(ledger.totals.shape[1:]))
        return {
            "units": max(min(ledger.samples, most), _LEAST_PIECE),
            "centres": ledger.centres.tolist(),
            "leaders": [leader.to_dict() for leader in leaders],
        }

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return all that has been counted, as JSON values and numeric arrays."""
        document = {
            "samples": self._ledger.samples,
            "guardrail": self.guardrail and self.guardrail.to_dict(),
        }
        return document, {name: getattr(self._ledger, name) for name in _ARRAYS}

    def restore(self, document: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go on from the `state` of a monitor that was built with the same arguments."""
        fields: dict[str, Any] = {name: arrays[name] for name in _ARRAYS}
        self._ledger = replace(self._ledger, samples=document["samples"], **fields)
        if self.guardrail:
            self.guardrail.restore(document["guardrail"], self._ledger)

    def summary(self, rule: Node | None) -> Summary:
        """Return the intervals for each arm, for the best rule, and for `rule` if there is one."""
        ledger, alpha, guardrail = self._ledger, self._delta, self.guardrail
        arms = {
            label: dict(self._means(Leaf(arm), intervals.of_arm(ledger, arm, alpha)))
            for arm, label in enumerate(self._actions)
        }
        best = intervals.of_best(ledger, rule or ledger.leader, alpha)
        return Summary(
            confidence=1 - alpha,
            outcomes=self._outcomes(rule) if rule else {},
            arms=arms,
            best=dict(zip(self._names, self._unscaled(best), strict=True)),
            caps=self._caps,
            infeasible=bool(guardrail and guardrail.infeasible),
            borderline=bool(guardrail and guardrail.borderline),
            narrowed=bool(guardrail and guardrail.narrowed),
            withdrawn=[
                {"rule": each.describe(self._actions), "samples": samples}
                for each, samples in (guardrail.withdrawn.items() if guardrail else ())
            ],
        )

    def _outcomes(self, rule: Node) -> dict[str, dict[str, Any]]:
        limits = partial(intervals.of_rule, self._ledger, rule, self._delta)
        own = dict(self._means(rule, limits()))
        for arm, label in enumerate(self._actions):
            lifts = limits(over=arm) * self._widths[:, None]
            for name, lift in zip(self._names, lifts.tolist(), strict=True):
                own[name].setdefault("lift", {})[label] = lift
        return own

    def _means(self, rule: Node, limits: FloatArray) -> Iterator[tuple[str, dict[str, Any]]]:
        ledger = self._ledger
        estimates = ledger.estimate(ledger.of(rule))[: len(limits), None]
        values = self._unscaled(np.hstack([estimates.clip(limits[:, :1], limits[:, 1:]), limits]))
        for name, (estimate, *interval) in zip(self._names, values, strict=True):
            yield name, {"estimate": estimate if ledger.samples else None, "interval": interval}

    def _unscaled(self, values: FloatArray) -> list[list[float]]:
        return (self._lows[:, None] + self._widths[:, None] * values).tolist()
