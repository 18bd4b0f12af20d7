"""Scenarios with one covariate, uniform on [−1, 1]."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np
from scipy.special import ndtr

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scenarios.base import Rule, SimulatedTrial, Truth

NOISE = 0.25  # the talk's
_NODES = 32  # of the quadrature between two cut points: exact to rounding on smooth curves
_SHARED_VARIANCE = 0.3  # the part of the noise that the rows of a cluster share: a strong link

Curve = Callable[[FloatArray], FloatArray]


def effects(primary: FloatArray, subsidiary: FloatArray) -> FloatArray:
    """Return the means [rows, 2, 2] of a control with mean 0 and an arm with these effects."""
    means = np.zeros((len(primary), 2, 2))
    means[:, 1, 0], means[:, 1, 1] = primary, subsidiary
    return means


def tilted(x: FloatArray, slope: float = 0.1) -> FloatArray:
    """Return the probabilities of two arms, with P(A = 1 | x) = ½ + slope·x."""
    return 0.5 + slope * np.column_stack([-x, x])


def even(x: FloatArray) -> FloatArray:
    """Return the probabilities of two arms that are equally likely."""
    return tilted(x, 0)


def binary(means: FloatArray, normal: FloatArray) -> FloatArray:
    """Return events with these chances."""
    return (ndtr(normal) < means).astype(float)


def gaussian(means: FloatArray, normal: FloatArray) -> FloatArray:
    """Add noise of standard deviation ¼."""
    return means + NOISE * normal


def linked(own: FloatArray, common: FloatArray, shared: float = _SHARED_VARIANCE) -> FloatArray:
    """Return standard normal noise, from the rows' own and their clusters'."""
    return np.sqrt(1 - shared) * own + np.sqrt(shared) * common


@dataclass(frozen=True)
class Line:
    """`means` maps x to [rows, arms, 2], and `chances` maps it to [rows, arms].

    `noise` makes outcomes of their means and standard normal draws, and must keep the means.
    The models see `predictor(x)`. With `cluster_size`, a cluster's rows have one arm and a
    `shared` part of their noise's variance, so `chances` must not depend on x.
    """

    means: Curve
    chances: Curve = tilted
    noise: Callable[[FloatArray, FloatArray], FloatArray] = gaussian
    policies: Literal["threshold", "stump"] = "threshold"
    points: int = 501
    predictor: Curve = np.asarray
    chances_known: bool = True
    cluster_size: int | None = None
    shared: float = _SHARED_VARIANCE

    @property
    def cuts(self) -> FloatArray:
        """Even points of [−1, 1]."""
        return np.linspace(-1, 1, self.points)

    def draw(self, rows: int, rng: np.random.Generator) -> SimulatedTrial:
        """Return a trial of this many rows."""
        x = rng.uniform(-1, 1, rows)
        lots, normal, clusters = rng.random(rows), rng.standard_normal((rows, 2)), None
        chances = self.chances(x)
        if self.cluster_size:
            clusters = np.arange(rows) // self.cluster_size
            count = clusters[-1] + 1
            # Clusters are few, so draw the arms as a trial would: in their stated proportions.
            lots = ((rng.permutation(count) + rng.random()) / count)[clusters]
            normal = linked(normal, rng.standard_normal((count, 2))[clusters], self.shared)
        arms = (lots[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
        return SimulatedTrial(
            covariates=x[:, None],
            predictors=self.predictor(x).reshape(rows, -1),
            arms=arms,
            outcomes=self.noise(self.means(x)[np.arange(rows), arms], normal),
            probabilities=chances if self.chances_known else None,
            clusters=clusters,
        )

    def truth(self) -> Truth:
        """Integrate between the cut points, by Gauss-Legendre quadrature."""
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)
        cuts, half = self.cuts, 1 / (self.points - 1)
        means = self.means((cuts[:-1, None] + half * (nodes + 1)).ravel())
        cells = np.tensordot(weights, means.reshape(self.points - 1, _NODES, -1, 2), (0, 1))
        cells, nothing = cells * half / 2, np.zeros_like(cells[:1])
        below = np.concatenate([nothing, cells.cumsum(axis=0)])
        above = np.concatenate([cells[::-1].cumsum(axis=0)[::-1], nothing])
        arms = range(means.shape[1])
        pairs = [(0, 1)] if self.policies == "threshold" else list(product(arms, arms))

        def rule(index: int) -> Rule:
            (left, right), cut = pairs[index // self.points], cuts[index % self.points]

            def assign(covariates: FloatArray) -> IntArray:
                return np.where(covariates[:, 0] > cut, right, left)

            return assign

        return Truth(np.concatenate([below[:, a] + above[:, b] for a, b in pairs]), rule)
