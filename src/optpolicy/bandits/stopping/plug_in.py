"""Estimates of V(π) − V(π′) from one round's counts and sums, with exact confidence widths.

A round's design is fixed, so its counts do not depend on its rewards. Given the counts, each
estimate is a weighted sum of independent σ-sub-Gaussian rewards. This is importance weighting with
the realised propensities in place of the planned ones: it has no heavy tail, and its variance
grows with σ² and not with E r². A `table` holds policies, and `reference` is one row.
"""

from dataclasses import dataclass

import numpy as np

from optpolicy.bandits.problem import Problem
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.design.linear import linear_design, linear_variances, policy_directions, whitening
from optpolicy.design.result import Design
from optpolicy.design.tabular import tabular_design, tabular_variances

_DESIGN_TOLERANCE = 0.05  # costs at most 5% more samples; the documented constant assumes it


@dataclass(frozen=True)
class Differences:
    """Estimates of V(π) − V(reference), one for each policy.

    Each error is at most `biases`, which is due to what was never sampled, plus a variable that is
    sub-Gaussian with variance proxy σ²·`variances`. Those two depend on the counts alone.
    """

    estimates: FloatArray
    variances: FloatArray
    biases: FloatArray

    def widths(self, sd: float, log_odds: float) -> FloatArray:
        """Return what each error exceeds, on one side, with probability at most e^−`log_odds`."""
        return sd * np.sqrt(2 * log_odds * self.variances) + self.biases


class TabularPlugIn:
    """No model: each cell is estimated by its mean reward, or if empty by the range's middle."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def design(self, table: IntArray, reference: IntArray, gaps: FloatArray) -> Design:
        """Return a design that nearly minimises max_π Var_p(π, reference)/gap²."""
        weights, actions = self._problem.weights, self._problem.actions
        return tabular_design(weights, table, reference, gaps, actions, tolerance=_DESIGN_TOLERANCE)

    def variances(
        self, table: IntArray, reference: IntArray, probabilities: FloatArray
    ) -> FloatArray:
        """Return Var_p(π, reference)."""
        return tabular_variances(self._problem.weights, table, reference, probabilities)

    def compare(
        self, table: IntArray, reference: IntArray, counts: IntArray, sums: FloatArray
    ) -> Differences:
        """Return the differences from the reference."""
        low, high = self._problem.reward_range
        seen, rows = counts > 0, np.arange(len(counts))
        inverse = seen / np.maximum(counts, 1)
        means = np.where(seen, sums * inverse, (low + high) / 2)
        doubts = ~seen * (high - low) / 2
        weights = self._problem.weights * (table != reference)
        return Differences(
            (weights * (means[rows, table] - means[rows, reference])).sum(axis=1),
            (weights**2 * (inverse[rows, table] + inverse[rows, reference])).sum(axis=1),
            (weights * (doubts[rows, table] + doubts[rows, reference])).sum(axis=1),
        )


class LinearPlugIn:
    """Least squares, in coordinates in which ‖θ‖² is the sum of the cells' squared means."""

    def __init__(self, problem: Problem, features: FloatArray) -> None:
        possible = problem.weights > 0
        basis = whitening(features[possible].reshape(-1, features.shape[2]))
        self._weights, self._features = problem.weights, features @ basis
        largest = max(abs(end) for end in problem.reward_range)
        self._theta_bound = largest * np.sqrt(possible.sum() * problem.actions)
        self._original, self._basis = features, basis

    def _directions(self, table: IntArray, reference: IntArray) -> FloatArray:
        return policy_directions(self._weights, self._original, table, reference) @ self._basis

    def design(self, table: IntArray, reference: IntArray, gaps: FloatArray) -> Design:
        """Return a design that nearly minimises max_π Var_p(π, reference)/gap²."""
        directions = self._directions(table, reference) / gaps[:, None]
        return linear_design(self._weights, self._features, directions, tolerance=_DESIGN_TOLERANCE)

    def variances(
        self, table: IntArray, reference: IntArray, probabilities: FloatArray
    ) -> FloatArray:
        """Return Var_p(π, reference)."""
        directions = self._directions(table, reference)
        return linear_variances(self._weights, self._features, directions, probabilities)

    def compare(
        self, table: IntArray, reference: IntArray, counts: IntArray, sums: FloatArray
    ) -> Differences:
        """Return the differences from the reference. What the samples do not span is bias."""
        seen = counts > 0
        roots = np.sqrt(counts[seen])
        left, values, axes = np.linalg.svd(
            roots[:, None] * self._features[seen], full_matrices=False
        )
        kept = values > 1e-12 * values.max(initial=0)
        directions = self._directions(table, reference)
        spanned = directions @ axes[kept].T
        loadings = spanned / values[kept]
        return Differences(
            loadings @ (left[:, kept].T @ (sums[seen] / roots)),
            (loadings**2).sum(axis=1),
            np.linalg.norm(directions - spanned @ axes[kept], axis=1) * self._theta_bound,
        )
