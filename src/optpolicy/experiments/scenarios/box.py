"""The scenario of Li, Nassif and Luedtke (arXiv 2401.04265) with three covariates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scenarios.base import Rule, SimulatedTrial, Truth

_BASELINE = np.array([0.36, 0.42])
_EFFECTS = np.array([[0.2, 0.12], [0.1, 0.1], [-0.05, 0.18]])  # of each covariate's sign


@dataclass(frozen=True)
class ThreeDimensional:
    """Standard normal covariates, binary outcomes and poor overlap. Policies treat a box."""

    policies: str = "orthant"
    points: int = 11

    @property
    def cuts(self) -> FloatArray:
        """Even points of [−1, 1]."""
        return np.linspace(-1, 1, self.points)

    def draw(self, rows: int, rng: np.random.Generator) -> SimulatedTrial:
        """Return a trial of this many rows."""
        x = rng.standard_normal((rows, 3))
        chance = 1 / (1 + np.exp(-x * [1, 2, 1]).sum(axis=1))
        arms = (rng.random(rows) < chance).astype(np.intp)
        means = _BASELINE + arms[:, None] * (np.sign(x) @ _EFFECTS)
        outcomes = (rng.random((rows, 2)) < means).astype(float)
        return SimulatedTrial(x, x, arms, outcomes, np.column_stack([1 - chance, chance]))

    def truth(self) -> Truth:
        """Use P(x ≥ t) = N(−t) and E[sign(x); x ≥ t] = N(−|t|), with N the normal distribution."""
        corners = np.stack(np.meshgrid(*[self.cuts] * 3, indexing="ij"), axis=-1).reshape(-1, 3)
        inside = ndtr(-corners)
        signs = ndtr(-np.abs(corners)) / inside * inside.prod(axis=1, keepdims=True)

        def rule(index: int) -> Rule:
            def assign(covariates: FloatArray) -> IntArray:
                return (covariates > corners[index]).all(axis=1).astype(np.intp)

            return assign

        return Truth(_BASELINE + signs @ _EFFECTS, rule)
