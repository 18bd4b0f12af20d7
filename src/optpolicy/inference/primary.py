"""Intervals for the optimal value, and for its gain over treating everyone alike.

The optimum is at least every policy's value, so simultaneous lower limits bound it from below.
It equals the value of one fixed optimal policy, so pointwise upper limits bound it from above.
Neither step needs the optimal policy to be unique.
"""

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.bootstrap import Outcome
from optpolicy.inference.catalogue import Catalogue
from optpolicy.inference.kernels import Draws
from optpolicy.inference.results import Interval, Primary
from optpolicy.inference.wald import around


def primary_intervals(
    catalogue: Catalogue,
    scores: FloatArray,
    primary: Outcome,
    supremum: Draws,
    best: int,
    floor: float,
    alpha: float,
) -> Primary:
    """Return 1 − α intervals, each on its own, from the primary scores [rows, arms]."""
    student, count = catalogue.student, len(catalogue)
    pointwise, uniform = student.pointwise(alpha / 2), student.supremum(supremum, alpha / 2, count)
    gains = []
    for arm in range(scores.shape[1]):
        means, errors = catalogue.estimate(scores - scores[:, [arm]])
        floored = np.sqrt(errors**2 + floor * primary.unit**2)
        copies = primary.largest(primary.weights(floored), origin=arm)
        lower = means - student.supremum(copies, alpha / 2, count) * floored
        upper = means + pointwise * errors
        gains.append(Interval(max(float(lower.max()), 0.0), max(float(upper.max()), 0.0)))
    lower, upper = (primary.means + sign * primary.errors for sign in (-uniform, pointwise))
    fitted = around(primary.means[best], primary.errors[best], uniform)
    optimum = Interval(float(lower.max()), float(upper.max()))
    return Primary(optimum, fitted.interval, tuple(gains), fitted.value)
