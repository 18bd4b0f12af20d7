"""Certify one rule that keeps outcomes under their caps, and is nearly the best that does.

A rule exactly at a cap can never be shown to be on either side of it. So the answer has to match
only the rules that are under every cap by a margin. δ is spent in three equal parts: on the upper
limits of all rules, on the lower limits of the one to be matched, and on the gaps to it.

The bets never change, so each limit is on the plain mean over the units so far, however the rates
move. That is why no verdict on a cap is carried from one look to the next.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optpolicy.bandits.betting.duels import provisional
from optpolicy.bandits.betting.sequences import lower_limit
from optpolicy.bandits.proposals import RivalProposal
from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.live.monitoring.bets import tier_penalties
from optpolicy.live.monitoring.caps import ScaledCaps
from optpolicy.live.monitoring.wealth import CAPPED_GAIN, DOWN, REWARD, UP, Wealth
from optpolicy.policies.conditions import rule_from_dict
from optpolicy.rules.tree import Leaf, Node

_PARTS = 3
_EXPLORATION = 0.5  # of uniform play; a lower floor would cap the bets that rare harms need
_ROOM_SHARE = 0.5  # no margin takes more of the room that the gentlest rule leaves
# The rest only steer.
_FIRST_UNITS_PER_ACTION = 100  # fewer can certify nothing of use
_GROWTH = 0.1  # a stop then comes 5% late on average
_RIVALS = 8  # enough to hold rivals on several covariates
_UNKNOWN_RIVALS = 0.25  # their weight beside the known ones' 1
_MOST_DOUBLINGS = 10  # of the samples so far, in a forecast


@dataclass(frozen=True, eq=False)
class Standing:
    """What one look shows of every rule.

    The `safe` rules keep all caps, and the `shown` ones do so by the loosest interval that a status
    gives. The `possible` ones may do so, and the `eligible` ones may do so by the share `reach` of
    the margins. `gaps` bounds what each safe rule loses against any that is eligible or shown. If
    `borderline`, no rule keeps the caps by their whole margins.
    """

    safe: BoolArray
    shown: BoolArray
    possible: BoolArray
    eligible: BoolArray
    gaps: FloatArray
    reach: float
    borderline: bool


class Guardrail:
    """The certificate under caps, and the design that serves it.

    `rule` is the rule with the best bound of those that are safe now, or None. `infeasible` says
    that every rule was shown to break a cap, and `borderline` that none keeps the caps by their
    margins. If `narrowed`, the margins may have been cut. `withdrawn` has the rules that were
    announced and are no longer safe, each with the samples at which it was withdrawn.
    """

    def __init__(
        self, wealth: Wealth, caps: ScaledCaps, *, epsilon: float, delta: float, width: float
    ) -> None:
        self._wealth, self._caps, self._level = wealth, caps, math.log(_PARTS / delta)
        self._loosest = math.log(2 / delta)  # the level of an arm's interval
        self._tolerance, self._width = epsilon / width, width
        self.rule: Node | None = None
        self.infeasible, self.borderline, self.narrowed, self._gap = False, False, False, 1.0
        self._held = False
        self.withdrawn: dict[Node, int] = {}
        self.least_floor = _EXPLORATION / wealth.policies.actions
        self.leader: Node = Leaf(0)
        self._rivals: tuple[Node, ...] = ()

    @property
    def certified_epsilon(self) -> float:
        """The bound on the rule's loss, in the reward's units. It is 0 once no rule can comply."""
        return 0.0 if self.infeasible else self._gap * self._width

    def look(self, wealth: Wealth, *, held: bool = False) -> None:
        """Certify anew, and choose the leader and the rivals for the units to come.

        A `held` look stops nothing, and the next one forgets it.
        """
        self._wealth = wealth
        harms, gains = self._listed()
        standing = self._standing(harms, gains, wealth.bet_sums)
        self.borderline = standing.borderline
        self.infeasible = not (held or standing.safe.any()) and (
            self.infeasible or not standing.possible.any()
        )
        if self.rule and (self._held or not self._stands(self.rule, gains, standing)):
            self.rule, self._gap = None, 1.0
        best = int(standing.gaps.argmin())
        gap = float(standing.gaps[best].clip(held * provisional(self._tolerance), 1))
        if standing.safe[best] and gap <= self._gap:
            self.rule, self._gap, self.narrowed = self._rule(best), gap, standing.reach < 1
        self._held = held
        self._steer(harms, gains, standing)

    def review(self, announced: Node | None) -> None:
        """End a batch, before which this rule was `announced`."""
        if announced:
            self.withdrawn[announced] = self._wealth.samples
        self.withdrawn = {
            rule: at for rule, at in self.withdrawn.items() if not self._is_safe(rule)
        }

    def propose(self) -> RivalProposal:
        """Play the leader most, and then the actions of the rules that may yet beat it."""
        actions, count = self._wealth.policies.actions, len(self._rivals)
        size = max(math.ceil(_GROWTH * self._wealth.samples), _FIRST_UNITS_PER_ACTION * actions)
        weights, noise = np.full(count, 1 / max(count, 1)), np.ones((actions, actions))
        floor = self.least_floor if self._wealth.samples else 1 / actions
        return RivalProposal(
            size, self.leader, self._rivals, weights, _UNKNOWN_RIVALS, noise, floor
        )

    def remaining_samples(self) -> int:
        """Return when the experiment would stop if each log wealth kept growing as it has."""
        wealth = self._wealth
        if self.infeasible or self._gap <= self._tolerance:
            return 0
        if not wealth.samples:
            return self.propose().size
        (harms, gains), low, high = self._listed(), 0.0, float(_MOST_DOUBLINGS)
        while high - low > 0.1:
            middle = (low + high) / 2
            then = self._standing(harms * 2**middle, gains * 2**middle, wealth.bet_sums * 2**middle)
            stops = then.gaps.min() <= self._tolerance or not then.possible.any()
            low, high = (low, middle) if stops else (middle, high)
        return math.ceil(wealth.samples * (2**high - 1))

    def to_dict(self) -> dict[str, Any]:
        """Return what `restore` reads."""
        return {
            "rule": self.rule and self.rule.to_dict(),
            "gap": self._gap,
            "held": self._held,
            "infeasible": self.infeasible,
            "borderline": self.borderline,
            "narrowed": self.narrowed,
            "withdrawn": [[rule.to_dict(), at] for rule, at in self.withdrawn.items()],
            "contenders": [each.to_dict() for each in (self.leader, *self._rivals)],
        }

    def restore(self, document: Mapping[str, Any], wealth: Wealth) -> None:
        """Go on from `to_dict` and the wealth that it was made with."""
        self._wealth, grid = wealth, wealth.policies.grid
        self.rule = document["rule"] and rule_from_dict(document["rule"], grid)
        self.infeasible, self.borderline = document["infeasible"], document["borderline"]
        self.narrowed, self._held = document["narrowed"], document["held"]
        self.withdrawn = {rule_from_dict(rule, grid): at for rule, at in document["withdrawn"]}
        self.leader, *rivals = (rule_from_dict(each, grid) for each in document["contenders"])
        self._gap, self._rivals = document["gap"], tuple(rivals)

    def limits(self, harms: FloatArray, bet_sums: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return lower limits [caps, rules] that hold for one rule, and upper ones for all."""
        union = math.log(len(harms))
        lower = lower_limit(harms[:, :, UP], bet_sums, self._level + union)
        return lower, -lower_limit(harms[:, :, DOWN], bet_sums, self._levels + union)

    def _is_safe(self, rule: Node) -> bool:
        wealth, caps = self._wealth, self._caps
        arm, _, other = tier_penalties(wealth.policies)
        level = (
            self._level + (arm if isinstance(rule, Leaf) else other) + math.log(len(caps.limits))
        )
        harms = caps.facing(wealth.of(rule)[list(caps.outcomes)])
        return bool((-lower_limit(harms[:, DOWN], wealth.bet_sums, level) <= caps.limits).all())

    def _stands(self, rule: Node, gains: FloatArray, standing: Standing) -> bool:
        """Whether it is safe, and no rule is shown to comply and to lead by more than its gap.

        Such a rule was within the margin, and not yet shown to comply, when the gap was certified.
        """
        own = self._wealth.of(rule)[CAPPED_GAIN, DOWN]
        leads = lower_limit(gains[standing.shown, UP] + own, self._wealth.bet_sums, self._loosest)
        return self._is_safe(rule) and leads.max(initial=0) <= max(self._gap, self._tolerance)

    @cached_property
    def _levels(self) -> FloatArray:
        """Each listed rule's log(3/(δw)). The arms come first; all others take the least w."""
        policies = self._wealth.policies
        arm, _, other = tier_penalties(policies)
        return self._level + np.where(np.arange(policies.size) < policies.actions, arm, other)

    def _listed(self) -> tuple[FloatArray, FloatArray]:
        log_wealth = self._wealth.listed([*self._caps.outcomes, CAPPED_GAIN])
        return self._caps.facing(log_wealth[:-1]), log_wealth[-1]

    def _standing(self, harms: FloatArray, gains: FloatArray, bet_sums: FloatArray) -> Standing:
        caps, margins = self._caps.limits[:, None], self._caps.margins[:, None]
        lower, upper = self.limits(harms, bet_sums)
        reach = float(np.clip(_ROOM_SHARE * ((caps - upper) / margins).min(axis=0).max(), 0, 1))
        loosest = -lower_limit(harms[:, :, DOWN], bet_sums, self._loosest)
        values = np.array([upper, loosest, *(lower + share * margins for share in (0, reach, 1))])
        safe, shown, possible, eligible, roomy = np.logical_and.reduce(values <= caps, axis=1)
        gaps = np.full(len(gains), np.inf)
        if safe.any():
            strongest = gains[eligible | shown, DOWN].min(axis=0)
            gaps[safe] = -lower_limit(gains[safe, UP] + strongest, bet_sums, self._levels[safe])
        return Standing(safe, shown, possible, eligible, gaps, reach, not roomy.any())

    def _steer(self, harms: FloatArray, gains: FloatArray, standing: Standing) -> None:
        """Lead with the best rule that seems half a margin under the caps, or else the nearest."""
        wealth, caps = self._wealth, self._caps
        excess = ((wealth.estimate(harms).T - caps.limits) / caps.margins + 0.5).max(axis=1)
        values = wealth.estimate(wealth.listed([REWARD])[0])
        self.leader = self._rule(int(np.lexsort([-values, excess.clip(0)])[0]))
        contenders = np.flatnonzero(standing.eligible | standing.shown)
        doubts = lower_limit(gains[contenders, DOWN], wealth.bet_sums, self._level)
        strongest = contenders[np.argsort(doubts, kind="stable")[:_RIVALS]]
        self._rivals = tuple(map(self._rule, strongest.tolist()))

    def _rule(self, index: int) -> Node:
        return self._wealth.policies.listed(index)
