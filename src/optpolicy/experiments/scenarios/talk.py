"""The one-covariate scenarios of Li, Nassif and Luedtke (arXiv 2401.04265), and a family of them.

Treatment adds q(x) to the primary outcome and s(x) to the subsidiary one.
"""

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.scenarios.line import Line, effects


def non_unique() -> Line:
    """q is 0 on [−0.4, 0], so all those thresholds are optimal, and s is −2 there."""

    def means(x: FloatArray) -> FloatArray:
        return effects(np.minimum(x + 0.4, 0) + np.maximum(x, 0), 2 * np.tanh(50 * (x - 0.3)))

    return Line(means)


def no_margin() -> Line:
    """q(x) = x, and s(x) = expit(100x) − ½ is steep just where the best threshold is uncertain."""
    return Line(lambda x: effects(x, np.tanh(50 * x) / 2))


def margin() -> Line:
    """q(x) = x, and s is 0 near the best threshold."""
    return Line(lambda x: effects(x, 2 * np.sign(x) * np.maximum(np.abs(x) - 0.2, 0)))


def margin_of_order(order: float = 2.0) -> Line:
    """q(x) = sign(x)·|x|^(1/k) and s(x) = sign(x)/2, for k = `order`.

    Then P(|s| ≥ t|q|) = (2t)^−k. The margin condition asks for k > 2. The estimated threshold errs
    by n^(−k/(k+2)), which is negligible beside n^−½ exactly then.
    """
    return Line(lambda x: effects(np.sign(x) * np.abs(x) ** (1 / order), np.sign(x) / 2))
