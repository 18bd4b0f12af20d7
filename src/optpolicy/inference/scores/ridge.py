"""Ridge regressions that leave out one fold each, from a single pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray

# Per training row, strongest first: from a tenth of each slope to nearly plain least squares.
PENALTIES = np.logspace(1, -6, 15)


@dataclass(frozen=True)
class FoldedRidge:
    """Each fold's sums of products: `gram` of the columns, and `cross` of them with the targets.

    Column 0 is the intercept, and has no penalty. Any other's is divided by its `scales` squared.
    """

    gram: FloatArray
    cross: FloatArray
    scales: FloatArray

    @classmethod
    def of(
        cls, blocks: Sequence[FloatArray], targets: Sequence[FloatArray], scales: FloatArray
    ) -> "FoldedRidge":
        """Summarise each fold's columns and targets."""
        cross = [block.T @ own for block, own in zip(blocks, targets, strict=True)]
        return cls(np.array([block.T @ block for block in blocks]), np.array(cross), scales)

    def extended(
        self,
        blocks: Sequence[FloatArray],
        extra: Sequence[FloatArray],
        targets: Sequence[FloatArray],
        scales: FloatArray,
        target: int,
    ) -> "FoldedRidge":
        """Return the regression of one target on the `blocks` summarised here and `extra` ones."""
        added = FoldedRidge.of(extra, [own[:, [target]] for own in targets], scales)
        mixed = np.array([block.T @ own for block, own in zip(blocks, extra, strict=True)])
        return FoldedRidge(
            np.block([[self.gram, mixed], [mixed.mT, added.gram]]),
            np.concatenate([self.cross[..., [target]], added.cross], axis=1),
            np.concatenate([self.scales, scales]),
        )

    def fit(self, left_out: tuple[int, ...]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return losses [fold, target, penalty] and the best coefficients [fold, target, column].

        Both come from the other folds alone, among which the losses are cross-validated. So a fold
        has no say in the model that predicts it. A loss is a squared error, less a constant.
        Last come the coefficients at the same penalty without the next fold as well.
        """
        folds, columns, targets = self.cross.shape
        training, fits, held = _plan(folds, left_out)
        paths = self._paths(training)
        tried = paths[fits].reshape(len(fits), columns, -1)
        slack = (self.gram[held] @ tried).reshape(paths[fits].shape) - 2 * self.cross[
            held, ..., None
        ]
        losses = np.einsum("fcl,fcl->fl", tried, slack.reshape(tried.shape))
        losses = losses.reshape(len(left_out), folds - 1, targets, -1).sum(axis=1)
        losses = np.round(losses / self.gram[:, 0, 0].sum(), 10)  # noise must not break ties
        own = np.arange(len(left_out))[:, None]
        nested = fits[held == (np.repeat(left_out, folds - 1) + 1) % folds][:, None]
        each, best = np.arange(targets), losses.argmin(axis=2)
        return losses, paths[own, :, each, best], paths[nested, :, each, best]

    def _paths(self, training: FloatArray) -> FloatArray:
        """Return [fit, column, target, penalty], given each fit's folds as a row of 0s and 1s."""
        rows = training @ self.gram[:, 0, :1]
        shares = training / np.where(rows > 0, rows, 1)
        gram, cross = (
            (shares @ sums.reshape(len(sums), -1)).reshape(-1, *sums.shape[1:])
            for sums in (self.gram, self.cross)
        )
        means, scales = gram[:, 1:, :1], self.scales[1:, None]
        spread, axes = np.linalg.eigh((gram[:, 1:, 1:] - means * means.mT) * (scales * scales.T))
        axes *= scales
        rotated = axes.mT @ (cross[:, 1:] - means * cross[:, :1])
        shrunk = rotated[..., None] / (spread[..., None, None] + PENALTIES)
        width = cross.shape[2] * len(PENALTIES)
        slopes = axes @ shrunk.reshape(*spread.shape, width)
        intercepts = cross[:, :1].repeat(len(PENALTIES), axis=2) - means.mT @ slopes
        return np.concatenate([intercepts, slopes], axis=1).reshape(*cross.shape, -1)


@cache
def _plan(folds: int, left_out: tuple[int, ...]) -> tuple[FloatArray, IntArray, IntArray]:
    """Return the folds that each fit trains on, and each validation's fit and held-out fold.

    The first fits lack one of `left_out`. The rest lack two folds, and serve both of them.
    """
    pairs = [set(pair) for pair in combinations(range(folds), 2) if set(pair) & set(left_out)]
    lacking = [{fold} for fold in left_out] + pairs
    tests = [(outer, inner) for outer in left_out for inner in range(folds) if inner != outer]
    return (
        np.array([[fold not in own for fold in range(folds)] for own in lacking], dtype=float),
        np.array([lacking.index(set(test)) for test in tests]),
        np.array([inner for _, inner in tests]),
    )
