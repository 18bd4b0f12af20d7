"""What the classes of rules over a grid share: a linear map from histograms to values.

A class names groups of covariates. Rewards are summed into one joint histogram for each group,
and prefix sums turn the histograms into the totals of *pieces*. Every policy is the sum of two
pieces, so a million trees need only some thousands of them. Searching, variances and bootstrap
draws are all this one map, applied to different rewards.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.policies.grid import Grid
from optpolicy.policies.rules import Rule

_ROUNDING = 1e-12


class RuleClass(ABC):
    """Rules over a grid. The first `actions` policies give everyone one action each."""

    exact = True
    most_listed: int
    """The largest `size` that inference takes on."""
    notes: tuple[str, ...] = ()
    """Sentences for the user, if the class is coarser than the default."""

    def __init__(self, grid: Grid, actions: int) -> None:
        if actions < 2:
            raise InputError(f"A policy needs at least two actions to choose from (got {actions}).")
        self.grid = grid
        self.actions = int(actions)

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of policies, counting those that act alike."""

    @property
    @abstractmethod
    def piece_count(self) -> int:
        """The number of pieces."""

    @property
    @abstractmethod
    def groups(self) -> list[tuple[int, ...]]:
        """The columns of each joint histogram."""

    @abstractmethod
    def pieces(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Turn totals [bins, actions, ...] into totals [pieces, ...], of the same type."""

    @abstractmethod
    def pairs(self) -> IntArray:
        """Return the two pieces of each policy [size, 2], the simplest policies first."""

    @abstractmethod
    def policy(self, first: int, second: int) -> Rule:
        """Return the policy that is made of these two pieces."""

    @abstractmethod
    def argmax(self, contexts: Contexts, rewards: FloatArray) -> Rule:
        """Return the rule with the largest total reward, and of equals a simple one."""

    @property
    def depth(self) -> int:
        """The most covariates that one leaf of a rule can depend on."""
        return max(map(len, self.groups))

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        return [tuple(self.grid.covariates[j].bins for j in group) for group in self.groups]

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *map(prod, self._shapes)]).tolist()

    @property
    def bins(self) -> int:
        """The number of bins in all histograms together."""
        return self._starts[-1]

    def locate(self, contexts: Contexts, group: int) -> IntArray:
        """Return each row's bin in one group's histogram, counting on from the groups before."""
        columns = tuple(contexts[:, j].astype(np.intp) for j in self.groups[group])
        return np.ravel_multi_index(columns, self._shapes[group]) + self._starts[group]

    def histogram(self, contexts: Contexts, rewards: NDArray[Any]) -> NDArray[Any]:
        """Sum rewards [rows, ...] by bin."""
        columns = np.ascontiguousarray(rewards.reshape(len(rewards), prod(rewards.shape[1:])).T)
        totals = np.zeros((len(columns), self.bins), rewards.dtype)
        for group in range(len(self.groups)):
            bins = self.locate(contexts, group)
            for total, column in zip(totals, columns, strict=True):
                np.add.at(total, bins, column)
        return totals.T.reshape(self.bins, *rewards.shape[1:])

    def by_group(self, histogram: NDArray[Any]) -> list[NDArray[Any]]:
        """Return each group's part of the histogram, with one axis for each of its covariates."""
        parts = np.split(histogram, self._starts[1:-1])
        return [
            part.reshape(*shape, *histogram.shape[1:])
            for part, shape in zip(parts, self._shapes, strict=True)
        ]

    def too_large(self, purpose: str) -> InputError:
        """Return the refusal of a class that would take too long or too much memory."""
        size = f"{self.size:,}" if self.size < 10**15 else f"over 10^{len(str(self.size)) - 1}"
        return InputError(
            f"The class holds {size} policies, too many for {purpose}. "
            "Use fewer covariates, fewer cuts, fewer arms or a simpler class."
        )


def first_best(totals: FloatArray, rewards: FloatArray) -> int:
    """Return the first of the largest totals, so that rounding never prefers a longer rule."""
    return int(np.argmax(totals >= totals.max() - _ROUNDING * np.abs(rewards).sum()))
