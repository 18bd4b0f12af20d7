"""The wealth of a bet on every ordered pair of options, with principal that moves between bets.

The account [x, u] bets against the claim that x loses more than ε to u. Each rival u has one unit
of cash for all the accounts against it. Take the best u, and add its cash, the wealth of every x
that does lose more than ε, and the principal of every other x. No transfer changes that sum, so it
is a supermartingale from 1, and an error takes it to 1/δ. docs/methods/duels.md has the proof.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray

EVEN_SHARE = 0.1
"""Of a rival's cash, spread over all its accounts so that none is ever empty."""
_MOST_LOG_WEALTH = 700.0  # keeps it finite; giving wealth away harms no guarantee


@dataclass(eq=False)
class Accounts:
    """`wealth` and `refuted` are [x, u, levels of loss], the least level first.

    `principal` [x, u] is what has been paid in, less what has been taken out.
    """

    wealth: FloatArray
    principal: FloatArray
    refuted: BoolArray

    @classmethod
    def empty(cls, options: int, levels: int) -> Self:
        """Return accounts that hold nothing. No option need refute itself."""
        refuted = np.eye(options, dtype=bool)[..., None].repeat(levels, axis=2)
        return cls(np.zeros(refuted.shape), np.zeros((options, options)), refuted)

    @property
    def open(self) -> BoolArray:
        """The claims [x, u] that still stand at the least level."""
        return ~self.refuted[..., 0]

    def insert(self, place: int) -> None:
        """Add an option before `place`. It starts with nothing, and as a rival has its own cash."""
        for name, each in vars(self).items():
            setattr(self, name, with_row_and_column(each, place))
        self.refuted[place, place] = True

    def transfer(self, shares: FloatArray, reserve: float = 0.0) -> None:
        """Move each rival's principal towards its open accounts, in proportion to `shares` [x].

        So much cash stays in `reserve`, for options that are yet to be added.
        """
        wanted = self.open * shares[:, None]
        wanted *= (1 - EVEN_SHARE) / np.maximum(wanted.sum(axis=0), np.finfo(float).tiny)
        targets = wanted + self.open * EVEN_SHARE / max(len(shares) - 1, 1)
        targets *= 1 - reserve
        taken = np.maximum(np.minimum(self.principal, self.wealth.min(axis=2)) - targets, 0)
        asked = np.maximum(targets - self.principal, 0)
        cash = np.maximum(1 - reserve - (self.principal - taken).sum(axis=0), 0)
        moved = asked * cash / np.maximum(asked.sum(axis=0), cash + np.finfo(float).tiny) - taken
        self.principal += moved
        self.wealth += moved[..., None]

    def settle(
        self, pairs: tuple[IntArray, ...], growth: FloatArray, delta: float, *, held: bool = False
    ) -> None:
        """Multiply these accounts by exp(growth) [pairs, levels], and refute at 1/δ, for good.

        If `held`, earlier refutations are forgotten, and the least level stays open.
        """
        with np.errstate(divide="ignore"):
            logs = np.log(self.wealth[pairs]) + growth
        self.wealth[pairs] = np.exp(np.minimum(logs, _MOST_LOG_WEALTH))
        reached = np.logical_or.accumulate(logs >= -np.log(delta), axis=1)
        reached[:, 0] &= not held
        self.refuted[pairs] = reached if held else reached | self.refuted[pairs]


def with_row_and_column(square: NDArray[Any], place: int) -> NDArray[Any]:
    """Return the array with zeros before `place` along its first two axes."""
    return np.insert(np.insert(square, place, 0, axis=0), place, 0, axis=1)
