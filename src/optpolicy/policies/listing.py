"""Policies that can be listed, by a linear map from histograms of rewards to their totals.

A listing names groups of columns. Rewards are summed into one joint histogram for each group,
and prefix sums turn the histograms into the totals of *pieces*. Every policy is the sum of two
pieces, so a million trees need only some thousands of them. Searching, variances and bootstrap
draws are all this one map, applied to different rewards.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.rules.tree import Node

_ROUNDING = 1e-12  # of the rewards' total size: more than sums in another order differ by
_LOCATED_AT_ONCE = 2**19  # rows × groups, whose bins take 2 MB


class Listing(ABC):
    """Policies on contexts whose columns have so many bins, `column_bins`.

    The first `actions` policies give everyone one action each.
    """

    exact = True
    most_listed: int
    """The largest `size` that inference takes on."""

    def __init__(self, column_bins: Sequence[int], actions: int) -> None:
        if actions < 2:
            raise InputError(f"A policy needs at least two actions to choose from (got {actions}).")
        self.column_bins, self.actions = list(column_bins), int(actions)

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of policies, counting those that act alike."""

    @property
    def piece_count(self) -> int:
        """The number of pieces. Unless policies share them, each has its own, and a zero ends."""
        return self.size + 1

    @property
    @abstractmethod
    def groups(self) -> list[tuple[int, ...]]:
        """The columns of each joint histogram."""

    @abstractmethod
    def pieces(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Turn totals [bins, actions, ...] into totals [pieces, ...], of the same type."""

    def gain_pieces(self, histogram: NDArray[Any]) -> NDArray[Any]:
        """Return the `pieces` of totals [bins, actions − 1, ...], if the first action's are 0."""
        return self.pieces(np.insert(histogram, 0, 0, axis=1))

    def pairs(self) -> IntArray:
        """Return the two pieces of each policy [size, 2], the simplest policies first."""
        return np.column_stack([np.arange(self.size), np.full(self.size, self.size)])

    @abstractmethod
    def policy(self, first: int, second: int) -> Node:
        """Return the policy that is made of these two pieces."""

    def listed(self, index: int) -> Node:
        """Return the policy at this place in the list."""
        return self.policy(*self._listed[index].tolist())

    def totals(self, contexts: Contexts, rewards: NDArray[Any]) -> NDArray[Any]:
        """Turn rewards [rows, actions, ...] into every policy's total [size, ...]."""
        pieces, (first, second) = self.pieces(self.histogram(contexts, rewards)), self._listed.T
        return pieces[first] + pieces[second]

    def argmax(self, contexts: Contexts, rewards: FloatArray) -> Node:
        """Return the rule with the largest total reward, and of equals a simple one."""
        return self.listed(first_best(self.totals(contexts, rewards), rewards))

    @cached_property
    def _listed(self) -> IntArray:
        return self.pairs()

    @property
    def depth(self) -> int:
        """The most covariates that one leaf of a rule can depend on."""
        return max(map(len, self.groups))

    @cached_property
    def _shapes(self) -> list[tuple[int, ...]]:
        return [tuple(self.column_bins[j] for j in group) for group in self.groups]

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *map(prod, self._shapes)]).tolist()

    @property
    def bins(self) -> int:
        """The number of bins in all histograms together."""
        return self._starts[-1]

    @cached_property
    def _layout(self) -> tuple[IntArray, IntArray]:
        """The columns [depth, groups] of each group, and their strides in its histogram."""
        columns, strides = np.zeros((2, self.depth, len(self.groups)), np.int32)
        for index, (group, shape) in enumerate(zip(self.groups, self._shapes, strict=True)):
            columns[: len(group), index] = group
            strides[: len(group), index] = [prod(shape[axis + 1 :]) for axis in range(len(group))]
        return columns, strides

    def locate(self, contexts: Contexts) -> Iterator[tuple[slice, IntArray]]:
        """Yield some rows at a time, with their bins [rows, groups] in the joined histograms."""
        step = max(_LOCATED_AT_ONCE // len(self.groups), 1)
        starts = np.array(self._starts[:-1], np.int32)
        for start in range(0, len(contexts), step):
            codes = np.ascontiguousarray(contexts[start : start + step], np.int32)
            bins = np.broadcast_to(starts, (len(codes), len(starts)))
            for columns, strides in zip(*self._layout, strict=True):
                bins = bins + codes.take(columns, axis=1) * strides
            yield slice(start, start + step), bins

    def histogram(self, contexts: Contexts, rewards: NDArray[Any]) -> NDArray[Any]:
        """Sum rewards [rows, actions, ...] by bin."""
        flat = rewards.reshape(len(rewards), prod(rewards.shape[1:]))
        totals = np.zeros((self.bins, flat.shape[1]), rewards.dtype)
        for rows, bins in self.locate(contexts):
            totals += self.incidence(bins, rewards.dtype) @ flat[rows]
        return totals.reshape(self.bins, *rewards.shape[1:])

    def incidence(self, bins: IntArray, dtype: Any = float) -> csc_array:
        """Return the matrix that sums rows, whose bins are [rows, groups], into the histograms."""
        ends = np.arange(0, bins.size + 1, bins.shape[1], dtype=np.int32)
        return csc_array((np.ones(bins.size, dtype), bins.ravel(), ends), (self.bins, len(bins)))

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
