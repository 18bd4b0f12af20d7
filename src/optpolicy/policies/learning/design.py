"""The rows that the stack learns from, in the forms that its members and targets share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.learning.exact import Ranks, TreeSearch
from optpolicy.policies.learning.ridge import Ridge
from optpolicy.policies.learning.sums import Sum
from optpolicy.rules.score import Number, Term

FOLDS = 12  # for the members that need only each fold's sums
SPLITS = 3  # for the others, which are fitted once for each
BINS = 128  # of each term
_PLENTY = 100_000  # rows, from which a fit takes a third and not two, at half the cost
_MOST_SEARCHED = 50_000  # rows of an exact search; with more, boosting finds the same trees
_LEAST_LEAF = 30  # rows, in an exact search


@dataclass(frozen=True, eq=False)
class MemberFit:
    """A member's prediction for each row from a fit that did not see it, and its `model`."""

    out_of_fold: FloatArray
    model: Callable[[], Sum]


class TrainingRows:
    """The `inputs` [rows, terms], in random order. `splits` are (training, held-out) rows."""

    def __init__(
        self, inputs: FloatArray, terms: Sequence[Term], weights: FloatArray, folds: IntArray
    ) -> None:
        self.inputs, self.folds, self.weights = inputs, folds, weights / weights.mean()
        self._is_number = np.array([isinstance(term, Number) for term in terms])
        held = [np.flatnonzero(folds % SPLITS == split) for split in range(SPLITS)]
        self.splits = [
            (held[k - 1] if len(folds) > _PLENTY else np.flatnonzero(folds % SPLITS != k), held[k])
            for k in range(SPLITS)
        ]

    def in_order(self, predictions: list[FloatArray]) -> FloatArray:
        """Join the predictions for each split's held-out rows."""
        joined = np.empty(len(self.folds))
        for own, (_, held) in zip(predictions, self.splits, strict=True):
            joined[held] = own
        return joined

    @cached_property
    def ridge(self) -> Ridge:
        """A question keeps the scale of an even one, so that a rare label is not magnified."""
        varies = self._is_number & (np.ptp(self.inputs, axis=0) > 0)
        scales = np.where(varies, self.inputs.std(axis=0), 0.5)
        return Ridge(self.inputs, scales, self.weights, self.folds)

    @cached_property
    def searches(self) -> list[tuple[TreeSearch, IntArray]]:
        """Each split's search for trees, and its rows."""
        some = [own[:_MOST_SEARCHED] for own, _ in self.splits]
        return [(TreeSearch(self.inputs[own], self.weights[own], _LEAST_LEAF), own) for own in some]

    @cached_property
    def columns(self) -> Ranks:
        """What XGBoost is given, so that its single precision cannot move a cut."""
        return Ranks(self.inputs)

    @cached_property
    def matrices(self) -> list[tuple[Any, Any]]:
        """Each split's training rows as XGBoost holds them, and the ranks of its held-out rows."""
        from xgboost import QuantileDMatrix  # which takes a second to import

        ranks = self.columns.ranks.astype(np.float32, order="C")
        matrix = partial(QuantileDMatrix, max_bin=BINS, nthread=1)
        return [
            (matrix(ranks[own], weight=self.weights[own]), ranks[held]) for own, held in self.splits
        ]

    @cached_property
    def bins(self) -> list[tuple[IntArray, IntArray]]:
        """For each term, the ranks at which it is cut, and the number of those below each row."""
        cuts = [self.columns.quantiles(term, BINS - 1) for term in range(self.inputs.shape[1])]
        both = zip(cuts, self.columns.ranks.T, self.columns.distinct, strict=True)
        return [
            (own, np.searchsorted(own, np.arange(len(values))).astype(np.uint8)[ranks])
            for own, ranks, values in both
        ]
