"""Ridge regressions of any target on the same rows, with and without each fold."""

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.learning.sums import Sum

# For each row, on terms of unit variance. At the top the slopes are a hundredth of their raw size:
# no longer of use, but still a ranking.
PENALTIES = np.geomspace(1e-3, 1e2, 11)


class Ridge:
    """Weighted regressions on `inputs` [rows, terms], penalised in units of their `scales`."""

    def __init__(
        self, inputs: FloatArray, scales: FloatArray, weights: FloatArray, folds: IntArray
    ) -> None:
        self._shares, self._scales = weights / weights.sum(), scales
        self._means = self._shares @ inputs
        self._members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        self._blocks = [(inputs[rows] - self._means) / scales for rows in self._members]
        both = zip(self._blocks, self._members, strict=True)
        grams = [block.T * self._shares[rows] @ block for block, rows in both]
        whole = np.sum(grams, axis=0)
        self._whole, *self._without = (np.linalg.eigh(whole - own) for own in (0, *grams))

    def validated(self, target: FloatArray) -> tuple[FloatArray, float]:
        """Return the out-of-fold predictions of a centred target, and the best penalty for them."""
        crosses, predictions = self._crosses(target), np.empty((len(target), len(PENALTIES)))
        for fold, rows in enumerate(self._members):
            slopes = _slopes(*self._without[fold], crosses.sum(axis=0) - crosses[fold], PENALTIES)
            predictions[rows] = self._blocks[fold] @ slopes
        best = (self._shares @ (predictions - target[:, None]) ** 2).argmin()
        return predictions[:, best], float(PENALTIES[best])

    def fitted(self, target: FloatArray, penalty: float = PENALTIES[0]) -> Sum:
        """Return the regression on all rows."""
        cross = self._crosses(target).sum(axis=0)
        slopes = _slopes(*self._whole, cross, np.array([penalty]))[:, 0] / self._scales
        return Sum(float(self._shares @ target - self._means @ slopes), slopes)

    def _crosses(self, target: FloatArray) -> FloatArray:
        both = zip(self._members, self._blocks, strict=True)
        return np.array([(self._shares[rows] * target[rows]) @ block for rows, block in both])


def _slopes(
    spread: FloatArray, axes: FloatArray, cross: FloatArray, penalties: FloatArray
) -> FloatArray:
    return np.asarray(axes @ ((cross @ axes)[:, None] / (spread[:, None] + penalties)))
