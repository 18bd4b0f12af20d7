"""A user's scikit-learn estimator, in place of the built-in learner."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.common.sample_weights import fit_weighted, takes_weights
from optpolicy.rules.score import Estimators


def estimated(
    models: Sequence[Any],
    inputs: FloatArray,
    gains: FloatArray,
    weights: FloatArray,
    rng: np.random.Generator,
) -> Estimators:
    """Fit one of `models` to each column of `gains`.

    A classifier learns a gain's sign, weighted by its size.
    """
    sizes = []
    for model, gain in zip(models, gains.T, strict=True):
        signed = is_classifier(model)
        target = np.where(gain > 0, 1, -1) if signed else gain
        weight = weights * np.abs(gain) if signed else weights
        sizes.append(float(weight.sum() / weights.sum()) if signed else None)
        try:
            with redirect_stdout(sys.stderr):  # some models chatter, and --json must stay JSON
                _fit(model, inputs, target, weight, rng)
                model.predict(inputs[:1])  # some find out only here that they cannot work
        except Exception as error:  # each estimator has errors of its own
            raise InputError(f"The score model could not be fitted: {error}") from error
    return Estimators(tuple(models), tuple(sizes))


def _fit(
    model: Any, inputs: FloatArray, target: Any, weights: FloatArray, rng: np.random.Generator
) -> Any:
    """Fit on shuffled rows. For a model that takes no weights, rows are drawn by weight."""
    rows = rng.permutation(len(inputs))
    if np.ptp(weights) == 0:
        return model.fit(inputs[rows], target[rows])
    if takes_weights(model):
        with suppress(TypeError, ValueError):  # a wrapper may not pass them on
            return fit_weighted(model, inputs[rows], target[rows], weights[rows] / weights.mean())
    rows = rng.choice(rows, len(rows), p=weights[rows] / weights.sum())
    return model.fit(inputs[rows], target[rows])
