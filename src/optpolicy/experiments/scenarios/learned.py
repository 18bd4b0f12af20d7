"""A scenario whose policies are thresholds on a score that half of each trial is spent to learn."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scenarios.base import Rule, SimulatedTrial, Truth
from optpolicy.inference.scenarios.line import effects
from optpolicy.policies.learning import Sample, scorecard, terms_over

_PEOPLE = 4_000  # trials are drawn from a finite population, so that any rule's means are exact
_COVARIATES = 6


@dataclass(frozen=True)
class LearnedScore:
    """The effects are spread evenly over six covariates. Rules read a person's rank by score."""

    policies: str = "threshold"

    @property
    def cuts(self) -> FloatArray:
        """Twentieths of the population."""
        return np.linspace(0, 1, 21)

    def draw(self, rows: int, rng: np.random.Generator) -> SimulatedTrial:
        """Return the half of a trial that the score did not see, and the truth for that score."""
        training, people = self._trial(rows // 2, rng)
        gains = np.diff(training.fit(int(rng.integers(2**32))).scores.values[:, :, 0])
        frame = pd.DataFrame(self._population).add_prefix("x")
        seen = frame.iloc[people]
        score = scorecard(terms_over(seen), Sample(seen, gains, ("1",), np.ones(len(seen))))
        ranks = _ranks(score.gains(frame)[:, 0])
        trial, people = self._trial(rows - rows // 2, rng)
        return replace(trial, covariates=ranks[people, None], truth=self._truth(ranks))

    def truth(self) -> Truth:
        """Return the means of the thresholds on the best possible score."""
        return self._truth(_ranks(self._means[:, 1, 0]))

    @cached_property
    def _population(self) -> FloatArray:
        return np.random.default_rng(0).standard_normal((_PEOPLE, _COVARIATES))

    @cached_property
    def _means(self) -> FloatArray:
        index = self._population.sum(axis=1) / np.sqrt(_COVARIATES)
        return effects(index / 2, 0.3 + index / 10)

    def _trial(self, rows: int, rng: np.random.Generator) -> tuple[SimulatedTrial, IntArray]:
        people, arms = rng.integers(_PEOPLE, size=rows), rng.integers(2, size=rows)
        outcomes = self._means[people, arms] + rng.standard_normal((rows, 2))
        x = self._population[people]
        return SimulatedTrial(x, x, arms, outcomes, np.full(2, 0.5)), people

    def _truth(self, ranks: FloatArray) -> Truth:
        def rule(index: int) -> Rule:
            return lambda covariates: (covariates[:, 0] > self.cuts[index]).astype(np.intp)

        return Truth((ranks > self.cuts[:, None]) @ self._means[:, 1] / _PEOPLE, rule)


def _ranks(values: FloatArray) -> FloatArray:
    return (values.argsort().argsort() + 0.5) / len(values)
