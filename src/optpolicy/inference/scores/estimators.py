"""Users' scikit-learn estimators, in place of the built-in models."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError


def seeded_copy(model: Any, rng: np.random.Generator) -> Any:
    """Return an unfitted copy, in which every estimator and splitter that lacks a seed has one."""
    from sklearn.base import clone

    copy, seed = clone(model), int(rng.integers(2**31))
    parameters = copy.get_params()
    for splitter in (value for value in parameters.values() if hasattr(value, "get_n_splits")):
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = seed
    unseeded = [k for k in parameters if k.endswith("random_state") and parameters[k] is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed))


@dataclass(frozen=True, eq=False)
class Estimator:
    """Fits copies of a `model`, each on rows in random order.

    A copy gets the array of `numbers`. If it refuses that, as one that names its columns does, it
    gets the `frame` of the same rows. The sampling `weights` reach only a classifier of the arms.
    """

    model: Any
    role: str
    numbers: FloatArray
    frame: pd.DataFrame | None
    weights: FloatArray | None
    seed: int

    def regress(
        self, outcomes: FloatArray, arms: IntArray, folds: IntArray, *, unshrunk: bool
    ) -> FloatArray:
        """Return [rows, arms, outcomes], from a copy for each fold, arm and outcome.

        Rows of arm −1 are only predicted. How much the model shrinks is its own affair.
        """
        predictions = np.empty((len(arms), arms.max() + 1, outcomes.shape[1]))
        for fold, arm, outcome in np.ndindex(int(folds.max()) + 1, *predictions.shape[1:]):
            held, training = folds == fold, np.flatnonzero((folds != fold) & (arms == arm))
            target = outcomes[:, outcome]
            if np.ptp(target[training]) == 0:  # classifiers refuse an event that never happens
                predictions[held, arm, outcome] = target[training[0]]
                continue
            fitted = self._fit_predict(target, training, np.flatnonzero(held), None)
            if fitted.ndim == 2 and fitted.shape[1] > 1:  # a classifier's probabilities
                fitted = fitted @ np.unique(target[training])
            predictions[held, arm, outcome] = np.ravel(fitted)
        return predictions

    def classify(self, labels: IntArray, folds: IntArray) -> FloatArray:
        """Return [rows, labels], from a copy for each fold. Every label must be in two folds."""
        chances = np.empty((len(labels), labels.max() + 1))
        for fold in range(folds.max() + 1):
            held, training = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            fitted = self._fit_predict(labels, training, held, self.weights)
            if fitted.shape != chances[held].shape:
                raise InputError(f"{self._name} must be a classifier that has predict_proba.")
            chances[held] = fitted
        return chances

    def _fit_predict(
        self, target: Any, training: IntArray, held: IntArray, weights: FloatArray | None
    ) -> FloatArray:
        from optpolicy.common.sample_weights import fit_weighted  # which imports scikit-learn

        rng = np.random.default_rng([self.seed, len(training)])
        training = rng.permutation(training)
        failures: dict[str, str] = {}
        for form, table in {"an array": self.numbers, "a data frame": self.frame}.items():
            if table is None:
                continue
            try:
                with redirect_stdout(sys.stderr):  # LightGBM chatters, and --json must stay JSON
                    copy = seeded_copy(self.model, rng)
                    rows = table.take(training, axis=0), target[training]
                    if weights is None:
                        copy.fit(*rows)
                    else:
                        fit_weighted(copy, *rows, weights[training])
                    predict = getattr(copy, "predict_proba", None) or copy.predict
                    fitted = np.asarray(predict(table.take(held, axis=0)), dtype=float)
            except Exception as error:  # each library has its own
                failures.setdefault(str(error).strip().rstrip("."), form)
                continue
            if not np.isfinite(fitted).all():
                raise InputError(f"{self._name} predicts NaN or infinity.")
            return fitted
        reasons = (f"Given {form}: {reason}." for reason, form in failures.items())
        raise InputError(" ".join([f"{self._name} failed.", *reasons]))

    @property
    def _name(self) -> str:
        return f"The {self.role} {type(self.model).__name__}"
