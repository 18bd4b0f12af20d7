"""Piecewise polynomials in the price, and where they vanish."""

from dataclasses import dataclass

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray

_NEGLIGIBLE = 1e-14  # of the largest coefficient: a leading one below this is rounding error


@dataclass(frozen=True, eq=False)
class RevenueCurves:
    """Several piecewise polynomials with common `breaks`.

    `coefficients` is [curves, pieces, powers]. Each piece is a polynomial in its own coordinate t,
    which runs from −1 to 1, so that the size of the prices does not affect the conditioning.
    """

    breaks: FloatArray
    coefficients: FloatArray

    def __call__(self, prices: FloatArray) -> FloatArray:
        """Return the value of every curve at each price, as [..., curves]."""
        pieces, local = self._located(np.asarray(prices))
        return _horner(self.coefficients.T.take(pieces, axis=1), local[..., None])

    def each_at(self, prices: FloatArray) -> FloatArray:
        """Return the values of each curve at its own row of `prices` [curves, points]."""
        pieces, local = self._located(prices)
        curves = np.arange(len(self.coefficients))[:, None]
        return _horner(self.coefficients.T[:, pieces, curves], local)

    def combined(self, weights: FloatArray) -> "RevenueCurves":
        """Return one weighted sum of the curves for each row of `weights`."""
        flat = weights @ self.coefficients.reshape(len(self.coefficients), -1)
        return RevenueCurves(self.breaks, flat.reshape(-1, *self.coefficients.shape[1:]))

    def minus(self, levels: FloatArray | float) -> "RevenueCurves":
        """Return each curve less a constant."""
        coefficients = self.coefficients.copy()
        coefficients[..., 0] -= np.reshape(levels, (-1, 1))
        return RevenueCurves(self.breaks, coefficients)

    def quadratic_forms(self, matrices: FloatArray) -> "RevenueCurves":
        """Return f(p)ᵀ M f(p) for each M in `matrices`, where f stacks the curves."""
        by_piece = self.coefficients.transpose(1, 2, 0)
        products = by_piece @ matrices[:, None] @ by_piece.transpose(0, 2, 1)
        powers = by_piece.shape[1]
        coefficients = np.zeros((*products.shape[:2], 2 * powers - 1))
        for power in range(powers):
            coefficients[..., power : power + powers] += products[..., power, :]
        return RevenueCurves(self.breaks, coefficients)

    def squared_norm(self) -> "RevenueCurves":
        """Return the sum of the squares of the curves."""
        return self.quadratic_forms(np.eye(len(self.coefficients))[None])

    def split(self, prices: FloatArray) -> "RevenueCurves":
        """Return the same curves with further breaks at `prices`."""
        breaks = np.union1d(self.breaks, prices)
        pieces = self._pieces(breaks[:-1])
        starts, ends = self._local(pieces, breaks[:-1]), self._local(pieces, breaks[1:])
        centres, radii = (ends + starts)[:, None] / 2, (ends - starts)[:, None] / 2
        coefficients = np.zeros_like(self.coefficients[:, pieces])
        for coefficient in self.coefficients.T[::-1]:  # Horner's rule at centre + radius·t
            coefficients = centres * coefficients + radii * np.roll(coefficients, 1, axis=-1)
            coefficients[..., 0] += coefficient[pieces].T
        return RevenueCurves(breaks, coefficients)

    def zeros(self) -> FloatArray:
        """Return prices [curves, points] among which are the breaks and every real zero.

        A complex zero counts by its real part, since rounding can push a real pair off the axis.
        """
        local = _roots(self.coefficients)
        low, high = self.breaks[:-1, None], self.breaks[1:, None]
        inside = (low + (high - low) * (local + 1) / 2).clip(low, high).reshape(len(local), -1)
        return np.concatenate([inside, self.breaks[None].repeat(len(local), axis=0)], axis=1)

    def turning_points(self) -> FloatArray:
        """Return prices [curves, points] between which each curve f is monotone."""
        return RevenueCurves(self.breaks, self._slopes()).zeros()

    def turning_points_per_price(self) -> FloatArray:
        """Return the same for f(p)/p, whose slope vanishes with p·f′ − f."""
        slopes = self._slopes()
        centres = (self.breaks[1:] + self.breaks[:-1]) / np.diff(self.breaks)
        numerators = -self.coefficients
        numerators[..., :-1] += centres[:, None] * slopes
        numerators[..., 1:] += slopes
        return RevenueCurves(self.breaks, numerators).zeros()

    def _located(self, prices: FloatArray) -> tuple[IntArray | int, FloatArray]:
        pieces = self._pieces(prices) if len(self.breaks) > 2 else 0
        return pieces, self._local(pieces, prices)

    def _pieces(self, prices: FloatArray) -> IntArray:
        return np.searchsorted(self.breaks[1:-1], prices, side="right")

    def _local(self, pieces: IntArray | int, prices: FloatArray) -> FloatArray:
        low, high = self.breaks[pieces], self.breaks[pieces + 1]
        return ((prices - low) - (high - prices)) / (high - low)

    def _slopes(self) -> FloatArray:
        return self.coefficients[..., 1:] * np.arange(1, self.coefficients.shape[-1])


def _horner(coefficients: FloatArray, points: FloatArray) -> FloatArray:
    """Return the values of polynomials whose `coefficients` are [powers, ...]."""
    values = np.zeros(())
    for coefficient in coefficients[::-1]:
        values = values * points + coefficient
    return values


def _roots(coefficients: FloatArray) -> FloatArray:
    """Return the real parts of the eigenvalues of a stack of polynomials' companion matrices.

    A vanishing leading coefficient is raised to the size of rounding error. That adds roots far
    outside [−1, 1], and lets polynomials of every degree share one call.
    """
    degree = coefficients.shape[-1] - 1
    if degree < 1:
        return coefficients[..., :0]
    floor = _NEGLIGIBLE * np.abs(coefficients).max(axis=-1, keepdims=True) + np.finfo(float).tiny
    leading = coefficients[..., -1:]
    row = -coefficients[..., -2::-1] / np.where(abs(leading) < floor, floor, leading)
    if degree == 2:  # the slope of a cubic, where nearly all of a learner's time would go
        half, constant = row[..., :1] / 2, row[..., 1:]
        spread = np.sqrt(np.maximum(half**2 + constant, 0))
        far = half + np.copysign(spread, half)  # no cancellation
        return np.concatenate([far, np.divide(-constant, far, out=half, where=spread > 0)], axis=-1)
    companion = np.zeros((*coefficients.shape[:-1], degree, degree))
    companion[..., 0, :] = row
    companion[..., np.arange(1, degree), np.arange(degree - 1)] = 1
    return np.linalg.eigvals(companion).real
