"""Policies' means of one quantity, and the limits that a multiplier gives them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.allowances import Allowances
from optpolicy.inference.results import Estimate, Interval


@dataclass(frozen=True, eq=False)
class Estimates:
    """For each of some policies: a mean, its standard error, and the skewness of that mean.

    The true means lie within `span`. A measured outcome's limits have further `allowances`.
    """

    means: FloatArray
    errors: FloatArray
    skewness: FloatArray
    allowances: Allowances | None = None
    span: tuple[float, float] = (-np.inf, np.inf)

    def __getitem__(self, policies: IntArray | BoolArray | list[int]) -> Self:
        own = self.means[policies], self.errors[policies], self.skewness[policies]
        return type(self)(*own, self.allowances and self.allowances[policies], self.span)

    def __neg__(self) -> Self:
        span = -self.span[1], -self.span[0]
        allowances = self.allowances and -self.allowances
        return type(self)(-self.means, self.errors, -self.skewness, allowances, span)

    def floored(self, least: FloatArray | float) -> Self:
        """Return the estimates with errors of at least so much."""
        return replace(self, errors=np.maximum(self.errors, least))

    def upper(self, multiplier: float) -> FloatArray:
        """Return each policy's upper limit, allowing for skew and for extreme rows not yet seen.

        After no event at all, the second allowance alone gives Poisson's exact limit.
        """
        errors, allowances = self.errors, self.allowances
        if allowances is None:
            return self.means + (multiplier + skew_allowance(multiplier, self.skewness)) * errors
        own, errors = (
            allowances.multipliers(multiplier),
            np.maximum(errors, allowances.least_errors),
        )
        margins = (own + skew_allowance(multiplier, self.skewness)) * errors
        margins = np.sqrt(margins**2 + allowances.unseen(multiplier) ** 2)
        return np.minimum(self.means.clip(*self.span) + margins, self.span[1])

    def lower(self, multiplier: float) -> FloatArray:
        """Return each policy's lower limit."""
        return -(-self).upper(multiplier)

    def limits(self, multiplier: float) -> Interval:
        """Return the least lower limit and the largest upper limit."""
        return Interval(float(self.lower(multiplier).min()), float(self.upper(multiplier).max()))

    def envelope(self, multiplier: float) -> Interval:
        """Return the outermost limits with no allowance for skew, as the paper has them."""
        return replace(self, skewness=np.zeros(1)).limits(multiplier)

    def within(self, interval: Interval) -> Estimate:
        """Return the estimate of a single policy, with this interval."""
        return Estimate(self.means.clip(*self.span).item(), self.errors.item(), interval)


def skew_allowance(multiplier: float, skewness: FloatArray | float) -> Any:
    """Return how many more standard errors an upper limit needs if the mean is skewed upwards.

    This is the first Cornish–Fisher term for a studentised mean. It never draws a limit in.
    """
    return np.maximum(skewness, 0.0) * ((2 * multiplier**2 + 1) / 6)
