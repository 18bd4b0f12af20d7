"""The members of the stack. Each takes a target of mean 0 and variance 1."""

import json
from collections.abc import Callable
from functools import cache, partial
from math import ceil
from typing import Any

import numpy as np
from scipy.special import softmax

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.learning.design import BINS, FOLDS, SPLITS, MemberFit, TrainingRows
from optpolicy.policies.learning.exact import LeastSquares, Ranks, leaves_of
from optpolicy.policies.learning.sums import Sum
from optpolicy.rules.ensemble import Split

_ROUNDS, _PATIENCE = 10, 2  # boosting is validated every so many rounds, until it fails so often
_PRIOR_ROWS = 100.0  # a stump's leaf is a priori as well known as from so many rows
_LIKELIEST = 100  # stumps that the posterior mean keeps


def ridge(design: TrainingRows, target: FloatArray) -> MemberFit:
    """A straight line in each term, with the penalty that validates best."""
    predictions, penalty = design.ridge.validated(target)
    return MemberFit(predictions, lambda: design.ridge.fitted(target, penalty))


def one_stump(design: TrainingRows, target: FloatArray) -> MemberFit:
    """The posterior mean, were the truth one step in one term, and each term as likely."""
    if not (counts := np.array([len(cuts) for cuts, _ in design.bins])).any():
        return MemberFit(0 * target, Sum)
    terms = np.repeat(np.arange(len(counts)), counts)
    totals, masses = (_sides(design, own) for own in (design.weights * target, design.weights))
    means = totals / (masses + _PRIOR_ROWS)
    logs = (totals * means - np.log1p(masses / _PRIOR_ROWS)).sum(axis=0) / 2 - np.log(counts[terms])
    unlikely = logs < np.sort(logs)[:, -_LIKELIEST:][:, :1]
    above, below = means * softmax(np.where(unlikely, -np.inf, logs), axis=1)
    predictions = below.sum(axis=1)[design.folds]
    for term, (_, bins) in enumerate(design.bins):
        steps = np.pad((above - below)[:, terms == term].cumsum(axis=1), ((0, 0), (1, 0)))
        predictions += steps[design.folds, bins]
    ranks = np.concatenate([cuts for cuts, _ in design.bins])
    stumps = [
        Split(int(terms[k]), design.columns.cut(terms[k], ranks[k]), above[-1, k], below[-1, k])
        for k in np.flatnonzero(np.abs(above - below)[-1] > 1e-6)
    ]
    return MemberFit(predictions, lambda: Sum.of(stumps))


def _sides(design: TrainingRows, values: FloatArray) -> FloatArray:
    """Return totals [above and below, without each fold and then with all, cuts of all terms]."""
    sides = []
    for cuts, bins in design.bins:
        cells = design.folds * (width := len(cuts) + 1) + bins
        running = np.bincount(cells, values, (FOLDS + 1) * width).reshape(-1, width).cumsum(axis=1)
        running = running.sum(axis=0) - running
        sides.append([running[:, -1:] - running[:, :-1], running[:, :-1]])
    return np.concatenate(sides, axis=2)


def one_tree(design: TrainingRows, target: FloatArray) -> MemberFit:
    """The mean of each split's best regression tree of depth 2."""
    weighted = design.weights * target
    trees = [search.best(LeastSquares(weighted[None, rows]), 2) for search, rows in design.searches]
    both = zip(trees, design.splits, strict=True)
    predictions = [leaves_of(tree, design.inputs[held]) for tree, (_, held) in both]
    return MemberFit(design.in_order(predictions), lambda: Sum.of(trees) * (1 / SPLITS))


def boosted(design: TrainingRows, target: FloatArray, rounds: int, **settings: Any) -> MemberFit:
    """XGBoost's trees (Chen and Guestrin 2016), for as many of the `rounds` as validate best."""
    from xgboost import Booster

    boosters = []
    for fold, ((matrix, _), (rows, _)) in enumerate(
        zip(design.matrices, design.splits, strict=True)
    ):
        matrix.set_label(target[rows])
        fixed = {"nthread": 1, "max_bin": BINS, "base_score": 0, "seed": fold}
        boosters.append(Booster(fixed | settings, [matrix]))
    predictions, least, kept, best = np.zeros(len(target)), np.inf, 0, target
    for start in range(0, rounds, _ROUNDS):
        added = []
        for booster, (matrix, held) in zip(boosters, design.matrices, strict=True):
            for number in range(start, start + _ROUNDS):
                booster.update(matrix, number)
            added.append(booster.inplace_predict(held, iteration_range=(start, start + _ROUNDS)))
        predictions = predictions + design.in_order(added)
        if (loss := design.weights @ (predictions - target) ** 2) < least:
            least, kept, best = loss, start + _ROUNDS, predictions
        elif start + _ROUNDS - kept >= _PATIENCE * _ROUNDS:
            break
    return MemberFit(
        best, partial(_dumped, [booster[:kept] for booster in boosters], design.columns)
    )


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


MEMBERS: dict[str, Callable[[TrainingRows, FloatArray], MemberFit]] = {
    "ridge": ridge,
    "one stump": one_stump,
    "one tree": one_tree,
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
