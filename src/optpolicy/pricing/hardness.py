"""The hardness ρ(ε) of a pricing instance, with bounds that hold over all its prices."""

from dataclasses import dataclass, replace

import numpy as np

from optpolicy.bandits.hardness import load_solver
from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.design.linear import whitening
from optpolicy.design.result import Design
from optpolicy.pricing.curves import RevenueCurves
from optpolicy.pricing.instances import PricingInstance, check_epsilon

SETTLED = 2e-3  # the bounds then agree to the three digits that figures quote
_FIRST_GRID, _POINTS_PER_PIECE = 201, 12  # a cheap start that determines any piece (degree ≤ 8)
_MAX_REFINEMENTS, _RATIO_STEPS = 12, 30  # backstops: both searches converge in a few steps
_ROUNDING = 1e-13  # what evaluating a polynomial may lose
_ZOOMS, _ZOOM_POINTS = 5, 7  # each zoom keeps a third, so the answer is placed to 1/243


@dataclass(frozen=True, eq=False)
class PricingHardness:
    """A design on `prices`. Its bounds are for the whole interval or list, not for that grid."""

    design: Design
    prices: FloatArray


def pricing_hardness(
    instance: PricingInstance, epsilon: float = 0.0, solver: str = "dual"
) -> PricingHardness:
    """Return ρ(ε) = min over designs, max over p, of ‖φ(p) − φ(p*)‖²_{A⁻¹} / max(Δ(p), ε)².

    The grid is refined with the prices that keep the bounds apart: the costliest rivals, and
    the most informative prices to post.
    """
    _, solve = load_solver(solver)
    contest = Contest(instance, epsilon)
    prices, lower = contest.first_grid(), 0.0
    for _ in range(_MAX_REFINEMENTS):
        design = solve(np.ones(1), instance.basis(prices)[None], contest.directions(prices))
        upper, costliest = contest.cost(prices, design.probabilities[0])
        bound, informative = contest.lower_bound(prices, design)
        lower = min(max(lower, bound), upper)
        result = PricingHardness(replace(design, lower=lower, upper=upper), prices)
        if result.design.relative_gap <= SETTLED:
            break
        prices = np.unique(np.concatenate([prices, costliest, informative]))
    return result


