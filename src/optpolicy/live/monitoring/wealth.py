"""The e-processes: the log wealth of every bet on every rule, kept by context and action.

Outcomes are on the unit scale. With a centre m, a unit that got action A with probability p has
e = (y − m)/p. A rule wins λm + log(1 + λe) upwards and −λm + log(1 − λe) downwards if it would have
given A, and otherwise ±λm alone. In the exponent these have means of at most ±λV. Where A
is too rare for a bet, a rule that would give it forfeits the most that a unit can take.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from optpolicy.bandits.resumable import Units
from optpolicy.bandits.stopping.tally import Tally, merged
from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.live.monitoring.bets import BETS, REACH, STEADY, bets
from optpolicy.policies.base import Contexts
from optpolicy.policies.rule_class import RuleClass
from optpolicy.rules.tree import Node

UP, DOWN = range(2)
REWARD = 0
GAIN, CAPPED_GAIN = -1, -2
"""The last quantities: a rule's reward less that of each day's leader, without and with caps."""
MOST_LISTED = 100_000
"""Listing this many rules takes about a tenth of a second for each quantity."""
_SIGNS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True, eq=False)
class Wealth:
    """`totals` is [rows of `contexts`, quantities, UP and DOWN, bets, actions]; `bet_sums` is Σλ.

    `sums` and `known` give each outcome's plain mean. `rare` marks the actions that have forfeited.
    """

    policies: RuleClass
    samples: int
    contexts: Contexts
    totals: FloatArray
    bet_sums: FloatArray
    sums: FloatArray
    known: FloatArray
    rare: BoolArray

    @classmethod
    def empty(cls, policies: RuleClass, outcomes: int, leaders: int) -> "Wealth":
        """Return the wealth of no units."""
        contexts = np.zeros((0, len(policies.grid.covariates)), np.int32)
        totals = np.zeros((0, outcomes + leaders, 2, BETS, policies.actions))
        (sums, known), rare = np.zeros((2, outcomes)), np.zeros(policies.actions, bool)
        return cls(policies, 0, contexts, totals, np.zeros(BETS), sums, known, rare)

    @property
    def centres(self) -> FloatArray:
        """Each outcome's mean so far, with one more unit at ½."""
        return (self.sums + 0.5) / (self.known + 1)

    @cached_property
    def leader(self) -> Node:
        """The rule with the highest estimated reward."""
        return self.policies.argmax(self.contexts, self.totals[:, REWARD, UP, -1])

    def plus(self, units: Units, centres: FloatArray, leaders: Sequence[Node]) -> "Wealth":
        """Add units, given centres and leaders that were chosen without them."""
        sizes, count = bets(self.policies.actions, units.floor), len(units)
        contexts, totals = _log_wealth(units, units.contexts, centres, sizes)
        rewards = totals[:, REWARD]
        if units.shifts is not None and units.shifts.any():
            _, rewards = adjusted_wealth(units, units.contexts, centres[REWARD], sizes)
        gains = [against(rewards, leader.predict(contexts)) for leader in leaders]
        totals = np.concatenate([totals, np.stack(gains, axis=1)], axis=1)
        tally = Tally(self.contexts, self.totals).plus(contexts, totals, self.policies)
        return Wealth(
            self.policies,
            self.samples + count,
            tally.contexts,
            tally.totals,
            self.bet_sums + count * sizes,
            self.sums + np.nansum(units.outcomes, axis=0),
            self.known + np.isfinite(units.outcomes).sum(axis=0),
            self.rare | (sizes.max() > REACH * units.probabilities).any(axis=0),
        )

    def of(self, rule: Node, over: int | None = None) -> FloatArray:
        """Return the log wealth [quantities, 2, bets] on a rule, or on its lift `over` an arm."""
        choices, rows = rule.predict(self.contexts), np.arange(len(self.contexts))
        own = self.totals[rows, ..., choices]
        if over is None:
            return own.sum(axis=0)
        return (own + self.totals[:, :, ::-1, :, over])[choices != over].sum(axis=0)

    def passed_over(self, rule: Node | None = None, over: int | None = None) -> FloatArray:
        """Return −∞ for each bet that an interval leaves out, and 0 for the others.

        Once an action has been rare, the bets that follow the floor weigh the earlier days far
        more. They then serve only a rule, or a lift, that needs such an action.
        """
        needed = [*(rule.predict(self.contexts) if rule else ()), *([] if over is None else [over])]
        return np.where(STEADY | (not self.rare.any()) | self.rare[needed].any(), 0, -np.inf)

    def listed(self, quantities: Sequence[int]) -> FloatArray:
        """Return the log wealth [quantities, rules, 2, bets], in the order of the class."""
        totals = np.moveaxis(self.totals[:, list(quantities)], -1, 1)
        return self.policies.totals(self.contexts, totals).swapaxes(0, 1)

    def estimate(self, log_wealth: FloatArray) -> FloatArray:
        """Return the mean that log wealth [..., 2, bets] implies by its least, near-linear bet."""
        return (log_wealth[..., UP, -1] - log_wealth[..., DOWN, -1]) / (2 * self.bet_sums[-1] or 1)


def against(totals: FloatArray, others: IntArray) -> FloatArray:
    """Turn log wealth [rows, 2, bets, actions] into that on each action less the row's other."""
    rows = np.arange(len(others))
    differences = totals + totals[rows, ::-1, :, others][..., None]
    differences[rows, ..., others] = 0
    return differences


def adjusted_wealth(
    units: Units, groups: Contexts, centre: float, sizes: FloatArray
) -> tuple[Contexts, FloatArray]:
    """Return groups and the reward's totals [rows, 2, bets, actions], about each unit's own centre.

    They serve only for differences between actions, in which a unit's centre cancels.
    """
    shifts = 0.0 if units.shifts is None else units.shifts.clip(-centre, 1 - centre)[:, None]
    rewards = replace(units, outcomes=units.outcomes[:, [REWARD]])
    groups, totals = _log_wealth(rewards, groups, np.array([centre]), sizes, shifts)
    return groups, totals[:, REWARD]


def _log_wealth(
    units: Units,
    groups: Contexts,
    centres: FloatArray,
    sizes: FloatArray,
    shifts: FloatArray | float = 0.0,
) -> tuple[Contexts, FloatArray]:
    """Return groups, which may repeat, and their totals [rows, outcomes, 2, bets, actions]."""
    outcomes, drawn = units.outcomes[..., None, None], (np.arange(len(units)), units.actions)
    worst = np.where(np.isnan(outcomes), _SIGNS < 0, outcomes)  # 0 upwards, and 1 downwards
    errors = (worst - (centres + shifts)[..., None, None]) / units.probabilities[drawn][
        :, None, None, None
    ]
    cells = np.column_stack([groups, units.actions]).astype(groups.dtype)
    signed, forfeits = _SIGNS * sizes, np.zeros((1, 1, 1))
    if sizes.max() > REACH * units.floor:
        rare = sizes[:, None] > REACH * units.probabilities[:, None]
        errors = errors * ~rare[drawn[0], None, None, :, drawn[1]]
        forfeits = merged(cells, rare * np.log1p(-REACH)).totals
    tally, counts = (
        merged(cells, np.log1p(signed * errors)),
        merged(cells, np.ones(len(cells))).totals,
    )
    totals = np.multiply.outer(counts, signed * centres[:, None, None])[..., None]
    totals = totals.repeat(units.probabilities.shape[1], axis=-1) + forfeits[:, None, None]
    totals[np.arange(len(counts)), ..., tally.contexts[:, -1]] += tally.totals
    return tally.contexts[:, :-1], totals
