"""The models of a score that are plain numbers: a scorecard, alone or plus a sum of trees."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optpolicy.common.arrays import FloatArray

GROUP = 50  # terms or trees that are added up first, as a database runs out of stack on a long sum
MAX_LEAVES = 255  # of one tree, so that a byte numbers them
_ROWS = 2**15  # at a time: a byte for each stays in the processor's cache


@dataclass(frozen=True)
class Points:
    """A scorecard: for each arm a `constant`, plus `slopes` [terms][arms] times the terms."""

    constant: tuple[float, ...]
    slopes: tuple[tuple[float, ...], ...]

    def predict(self, features: FloatArray) -> FloatArray:
        """Add term by term, as SQL does, so that both round alike."""
        total = np.full((len(features), len(self.constant)), self.constant, float)
        for group in self.groups():
            total += sum(features[:, [term]] * self.slopes[term] for term in group)
        return total

    def groups(self) -> list[list[int]]:
        """Return the terms that have points, in the groups that are added up first."""
        return grouped([term for term, slopes in enumerate(self.slopes) if any(slopes)])


@dataclass(frozen=True)
class Split:
    """A regression tree. Rows whose `term` is over the `cut` go `above`; a number is a leaf."""

    term: int
    cut: float
    above: "Split | float"
    below: "Split | float"

    def splits(self) -> Iterator["Split"]:
        """Yield this split and all under it."""
        pending: list[Split | float] = [self]
        while pending:
            if isinstance(node := pending.pop(), Split):
                yield node
                pending += node.below, node.above


@dataclass(frozen=True)
class Ensemble:
    """For each arm, the scorecard's `points` plus a leaf from each of its `trees` [arms][trees]."""

    points: Points
    trees: tuple[tuple[Split, ...], ...] = field(repr=False)

    def predict(self, features: FloatArray) -> FloatArray:
        """Return the predicted gains [rows, arms], added up in the order that SQL has."""
        total = self.points.predict(features)
        for start in range(0, len(features), _ROWS):
            rows = slice(start, start + _ROWS)
            chunk = _Chunk(np.asfortranarray(features[rows]))
            for arm, trees in enumerate(self.trees):
                for group in grouped(trees):
                    total[rows, arm] += sum(map(chunk.values, group))
        return total


class _Chunk:
    """Rows that go down many trees. Each distinct comparison is made once."""

    def __init__(self, features: FloatArray) -> None:
        self._features = features
        self._answers: dict[tuple[int, float], Any] = {}

    def values(self, tree: Split) -> FloatArray:
        """Return the value of each row's leaf."""
        leaves: list[float] = []
        numbers = self._leaf_numbers(tree, leaves)
        return np.asarray(np.array(leaves, float).take(numbers, mode="clip"))

    def _leaf_numbers(self, node: Split | float, leaves: list[float]) -> Any:
        if not isinstance(node, Split):
            leaves.append(node)
            return len(leaves) - 1
        below = self._leaf_numbers(node.below, leaves)
        above = self._leaf_numbers(node.above, leaves)
        if (key := (node.term, node.cut)) not in self._answers:
            self._answers[key] = (self._features[:, node.term] > node.cut).view(np.uint8)
        return below + self._answers[key] * (above - below)


def grouped(items: Any) -> list[Any]:
    """Return a sequence in consecutive groups of `GROUP`."""
    return [items[start : start + GROUP] for start in range(0, len(items), GROUP)]
