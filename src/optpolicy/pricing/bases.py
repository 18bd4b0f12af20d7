"""The polynomial and spline bases in which revenue is linear."""

from collections.abc import Sequence
from fractions import Fraction
from math import comb, factorial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, field_validator

from optpolicy.bandits.instances import MAX_MAGNITUDE
from optpolicy.common.errors import InputError
from optpolicy.common.validation import Strict
from optpolicy.pricing.curves import RevenueCurves
from optpolicy.pricing.prices import Prices

MAX_POWER, MAX_KNOTS = 8, 30  # the stopping rule finds roots at twice the degree, on every piece
_ROUNDING, _FAINTEST = 1e-13, 1e-6  # singular values: below the first is 0, above the second sound

Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE, strict=True)]


class Polynomial(Strict):
    """The given powers of the price."""

    kind: Literal["polynomial"]
    powers: list[Annotated[int, Field(ge=0, le=MAX_POWER, strict=True)]] = Field(min_length=1)

    @field_validator("powers")
    @classmethod
    def _distinct(cls, powers: list[int]) -> list[int]:
        if len(set(powers)) < len(powers):
            raise ValueError("a power appears twice")
        return powers

    @property
    def dimension(self) -> int:
        """The number of coefficients."""
        return len(self.powers)

    def span(self, low: float, high: float) -> RevenueCurves:
        """Return well-conditioned curves with the same span.

        Powers of prices in the thousands are collinear to within rounding error, so they are
        orthogonalised in exact arithmetic.
        """
        rows: list[np.ndarray] = []
        for row in self._expansions(low, high):
            for earlier in rows:
                row = row - earlier * (row @ earlier) / (earlier @ earlier)
            rows.append(row / abs(row).max())
        return RevenueCurves(np.array([low, high]), np.array(rows, dtype=float)[:, None])

    def curve(self, low: float, high: float, theta: Sequence[float]) -> RevenueCurves:
        """Return Σ θ_k p^k, summed exactly since its terms may cancel."""
        row = np.array([Fraction(value) for value in theta]) @ self._expansions(low, high)
        return RevenueCurves(np.array([low, high]), row.astype(float)[None, None])

    def _expansions(self, low: float, high: float) -> np.ndarray:
        """Return the exact coefficients in t of each power of p = centre + radius·t."""
        radius = (Fraction(high) - Fraction(low)) / 2
        centre = Fraction(low) + radius
        orders = range(max(self.powers) + 1)
        return np.array(
            [[comb(k, j) * centre ** (k - j) * radius**j for j in orders] for k in self.powers]
        )


class Spline(Strict):
    """The B-splines of a degree on the given interior knots, clamped at the two end prices."""

    kind: Literal["spline"]
    degree: int = Field(ge=1, le=5, strict=True)
    knots: list[Number] = Field(max_length=MAX_KNOTS)

    @property
    def dimension(self) -> int:
        """The number of coefficients."""
        return len(self.knots) + self.degree + 1

    def span(self, low: float, high: float) -> RevenueCurves:
        """Return the B-splines, by their Taylor expansions about the middle of each piece."""
        from scipy.interpolate import BSpline

        breaks = np.array([low, *self.knots, high])
        scaled = (breaks - low) / (high - low)
        radii = np.diff(scaled) / 2
        if radii.min() < 1 / MAX_MAGNITUDE:
            raise InputError(
                f"basis.knots must increase, and lie strictly between the lowest price ({low:g}) "
                f"and the highest ({high:g}). Give the interior knots only."
            )
        splines = BSpline(np.pad(scaled, self.degree, "edge"), np.eye(self.dimension), self.degree)
        terms = [
            splines(scaled[:-1] + radii, nu=order).T * radii**order / factorial(order)
            for order in range(self.degree + 1)
        ]
        return RevenueCurves(breaks, np.stack(terms, axis=-1))

    def curve(self, low: float, high: float, theta: Sequence[float]) -> RevenueCurves:
        """Return the spline with coefficients θ."""
        return self.span(low, high).combined(np.array([theta]))


def independent(basis: Polynomial | Spline, prices: Prices) -> RevenueCurves:
    """Return curves that span the basis on the allowed prices, and are independent on them.

    A short list may leave combinations that vanish at every price, which are dropped. One that
    only nearly vanishes could be neither dropped nor computed with safely.
    """
    span = basis.span(prices.low, prices.high)
    _, sizes, axes = np.linalg.svd(span(prices.spanning(span.breaks)), full_matrices=False)
    kept = sizes > _ROUNDING * sizes[0]
    if sizes[kept][-1] < _FAINTEST * sizes[0]:
        raise InputError(
            "The prices are spread too unevenly to tell the functions of this basis apart. Use a "
            "lower degree or fewer knots, or leave out outlying prices."
        )
    return span.combined(axes[kept])
