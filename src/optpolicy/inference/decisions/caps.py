"""Which rules are certified to keep an outcome's mean under a cap, or above a floor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.student import Student

END_SHARE = 0.02  # of a chain's level, for wrongly judging one end to be over the cap
OFF_CHAIN_SHARE = 0.1  # of the level, for the single arms that a chain does not hold
_ROUNDING = 1e-9  # a known cost that equals the budget meets it


@dataclass(frozen=True)
class Cap:
    """The demand that `sign` × an outcome's mean be at most `limit`. A floor has the sign −1."""

    outcome: int
    limit: float
    sign: int = 1

    def signed(self, estimates: Estimates) -> Estimates:
        """Return the estimates of what is capped."""
        return estimates if self.sign > 0 else -estimates

    def met_by(self, bounds: FloatArray) -> BoolArray:
        """Return which of these upper limits meet the cap."""
        return bounds <= self.limit + _ROUNDING * np.abs(bounds[np.isfinite(bounds)]).max(initial=0)


def side(caps: Sequence[Cap], outcome: int) -> int:
    """Return −1 if a floor alone says that more of a subsidiary outcome is better, or else 1."""
    return max((cap.sign for cap in caps if cap.outcome == outcome), default=1)


def certified_bounds(evidence: Evidence, cap: Cap, level: float) -> FloatArray:
    """Return each rule's limit. With chance 1 − `level`, none is wrongly under the cap."""
    return certifier(evidence, cap, level)(0.0)


def certifier(
    evidence: Evidence, cap: Cap, level: float
) -> Callable[[FloatArray | float], FloatArray]:
    """Return the function from a shift of the capped outcome's means to the rules' limits."""
    order, student = evidence.catalogue.chain(), evidence.student
    estimates = cap.signed(evidence.band(cap.outcome).floored)
    if order is None:
        band = estimates.upper(evidence.critical(level, cap.outcome))
        return lambda shift: band + cap.sign * shift
    others = len(evidence) - len(order)
    alone = estimates.upper(student.pointwise(OFF_CHAIN_SHARE * level / max(others, 1)))
    level *= 1 - OFF_CHAIN_SHARE * bool(others)

    def bounds(shift: FloatArray | float) -> FloatArray:
        moved = replace(estimates, means=estimates.means + cap.sign * shift)
        found = alone + cap.sign * shift
        found[order] = _along(moved[order], cap.limit, level, student)
        return found

    return bounds


def _along(estimates: Estimates, limit: float, level: float, student: Student) -> FloatArray:
    """Test in fixed sequence from both ends. An end that is far over the cap yields its half."""
    beta = END_SHARE * level
    half, whole = student.pointwise(level / 2 - beta), student.pointwise(level - 2 * beta)
    over = estimates[[0, -1]].lower(student.pointwise(beta) + half - whole) > limit
    forwards = np.maximum.accumulate(estimates.upper(whole if over[1] else half))
    backwards = np.maximum.accumulate(estimates.upper(whole if over[0] else half)[::-1])[::-1]
    return np.minimum(forwards, backwards)
