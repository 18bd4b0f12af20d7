"""Scenarios that strain the intervals, over stumps at 21 cut points.

Most that strain the normal approximation have one clearly best policy. The first stage then keeps
few others, and lends the interval little width that could hide a failure.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.scenarios.line import Line, effects, even, gaussian, tilted

_LOG_SPREAD = 1.5  # a skewness of 33, as bad as medical costs get
_BUYERS = 0.01


def clear_optimum() -> Line:
    """Treatment helps by ½ above 0 and harms by ½ below; it adds 0.3 to the subsidiary outcome."""
    return Line(
        lambda x: effects(np.sign(x) / 2, np.full_like(x, 0.3)), policies="stump", points=21
    )


def no_effect() -> Line:
    """Treatment does nothing, so every policy is optimal."""
    return replace(clear_optimum(), means=lambda x: effects(0 * x, 0 * x))


def harm_only() -> Line:
    """Every policy is optimal, and the target runs from treating no one to treating everyone."""
    return replace(clear_optimum(), means=lambda x: effects(0 * x, np.full_like(x, 0.3)))


def tied_arms() -> Line:
    """Two treatments help equally, and the second has twice the side effect."""

    def means(x: FloatArray) -> FloatArray:
        two = clear_optimum().means(x)
        return np.concatenate([two, two[:, 1:] * [1, 2]], axis=1)

    return replace(clear_optimum(), means=means, chances=lambda x: np.full((len(x), 3), 1 / 3))


def rare_harm() -> Line:
    """The subsidiary outcome is an event, in 1% of the treated and 0.2% of the others."""

    def means(x: FloatArray) -> FloatArray:
        return effects(np.sign(x) / 2, np.full_like(x, 0.008)) + np.array([0, 0.002])

    def noise(means: FloatArray, normal: FloatArray) -> FloatArray:
        return np.column_stack([gaussian(means, normal)[:, 0], ndtr(normal[:, 1]) < means[:, 1]])

    return replace(clear_optimum(), means=means, noise=noise)


def log_normal() -> Line:
    """Both outcomes are log-normal, with standard deviation 1.5 on the log scale."""
    return replace(
        clear_optimum(),
        means=lambda x: effects(0.8 * np.sign(x), np.full_like(x, 0.3)) + 1,
        noise=_skewed,
    )


def log_normal_cost() -> Line:
    """Only the subsidiary outcome is log-normal, so the best policy stays clear."""

    def means(x: FloatArray) -> FloatArray:
        return clear_optimum().means(x) + np.array([0, 1])

    def noise(means: FloatArray, normal: FloatArray) -> FloatArray:
        return np.where([True, False], gaussian(means, normal), _skewed(means, normal))

    return replace(clear_optimum(), means=means, noise=noise)


def few_buyers() -> Line:
    """The subsidiary outcome is revenue: 1% buy, for a log-normal sum. A fifth are treated."""

    def noise(means: FloatArray, normal: FloatArray) -> FloatArray:
        place = ndtr(normal[:, 1]) / _BUYERS  # uniform among those who buy
        sums = np.where(place < 1, np.exp(ndtri(place.clip(max=1 - 1e-12)) - 0.5) / _BUYERS, 0)
        return np.column_stack([gaussian(means, normal)[:, 0], means[:, 1] * sums])

    return replace(
        log_normal_cost(), noise=noise, chances=lambda x: np.tile([0.8, 0.2], (len(x), 1))
    )


def uneven_costs() -> Line:
    """As `log_normal_cost`, with treatment costing three times as much."""
    return replace(
        log_normal_cost(), means=lambda x: effects(np.sign(x) / 2, 0 * x + 2) + np.array([0, 1])
    )


def narrow_winner() -> Line:
    """Treatment helps everyone a little, and the two outcomes' noises correlate 0.8."""

    def noise(means: FloatArray, normal: FloatArray) -> FloatArray:
        return gaussian(means, normal @ np.array([[1, 0.8], [0, 0.6]]))

    return replace(clear_optimum(), means=lambda x: effects(0 * x + 0.04, 0 * x), noise=noise)


def clustered() -> Line:
    """Clusters of 20 rows are randomised whole, and share 30% of their noise's variance."""
    return replace(clear_optimum(), chances=even, cluster_size=20)


def confounded() -> Line:
    """x raises both outcomes and the chance of treatment, which must be estimated."""
    return replace(
        clear_optimum(),
        means=lambda x: clear_optimum().means(x) + x[:, None, None],
        chances=partial(tilted, slope=0.3),
        chances_known=False,
    )


def wrong_model() -> Line:
    """As `confounded`, with the chances known, but the outcome model sees only |x|."""
    return replace(confounded(), chances_known=True, predictor=np.abs)


def poor_overlap() -> Line:
    """The arm that suits a person gets rare towards both ends, down to 1 in 400."""

    def chances(x: FloatArray) -> FloatArray:
        return tilted(np.tanh(3 * x), slope=-0.5)

    return replace(clear_optimum(), chances=chances)


def _skewed(means: FloatArray, normal: FloatArray) -> FloatArray:
    return means * np.exp(_LOG_SPREAD * normal - _LOG_SPREAD**2 / 2)
