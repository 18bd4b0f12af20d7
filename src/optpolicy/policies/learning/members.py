"""The members of the stack. Each is fitted once for each fold, and is the mean of those fits."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from math import ceil
from typing import Any

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.learning.exact import LeastSquares, Ranks, TreeSearch, leaves_of
from optpolicy.policies.learning.sums import Sum
from optpolicy.rules.ensemble import Split

FOLDS = 3
# For each row, on terms of unit variance. At the top the slopes are a hundredth of their raw size:
# no longer of use, but still a ranking.
PENALTIES = np.geomspace(1e-3, 1e2, 11)
_PLENTY = 100_000  # rows, from which a fit takes one fold and not two, at half the cost
_MOST_SEARCHED = 50_000  # rows of an exact search; with more, boosting finds the same trees
_LEAST_LEAF = 30  # rows, in an exact search
_ROUNDS, _PATIENCE = 10, 2  # boosting is validated every so many rounds, until it fails so often
_BINS = 128


@dataclass(frozen=True, eq=False)
class Fit:
    """A member's predictions for each row from the fit that did not see it, and its `model`."""

    out_of_fold: FloatArray
    model: Callable[[], Sum]


class Design:
    """Rows to learn from, in random order, and what all members and targets share.

    `scales` are the units in which the ridge penalty measures each column of `inputs`.
    """

    def __init__(
        self, inputs: FloatArray, scales: FloatArray, weights: FloatArray, folds: IntArray
    ) -> None:
        self.inputs, self.scales, self.weights = inputs, scales, weights / weights.mean()
        held = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
        self.splits = [
            (held[fold - 1] if len(folds) > _PLENTY else np.flatnonzero(folds != fold), held[fold])
            for fold in range(FOLDS)
        ]

    def out_of_fold(self, predictions: list[FloatArray]) -> FloatArray:
        """Put the predictions for each fold in the order of the rows."""
        joined = np.concatenate(predictions)
        ordered = np.empty_like(joined)
        ordered[np.concatenate([held for _, held in self.splits])] = joined
        return ordered

    @cached_property
    def ridges(self) -> list["Ridge"]:
        """Each fold's ridge regressions."""
        return [Ridge(self.inputs[own], self.scales, self.weights[own]) for own, _ in self.splits]

    @cached_property
    def searches(self) -> list[TreeSearch]:
        """Each fold's search for trees."""
        some = [own[:_MOST_SEARCHED] for own, _ in self.splits]
        return [TreeSearch(self.inputs[own], self.weights[own], _LEAST_LEAF) for own in some]

    @cached_property
    def columns(self) -> Ranks:
        """What XGBoost is given, so that its single precision cannot move a cut."""
        return Ranks(self.inputs)

    @cached_property
    def matrices(self) -> list[tuple[Any, Any]]:
        """Each fold's training rows as XGBoost holds them, and the ranks of its own rows."""
        from xgboost import QuantileDMatrix  # which takes a second to import

        ranks = self.columns.ranks.astype(np.float32, order="C")
        matrix = partial(QuantileDMatrix, max_bin=_BINS, nthread=1)
        return [
            (matrix(ranks[own], weight=self.weights[own]), ranks[held]) for own, held in self.splits
        ]