class Contest:
    """The best price against all the others."""

    def __init__(self, instance: PricingInstance, epsilon: float) -> None:
        check_epsilon(instance.prices, epsilon)
        if not isinstance(instance.truth, RevenueCurves):
            raise InputError(
                "ρ is defined for a revenue curve in the basis (theta), and this instance has a "
                "demand curve outside it."
            )
        self._instance, self._epsilon = instance, epsilon
        self._best = np.array(instance.best_price)
        self._losses = instance.truth.minus(instance.truth(self._best))
        self._differences = instance.basis.minus(instance.basis(self._best))
        self._rounding = _ROUNDING * np.abs(instance.truth.coefficients).max()
        # Where Δ = ε, or is least: the rivals that a grid would miss.
        points = np.hstack([self._losses.minus(-epsilon).zeros(), self._losses.turning_points()])
        prices = instance.prices
        self._landmarks = np.union1d(prices.around(points), prices.neighbours(instance.best_price))

    def first_grid(self) -> FloatArray:
        """Return an even grid, with the landmarks and enough prices on each piece."""
        prices, breaks = self._instance.prices, self._instance.basis.breaks
        grid = np.union1d(prices.grid(_FIRST_GRID), self._landmarks)
        if np.histogram(grid, breaks)[0].min() < _POINTS_PER_PIECE:
            return np.union1d(grid, prices.spanning(breaks, _POINTS_PER_PIECE))
        return grid

    def directions(self, prices: FloatArray) -> FloatArray:
        """Return (φ(p) − φ(p*))/max(Δ(p), ε) for each price."""
        basis = self._instance.basis
        differences = basis(prices) - basis(self._best)
        is_rival = differences.any(axis=1)
        gaps = np.where(is_rival, np.maximum(-self._losses(prices)[:, 0], self._epsilon), np.inf)
        if gaps.min() <= max(self._rounding, 1e-100):
            raise InputError(
                f"The prices {self._best:.10g} and {prices[gaps.argmin()]:.10g} earn the same, to "
                "within rounding error, so no number of samples tells them apart. Give a larger "
                "epsilon."
            )
        return differences / gaps[:, None]

    def cost(self, prices: FloatArray, weights: FloatArray) -> tuple[float, FloatArray]:
        """Return a design's objective over all prices, and the rivals that may attain it.

        Where Δ ≤ ε the ratio peaks with its numerator N. Elsewhere its maximum is the t at which
        N − tΔ² just touches zero, which Dinkelbach's iteration finds.
        """
        root = self._inverse_root(prices, weights)
        variance = self._differences.combined(root.T).squared_norm()
        squares = self._losses.squared_norm().coefficients
        cost, costliest = 0.0, self._landmarks
        for _ in range(_RATIO_STEPS):
            excess = RevenueCurves(variance.breaks, variance.coefficients - cost * squares)
            rivals = np.union1d(self._landmarks, self._peaks(excess))
            found = float(((self.directions(rivals) @ root) ** 2).sum(axis=1).max())
            if found <= cost * (1 + _ROUNDING):
                break
            cost, costliest = found, rivals
        return cost, costliest

    def lower_bound(self, prices: FloatArray, design: Design) -> tuple[float, FloatArray]:
        """Return a bound on the cost of any design on any prices, and the prices that limit it.

        With U = Σ λ yyᵀ, Cauchy-Schwarz gives tr(UA⁻¹)² / max_p φ(p)ᵀA⁻¹UA⁻¹φ(p).
        """
        root = self._inverse_root(prices, design.probabilities[0])
        rivals = np.sqrt(design.multipliers)[:, None] * self.directions(prices) @ root
        gain = self._instance.basis.combined(rivals @ root.T).squared_norm()
        peaks = self._peaks(gain)
        mean_cost = (rivals**2).sum()
        return float(mean_cost and mean_cost / gain(peaks).max() * mean_cost), peaks

    def _inverse_root(self, prices: FloatArray, weights: FloatArray) -> FloatArray:
        return whitening(np.sqrt(weights)[:, None] * self._instance.basis(prices))

    def _peaks(self, curve: RevenueCurves) -> FloatArray:
        return self._instance.prices.around(curve.turning_points()[0])


def characteristic_time(instance: PricingInstance, epsilon: float) -> float:
    """Return T*(ε): any (ε, δ)-PAC learner has liminf E τ / log(1/δ) ≥ T* as δ → 0.

    This is the bound of Jourdan and Degenne (2022) for Gaussian noise: 2σ² times the least,
    over ε-good answers a and designs, of max_p ‖φ(p) − φ(a)‖²_{A⁻¹} / (ε + R(a) − R(p))². The
    search for a zooms in on the good prices, so it is meant for a curve with one peak.
    """
    _, solve = load_solver("dual")
    grid = Contest(instance, epsilon).first_grid()
    floor = instance.revenue(np.array(instance.best_price)) - epsilon
    good = grid[instance.revenue(grid) >= floor - 1e-6 * epsilon]
    span, allowed = np.ptp(good), instance.prices
    near = max(good[0] - span, allowed.low), min(good[-1] + span, allowed.high)
    prices = np.union1d(grid, allowed.grid(_FIRST_GRID, near))
    features, revenue = instance.basis(prices), instance.revenue(prices)

    def cost(answer: FloatArray) -> float:
        margins = epsilon + instance.revenue(answer) - revenue
        if margins.min() < 1e-3 * epsilon:
            return np.inf
        directions = (features - instance.basis(answer)) / margins[:, None]
        return solve(np.ones(1), features[None], directions).upper

    window, least = (good[0], good[-1]), np.inf
    for _ in range(_ZOOMS):
        answers = allowed.grid(_ZOOM_POINTS, window)
        costs = [cost(answer) for answer in answers]
        best = int(np.argmin(costs))
        least = min(least, costs[best])
        window = answers[max(best - 1, 0)], answers[min(best + 1, len(answers) - 1)]
    return 2 * instance.noise.scale**2 * least
