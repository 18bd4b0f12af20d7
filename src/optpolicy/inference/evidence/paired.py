"""Differences between policies in the primary outcome, which share most of their noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.allowances import degrees_of_freedom
from optpolicy.inference.evidence.catalogue import Catalogue, Draws, OutcomeDraws
from optpolicy.inference.evidence.estimates import Estimates, skew_allowance
from optpolicy.inference.evidence.safeguards import Safeguards
from optpolicy.inference.evidence.student import Student, tail_rank

ROUNDING = 1e-7  # in units of an outcome's typical error: means this close are tied


@dataclass(frozen=True, eq=False)
class PairedErrors:
    """The joint law of the rules' errors in the primary outcome, whatever their true values."""

    catalogue: Catalogue
    draws: OutcomeDraws

    @cached_property
    def safeguards(self) -> Safeguards:
        """What keeps a difference from being trusted too soon."""
        return Safeguards.of(self.catalogue, self.catalogue.scores.rewards(0), self.draws)

    @cached_property
    def top(self) -> Draws:
        """Copies of the largest error, not standardised."""
        return self.draws.largest(np.ones(len(self.catalogue), np.float32))

    @cached_property
    def student(self) -> Student:
        """The law of the difference between arms that has the fewest degrees of freedom."""
        scores, overall = self.catalogue.scores, self.catalogue.student
        degrees = overall.degrees
        if scores.residuals:
            fewest, *others = np.sort(scores.supports[0].units)
            degrees = float(degrees_of_freedom(np.array(others), fewest, degrees).min())
        # s comes from the draws, so their number limits the degrees of freedom too
        return Student(1 / (1 / degrees + 1 / self.draws.count), overall.inflation)


class Standings:
    """Rules' `estimates` of each outcome, with `errors` in the primary one, times `scale`.

    That is all that a bound on regret and `contrast` need. `best` is the simplest rule that leads.
    """

    def __init__(
        self, estimates: Sequence[Estimates], errors: PairedErrors, scale: float = 1.0
    ) -> None:
        self.estimates, self.errors, self.student = estimates, errors, errors.catalogue.student
        self.unit, means = scale * errors.draws.unit, estimates[0].means
        self.best = int(np.argmax(means >= means.max() - ROUNDING * self.unit))

    def __len__(self) -> int:
        return len(self.estimates[0].means)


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
    def of(cls, standings: Standings, level: float) -> "PairedTest":
        """Allow for skew by a larger unit, which shrinks the gaps and leaves their copies."""
        errors, means, z = (
            standings.errors,
            standings.estimates[0].means,
            standings.student.pointwise(level),
        )
        unit = float(standings.unit * (1 + skew_allowance(z, errors.safeguards.skewness) / z))
        values = (means - means.max()) / unit
        return cls(values, unit, errors.student, errors.draws, errors.top, errors.safeguards.floor)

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
