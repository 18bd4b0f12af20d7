"""Trials as they come in practice: confounded, factorial, or with harms that are rare.

A rule reads x alone. Any other covariate, such as a frailty or a site, is for the models.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri

from optpolicy.common.arrays import FloatArray
from optpolicy.experiments.scenarios.stress import clear_optimum
from optpolicy.inference.scenarios.base import SimulatedTrial, Truth
from optpolicy.inference.scenarios.line import NOISE, Line, binary, effects, even

_SITES = 100
FRAILTIES = np.array([-1.0, 0.0, 1.0])  # equally likely; each step multiplies a hazard by e


@dataclass(frozen=True)
class Altered:
    """A scenario whose trials are changed in a way that keeps its true means.

    If the change maps the outcomes to others, the trials are `drawn` from a scenario of their own.
    """

    base: Line
    change: Callable[[SimulatedTrial, np.random.Generator], SimulatedTrial]
    drawn: Line | None = None

    @property
    def policies(self) -> str:
        return self.base.policies

    @property
    def cuts(self) -> FloatArray:
        return self.base.cuts

    def draw(self, rows: int, rng: np.random.Generator) -> SimulatedTrial:
        return self.change((self.drawn or self.base).draw(rows, rng), rng)

    def truth(self) -> Truth:
        return self.base.truth()


def rare_under_the_rule() -> Line:
    """Harm is common in each arm, at 5%, but under the best rule its rate is 0.2%."""

    def means(x: FloatArray) -> FloatArray:
        suits = np.column_stack([x <= 0, x > 0])[..., None]
        return np.where(suits, [0.7, 0.002], [0.5, 0.1])

    return Line(means, even, binary, "stump", points=3, predictor=np.sign)


def interacting_confounders() -> Line:
    """Two binary covariates change the chance of treatment, and both rates, only together."""

    def means(x: FloatArray) -> FloatArray:
        untreated = np.where(x[:, None] > 0.5, [0.2, 0.35], [0.5, 0.05])
        return untreated[:, None] + np.array([[0, 0], [0.2, 0.05]])

    def chances(x: FloatArray) -> FloatArray:
        return np.where(x[:, None] > 0.5, [0.2, 0.8], [0.7, 0.3])

    def digits(x: FloatArray) -> FloatArray:
        return np.column_stack([x > 0, x % 1 > 0.5]).astype(float)

    return Line(means, chances, binary, "stump", 5, digits, chances_known=False)


def many_sites() -> Altered:
    """A hundred sites differ in both outcomes and in how many they treat, which is estimated."""
    levels = ndtri((np.arange(_SITES) + 0.5) / _SITES)
    base = Line(
        lambda x: effects(x * 0 + 1, x * 0 + 1), policies="stump", points=3, predictor=np.sign
    )

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        sites = rng.integers(_SITES, size=len(trial.arms))
        arms = (rng.random(len(sites)) < expit(0.6 * levels[sites])).astype(np.intp)
        outcomes = (0.3 * levels[sites] + arms)[:, None] + rng.standard_normal((len(sites), 2))
        trial = replace(trial, arms=arms, outcomes=outcomes, probabilities=None)
        return also_seeing(trial, np.eye(_SITES)[sites])

    return Altered(base, change)


def adjusted() -> Altered:
    """A frailty that no rule may use raises both outcomes and the chance of treatment."""
    base = clear_optimum()

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        rows = len(trial.arms)
        frailty = rng.choice(FRAILTIES, rows)
        arms = (rng.random(rows) < expit(frailty)).astype(np.intp)
        means = base.means(trial.covariates[:, 0])[np.arange(rows), arms]
        outcomes = means + NOISE * (frailty[:, None] + rng.standard_normal((rows, 2)))
        trial = replace(trial, arms=arms, outcomes=outcomes, probabilities=None)
        return also_seeing(trial, frailty)

    return Altered(base, change)


def propensity_model() -> Altered:
    """As `adjusted`, with a scikit-learn classifier for the probabilities."""
    from sklearn.linear_model import LogisticRegression

    inner, options = adjusted(), {"propensity_model": LogisticRegression()}
    return Altered(
        inner.base, lambda trial, rng: replace(inner.change(trial, rng), options=options)
    )


def factorial() -> Line:
    """A second treatment, given to a third, does nothing but add to the side effect."""

    def means(x: FloatArray) -> FloatArray:
        first = clear_optimum().means(x)
        return np.concatenate([first, first + np.array([0, 0.1])], axis=1)

    return replace(
        clear_optimum(), means=means, chances=lambda x: np.tile([2, 2, 1, 1], (len(x), 1)) / 6
    )


def also_seeing(trial: SimulatedTrial, columns: FloatArray) -> SimulatedTrial:
    """Return the trial with further predictors."""
    return replace(trial, predictors=np.column_stack([trial.predictors, columns]))
