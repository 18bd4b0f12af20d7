"""All that scores need of models: predicted outcomes, and the chances of arms and of being seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.estimators import Estimator
from optpolicy.inference.scores.models import BuiltIn
from optpolicy.inference.scores.outcomes.base import FLOOR, Folding, Outcome


class Fitted(NamedTuple):
    """`predictions` is [rows, arms, outcomes], and `probabilities` [rows, arms] if estimated.

    `unassignable` [rows, arms] is 1 where an estimate was raised to the floor. `completed` is
    [rows, 4, outcomes], and holds the fields of each outcome's `Completed`.
    """

    predictions: FloatArray
    probabilities: FloatArray
    unassignable: FloatArray
    completed: FloatArray


@dataclass(frozen=True, eq=False)
class Nuisance:
    """A trial's rows, and its models. Without a `classifier` the arms' probabilities are known.

    Where a score holds an estimated weight, its bias is the product of two models' errors. Two
    models that both shrink err in step, so the model of the outcome is then left unshrunk.
    """

    arms: IntArray
    outcomes: Sequence[Outcome]
    built_in: BuiltIn
    regressor: Estimator | None
    classifier: BuiltIn | Estimator | None

    def fit(self, folds: IntArray) -> Fitted:
        """Fit every model once for each fold, and predict that fold."""
        arms, models = self.arms, self.built_in
        split, outcomes = Folding(arms, folds, models), self.outcomes
        completed = np.array(
            [
                own.complete(split, [*outcomes[:k], *outcomes[k + 1 :]])
                for k, own in enumerate(outcomes)
            ]
        ).T
        probabilities = floors = np.zeros((len(arms), arms.max() + 1))
        if self.classifier is not None:
            shares = np.bincount(arms, models.weights) / len(arms)
            probabilities, floors = self.classifier.classify(arms, folds), FLOOR * shares
            received = np.maximum(probabilities, floors)[np.arange(len(arms)), arms]
            gain = np.average(np.log(received / shares[arms]), weights=models.weights)
            models = replace(models, confounded=bool(gain > 0))
        predictions = self._predictions(completed[:, 0], models, folds)
        return Fitted(
            predictions,
            np.maximum(probabilities, floors),
            (probabilities < floors).astype(float),
            completed,
        )

    def _predictions(self, completed: FloatArray, models: BuiltIn, folds: IntArray) -> FloatArray:
        """The built-in model learns from the completed values, and a user's from those seen."""
        arms, unshrunk, ours = self.arms, self.classifier is not None, []
        predictions = np.empty((len(arms), arms.max() + 1, len(self.outcomes)))
        for k, own in enumerate(self.outcomes):
            if self.regressor is None or not own.suits_any_model:
                ours.append(k)
                continue
            predictions[:, :, [k]] = self.regressor.regress(
                own.values[:, None], np.where(own.seen, arms, -1), folds, unshrunk=unshrunk
            )
        if ours:
            fitted = models.regress(completed[:, ours], arms, folds, unshrunk=unshrunk)
            predictions[:, :, ours] = fitted.clip(
                *np.array([self.outcomes[k].span for k in ours]).T
            )
        return predictions
