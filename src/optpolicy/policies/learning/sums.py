"""Sums of straight lines and trees, which can be added and scaled before they become a score."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.rules.ensemble import Ensemble, Points, Split
from optpolicy.rules.score import Score, Term, rounded

_DIGITS = 6  # of a slope or a leaf, far finer than its standard error


@dataclass(frozen=True, eq=False)
class Sum:
    """A `constant`, plus `slopes` [terms] times the terms, plus `trees`, each times a factor."""

    constant: float = 0.0
    slopes: FloatArray | float = 0.0
    trees: tuple[tuple[float, Split], ...] = ()

    @classmethod
    def of(cls, trees: Sequence[Split | float]) -> Self:
        """Return the sum of some trees, which may be bare leaves."""
        splits = tuple((1.0, tree) for tree in trees if isinstance(tree, Split))
        return cls(sum(tree for tree in trees if not isinstance(tree, Split)), 0.0, splits)

    def __add__(self, other: "Sum") -> "Sum":
        trees = self.trees + other.trees
        return Sum(self.constant + other.constant, self.slopes + other.slopes, trees)

    def __mul__(self, factor: float) -> "Sum":
        trees = tuple((factor * own, tree) for own, tree in self.trees) if factor else ()
        return Sum(factor * self.constant, factor * self.slopes, trees)

    def merged(self) -> list[Split]:
        """Return the trees times their factors, with one stump for all that ask the same."""
        stumps: dict[tuple[int, float], Any] = defaultdict(float)
        deeper = []
        for factor, tree in self.trees:
            if isinstance(tree.above, Split) or isinstance(tree.below, Split):
                deeper.append(_mapped(tree, int, factor.__mul__))
            else:
                stumps[tree.term, tree.cut] += factor * np.array([tree.above, tree.below])
        return [*(Split(*key, *leaves.tolist()) for key, leaves in sorted(stumps.items())), *deeper]


def score_of(sums: Sequence[Sum], arms: Sequence[str], terms: Sequence[Term]) -> Score:
    """Return the score with a sum for each of the `arms`, over only the `terms` that they use."""
    slopes = rounded(np.array([own.slopes + np.zeros(len(terms)) for own in sums]).T, _DIGITS + 6)
    forests = [own.merged() for own in sums]
    asked = {split.term for trees in forests for tree in trees for split in tree.splits()}
    used = sorted(asked | set(np.flatnonzero(slopes.any(axis=1)).tolist())) or [0]
    constants = rounded(np.array([own.constant for own in sums]))
    points = Points(tuple(constants.tolist()), tuple(map(tuple, slopes[used].tolist())))
    place = {term: index for index, term in enumerate(used)}
    trees = tuple(
        tuple(_mapped(tree, place.__getitem__, _short) for tree in own) for own in forests
    )
    model = Ensemble(points, trees) if asked else points
    return Score(tuple(arms), tuple(terms[term] for term in used), model)


def _short(leaf: float) -> float:
    return float(f"{leaf:.{_DIGITS}g}")


def _mapped(tree: Split, term: Callable[[int], int], leaf: Callable[[float], float]) -> Split:
    above, below = (
        _mapped(side, term, leaf) if isinstance(side, Split) else leaf(side)
        for side in (tree.above, tree.below)
    )
    return Split(term(tree.term), tree.cut, above, below)
