"""The e-processes: the log wealth of every bet on every rule, kept by context and action.

Outcomes are on the unit scale. With a centre m, a unit that got action A with probability p has
e = (y − m)/p. A rule wins λm + log(1 + λe) upwards and −λm + log(1 − λe) downwards if it would have
given A, and otherwise ±λm alone. In the exponent these have means of at most ±λV.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optpolicy.bandits.resumable import Units
from optpolicy.bandits.stopping.tally import Tally, merged
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.live.monitoring.bets import BETS, bets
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

    `sums` and `known` give each outcome's plain mean.
    """

    policies: RuleClass
    samples: int
    contexts: Contexts
    totals: FloatArray
    bet_sums: FloatArray
    sums: FloatArray
    known: FloatArray

    @classmethod
    def empty(cls, policies: RuleClass, outcomes: int, leaders: int) -> "Wealth":
        """Return the wealth of no units."""
        contexts = np.zeros((0, len(policies.grid.covariates)), np.int32)
        totals = np.zeros((0, outcomes + leaders, 2, BETS, policies.actions))
        return cls(policies, 0, contexts, totals, np.zeros(BETS), *np.zeros((2, outcomes)))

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
        contexts, totals = _log_wealth(units, centres, sizes, self.policies.actions)
        gains = [against(totals[:, REWARD], leader.predict(contexts)) for leader in leaders]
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
        )

    def of(self, rule: Node, over: int | None = None) -> FloatArray:
        """Return the log wealth [quantities, 2, bets] on a rule, or on its lift `over` an arm."""
        choices, rows = rule.predict(self.contexts), np.arange(len(self.contexts))
        own = self.totals[rows, ..., choices]
        if over is None:
            return own.sum(axis=0)
        return (own + self.totals[:, :, ::-1, :, over])[choices != over].sum(axis=0)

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


def _log_wealth(
    units: Units, centres: FloatArray, sizes: FloatArray, actions: int
) -> tuple[Contexts, FloatArray]:
    """Return contexts, which may repeat, and their totals [rows, outcomes, 2, bets, actions]."""
    outcomes = units.outcomes[..., None, None]
    worst = np.where(np.isnan(outcomes), _SIGNS < 0, outcomes)  # 0 upwards, and 1 downwards
    centres, signed = centres[:, None, None], _SIGNS * sizes
    chances = units.probabilities[np.arange(len(units)), units.actions]
    logs = np.log1p(signed * (worst - centres) / chances[:, None, None, None])
    cells = np.column_stack([units.contexts, units.actions]).astype(units.contexts.dtype)
    tally, counts = merged(cells, logs), merged(cells, np.ones(len(cells))).totals
    totals = np.multiply.outer(counts, signed * centres)[..., None].repeat(actions, axis=-1)
    totals[np.arange(len(counts)), ..., tally.contexts[:, -1]] += tally.totals
    return tally.contexts[:, :-1], totals