class Ridge:
    """Weighted ridge regressions of any target on these `inputs`, in units of their `scales`."""

    def __init__(self, inputs: FloatArray, scales: FloatArray, weights: FloatArray) -> None:
        self._shares = weights / weights.sum()
        self._means = self._shares @ inputs
        self._centred = inputs - self._means
        gram = self._centred.T * self._shares @ self._centred / np.outer(scales, scales)
        self._spread, axes = np.linalg.eigh(gram)
        self._axes = axes / scales[:, None]

    def path(self, target: FloatArray, penalties: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the constants [penalties] and the slopes [terms, penalties]."""
        rotated = (self._shares * target) @ self._centred @ self._axes
        slopes = self._axes @ (rotated[:, None] / (self._spread[:, None] + penalties))
        return self._shares @ target - self._means @ slopes, slopes


def ridge(design: Design, target: FloatArray) -> Fit:
    """A straight line in each term, with the penalty that validates best."""
    both = list(zip(design.ridges, design.splits, strict=True))
    paths = [own.path(target[rows], PENALTIES) for own, (rows, _) in both]
    predictions = design.out_of_fold(
        [
            c + design.inputs[held] @ b
            for (c, b), (_, held) in zip(paths, design.splits, strict=True)
        ]
    )
    best = (design.weights @ (predictions - target[:, None]) ** 2).argmin()
    constant, slopes = (np.mean(each, axis=0)[..., best] for each in zip(*paths, strict=True))
    return Fit(predictions[:, best], lambda: Sum(float(constant), slopes))


def searched(design: Design, target: FloatArray, depth: int) -> Fit:
    """The one regression tree of this depth that fits best."""
    trees = [
        search.best(LeastSquares((design.weights * target)[None, rows[:_MOST_SEARCHED]]), depth)
        for search, (rows, _) in zip(design.searches, design.splits, strict=True)
    ]
    both = zip(trees, design.splits, strict=True)
    predictions = [leaves_of(tree, design.inputs[held]) for tree, (_, held) in both]
    return Fit(design.out_of_fold(predictions), lambda: Sum.of(trees) * (1 / FOLDS))


def boosted(design: Design, target: FloatArray, rounds: int, **settings: Any) -> Fit:
    """XGBoost's trees (Chen and Guestrin 2016), for as many of the `rounds` as validate best."""
    from xgboost import Booster

    boosters = []
    for fold, ((matrix, _), (rows, _)) in enumerate(
        zip(design.matrices, design.splits, strict=True)
    ):
        matrix.set_label(target[rows])
        fixed = {"nthread": 1, "max_bin": _BINS, "base_score": 0, "seed": fold}
        boosters.append(Booster(fixed | settings, [matrix]))
    predictions, least, kept, best = np.zeros(len(target)), np.inf, 0, target
    for start in range(0, rounds, _ROUNDS):
        added = []
        for booster, (matrix, held) in zip(boosters, design.matrices, strict=True):
            for number in range(start, start + _ROUNDS):
                booster.update(matrix, number)
            added.append(booster.inplace_predict(held, iteration_range=(start, start + _ROUNDS)))
        predictions = predictions + design.out_of_fold(added)
        if (loss := design.weights @ (predictions - target) ** 2) < least:
            least, kept, best = loss, start + _ROUNDS, predictions
        elif start + _ROUNDS - kept >= _PATIENCE * _ROUNDS:
            break
    return Fit(best, partial(_dumped, [booster[:kept] for booster in boosters], design.columns))


def _dumped(boosters: list[Any], columns: Ranks) -> Sum:
    """Return the boosters' mean as plain trees, with cuts on the values in place of the ranks."""
    cut = cache(columns.cut)

    def tree(node: dict[str, Any]) -> Split | float:
        if "leaf" in node:
            return float(node["leaf"]) / len(boosters)
        term, children = int(node["split"][1:]), {own["nodeid"]: own for own in node["children"]}
        rank = ceil(node["split_condition"]) - 1
        if not 0 <= rank < len(columns.distinct[term]) - 1:  # all rows go one way
            return tree(children[node["yes" if rank >= 0 else "no"]])
        return Split(term, cut(term, rank), tree(children[node["no"]]), tree(children[node["yes"]]))

    dumps = (text for booster in boosters for text in booster.get_dump(dump_format="json"))
    return Sum.of([tree(json.loads(text)) for text in dumps])


MEMBERS: dict[str, Callable[[Design, FloatArray], Fit]] = {
    "ridge": ridge,
    "stump": partial(searched, depth=1),
    "tree": partial(searched, depth=2),
    "boosted stumps": partial(boosted, rounds=150, max_depth=1, eta=0.15, min_child_weight=50),
    "boosted trees": partial(
        boosted,
        rounds=100,
        max_depth=3,
        eta=0.12,
        min_child_weight=15,
        subsample=0.7,
        colsample_bynode=0.5,
    ),
    "few strong trees": partial(
        boosted, rounds=60, max_depth=3, eta=0.25, min_child_weight=30, min_split_loss=12
    ),
}
