"""An interval or a list of prices, searched through the roots of polynomials."""

import numpy as np

from optpolicy.bandits.instances import Noise
from optpolicy.common.arrays import FloatArray
from optpolicy.design.linear import whitening
from optpolicy.pricing.curves import RevenueCurves
from optpolicy.pricing.menu import spanning_rows
from optpolicy.pricing.prices import Prices

INTERVAL_GRID, LIST_GRID = 201, 10_001  # they only steer, and a batch takes time in proportion
_CHEAPEST_SHARE = 0.05  # of the highest price; without it a free sample would weigh infinitely
_DEPTHS = np.array([1e-4, 1e-8, 1e-12])  # steps of four digits, which squaring leaves at eight


class PriceMenu:
    """The `Menu` of a pricing instance. No query goes through the prices one by one."""

    def __init__(self, prices: Prices, basis: RevenueCurves, noise: Noise) -> None:
        self.prices = prices
        self.sd = noise.sd
        self._cheapest = max(prices.low, _CHEAPEST_SHARE * prices.high)
        self._reference = prices.spanning(basis.breaks)
        signals = basis(self._reference) / self.noise(self._reference)[:, None]
        transform = whitening(signals) * np.sqrt(len(signals))
        self._basis = basis.combined(transform.T)
        self.anchors = self._reference[spanning_rows(signals @ transform)]

    def features(self, actions: FloatArray) -> FloatArray:
        """Return φ(p)."""
        return self._basis(actions)

    def noise(self, actions: FloatArray) -> FloatArray:
        """Return the Gaussian sd, or p/2 for revenue in [0, p], floored to keep 1/σ finite."""
        if self.sd is None:
            return np.maximum(actions, self._cheapest) / 2
        return np.full(np.shape(actions), self.sd)

    def best(self, thetas: FloatArray) -> FloatArray:
        """Return the best price of each curve, which is at or beside one of its turning points."""
        curves = self._basis.combined(thetas)
        candidates = self.prices.around(curves.turning_points())
        return _largest(candidates, curves.each_at(candidates))

    def most_telling(self, directions: FloatArray) -> FloatArray:
        """Return the price at which each curve is farthest from zero, in units of the noise."""
        curves = self._basis.combined(directions)
        points = curves.turning_points()
        if self.sd is None:
            kink = np.full((len(points), 1), self._cheapest)
            points = np.hstack([points, curves.turning_points_per_price(), kink])
        candidates = self.prices.around(points)
        signals = curves.each_at(candidates) / self.noise(candidates)
        return _largest(candidates, np.abs(signals))

    def rivals(
        self, leader: float, theta: FloatArray, epsilon: float, shapes: FloatArray
    ) -> FloatArray:
        """Return a price from every stretch on which no uᵀMu − (ε − ⟨u, θ⟩)² changes sign."""
        differences = self._basis.minus(self.features(np.array(leader)))
        cuts = _contours(differences.combined(-theta[None]), epsilon)
        if len(cuts):
            differences = differences.split(cuts)
        margin = differences.combined(theta[None]).minus(epsilon)
        squared = margin.squared_norm().coefficients
        excess = differences.quadratic_forms(shapes).coefficients - squared
        ends = np.union1d(
            RevenueCurves(margin.breaks, excess).zeros(), self.prices.neighbours(leader)
        )
        points = np.concatenate([ends, (ends[:-1] + ends[1:]) / 2, self._reference])
        return np.concatenate([self.prices.around(points), self.prices.neighbours(leader)])

    def grid(self) -> tuple[FloatArray, FloatArray]:
        """Return an even grid of the interval, or the list."""
        grid = self.prices.grid(INTERVAL_GRID if self.prices.listed is None else LIST_GRID)
        return grid, grid

    def label(self, answer: float) -> float:
        """Return the price."""
        return float(answer)


def _contours(gap: RevenueCurves, epsilon: float) -> FloatArray:
    """Return the prices at which the estimated `gap` falls through each of `_DEPTHS` of its size.

    Squaring a margin loses half its digits. Without breaks here, the zeros beside a peak would
    drown in the rounding of the piece's far end, and a rival between them would be missed.
    """
    levels = _DEPTHS * np.abs(gap.coefficients).max()
    levels = levels[levels > epsilon]
    if not len(levels):
        return levels
    excess = gap.combined(np.ones((len(levels), 1))).minus(levels)
    points = excess.zeros()
    return points[np.abs(excess.each_at(points)) < levels[:, None] / 2]


def _largest(candidates: FloatArray, values: FloatArray) -> FloatArray:
    return candidates[np.arange(len(candidates)), values.argmax(axis=1)]
