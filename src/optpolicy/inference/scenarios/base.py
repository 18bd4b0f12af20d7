"""What a scenario offers: trials to analyse, and the truth that their intervals should cover."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.crossfit import CrossFit, cross_fit
from optpolicy.inference.scores.outcomes.base import Outcome

Rule = Callable[[FloatArray], IntArray]  # from covariates to arms

_TIE = 1e-14  # primary values closer than this differ by rounding alone


@dataclass(frozen=True, eq=False)
class SimulatedTrial:
    """The arguments of `cross_fit`. Policies read `covariates`; the models read `predictors`.

    `outcomes` is [rows, 2], the primary one first. `probabilities` is `None` if they are withheld.
    Where they are censored, `kinds` stands in for the outcomes.
    `options` holds further keywords. A trial whose policies were learned brings its own `truth`.
    """

    covariates: FloatArray
    predictors: FloatArray
    arms: IntArray
    outcomes: FloatArray
    probabilities: FloatArray | None
    clusters: IntArray | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    truth: "Truth | None" = None
    kinds: Sequence[Outcome] = ()

    def fit(self, seed: int = 0) -> CrossFit:
        """Return the scores, made as a user's would be."""
        known = {"probabilities": self.probabilities, "clusters": self.clusters, **self.options}
        return cross_fit(
            self.predictors, self.arms, self.kinds or self.outcomes, seed=seed, **known
        )


@dataclass(frozen=True, eq=False)
class Truth:
    """The primary and subsidiary means (Φ, Ψ) of each policy, as [policies, 2], and their rules."""

    values: FloatArray
    rule: Callable[[int], Rule]

    @property
    def best_value(self) -> float:
        """The largest Φ."""
        return float(self.values[:, 0].max())

    @property
    def optimal(self) -> IntArray:
        """The indices of the policies that attain it, Π*, in order of Ψ."""
        best = np.flatnonzero(self.values[:, 0] >= self.best_value - _TIE)
        return best[np.argsort(self.values[best, 1], kind="stable")]

    @property
    def target(self) -> tuple[float, float]:
        """The range of Ψ over Π*. An interval covers only if it holds all of it."""
        low, high = self.values[self.optimal[[0, -1]], 1]
        return float(low), float(high)

    def means_of(self, policies: list[IntArray], covariates: FloatArray) -> FloatArray:
        """Return (Φ, Ψ) of each of some policies of the class, given the arms that they pick."""
        picks = np.array([self.rule(index)(covariates) for index in range(len(self.values))])
        return self.values[[(picks == own).all(axis=1).argmax() for own in policies]]


class Scenario(Protocol):
    """A population, and the class of policies to choose from."""

    @property
    def policies(self) -> str:
        """The name of the policy class."""

    @property
    def cuts(self) -> FloatArray:
        """The increasing cut points of each covariate."""

    def draw(self, rows: int, rng: np.random.Generator) -> SimulatedTrial:
        """Return a trial of this many rows."""

    def truth(self) -> Truth:
        """Return the true means of every policy in the class."""
