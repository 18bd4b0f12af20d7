"""Differences between policies in the primary outcome, which share most of their noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.allowances import degrees_of_freedom
from optpolicy.inference.evidence.bootstrap import OutcomeDraws
from optpolicy.inference.evidence.estimates import skew_allowance
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.kernels import Draws
from optpolicy.inference.evidence.student import Student, tail_rank


@dataclass(frozen=True, eq=False)
class PairedTest:
    """Policies' `values` less the largest, in multiples of `unit`, beside their errors' `draws`.

    `top` is each draw's largest error, and `floor` the least variance of a difference.
    """

    values: FloatArray
    unit: float
    student: Student
    draws: OutcomeDraws
    top: Draws
    floor: float

    @classmethod
    def of(cls, evidence: Evidence, level: float) -> "PairedTest":
        """Allow for skew by a larger unit, which shrinks the gaps and leaves their copies."""
        student, draws, means = evidence.student, evidence.primary, evidence.estimates[0].means
        z, safeguards = student.pointwise(level), evidence.safeguards
        unit = float(draws.unit * (1 + skew_allowance(z, safeguards.skewness) / z))
        # s comes from the draws, so their number limits the degrees of freedom too
        student = Student(1 / (1 / _least_degrees(evidence) + 1 / draws.count), student.inflation)
        return cls(
            (means - means.max()) / unit, unit, student, draws, evidence.top, safeguards.floor
        )

    def errors(self, policy: int, rivals: IntArray | slice) -> FloatArray:
        """Return s(π′, π) of some rivals π′ against one policy."""
        return np.sqrt(np.maximum(self.draws.squares(rivals, policy), self.floor))

    def stretch(self, level: float) -> float:
        """Return the most by which Student's law lengthens a quantile of the largest error."""
        each = level / len(self.values)
        return self.student.pointwise(each) / -float(ndtri(each))

    def within_reach(
        self, gaps: FloatArray, level: float, policies: IntArray | slice = slice(None)
    ) -> BoolArray:
        """Return whose gap is at most the 1 − `level` quantile of `top` less its own error."""
        slack = np.where(gaps > 0, gaps / self.stretch(level), -np.inf)
        return self.draws.shortfalls(policies, slack, self.top) >= tail_rank(
            level, self.draws.count
        )


def _least_degrees(evidence: Evidence) -> float:
    """Return the degrees of freedom of the difference between arms that has the fewest."""
    overall = evidence.student.degrees
    if not evidence.scores.residuals:
        return overall
    fewest, *others = np.sort(evidence.scores.supports[0].units)
    return float(degrees_of_freedom(np.array(others), fewest, overall).min())
