"""Ridge regressions that leave out one fold each, from a single pass over the rows."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from optpolicy.common.arrays import FloatArray

# Per training row, strongest first: from a constant fit down to nearly plain least squares.
_PENALTIES = np.concatenate([[1e6], np.logspace(1, -6, 15)])


@dataclass(frozen=True)
class FoldedRidge:
    """Each fold's sums of products of the columns (1, basis, targets), as [folds, side, side]."""

    moments: FloatArray
    features: int

    @classmethod
    def of(cls, basis: FloatArray, targets: FloatArray, folds: list[np.ndarray]) -> "FoldedRidge":
        """Summarise the rows that each entry of `folds` lists."""
        blocks = (np.column_stack([np.ones(len(own)), basis[own], targets[own]]) for own in folds)
        return cls(np.stack([block.T @ block for block in blocks]), basis.shape[1])

    def losses(self) -> FloatArray:
        """Return squared errors [fold, penalty, target], cross-validated among the other folds.

        So a fold has no say in the penalty of the model that predicts it.
        """
        total, split = self.moments.sum(axis=0), self.features + 1
        losses = np.zeros((len(self.moments), len(_PENALTIES), len(total) - split))
        for pair in combinations(range(len(self.moments)), 2):
            path = self._path(total - self.moments[pair[0]] - self.moments[pair[1]])
            for outer, inner in (pair, pair[::-1]):
                held = self.moments[inner]
                gradient = held[:split, :split] @ path - 2 * held[:split, split:]
                losses[outer] += (path * gradient).sum(axis=1)
        return np.round(losses / max(total[0, 0], 1), 10)  # rounding noise must not break ties

    def coefficients(self) -> FloatArray:
        """Return [fold, intercept and features, target], each fitted without its fold."""
        total = self.moments.sum(axis=0)
        chosen = self.losses().argmin(axis=1)
        targets = np.arange(chosen.shape[1])
        paths = (self._path(total - own) for own in self.moments)
        return np.stack(
            [path[best, :, targets].T for path, best in zip(paths, chosen, strict=True)]
        )

    def shared_penalties(self) -> FloatArray:
        """Return each fold's best penalty per row, if one must serve all the targets."""
        return _PENALTIES[self.losses().sum(axis=2).argmin(axis=1)]

    def _path(self, moments: FloatArray) -> FloatArray:
        """Return [penalty, intercept and features, target]. The intercept is not penalised."""
        moments = moments / max(moments[0, 0], 1)
        means, split = moments[0, 1:], self.features
        covariance = moments[1:, 1:] - np.outer(means, means)
        spread, axes = np.linalg.eigh(covariance[:split, :split])
        rotated = axes.T @ covariance[:split, split:]
        slopes = axes @ (rotated / (spread + _PENALTIES[:, None])[:, :, None])
        intercepts = means[split:] - means[:split] @ slopes
        return np.concatenate([intercepts[:, None], slopes], axis=1)
