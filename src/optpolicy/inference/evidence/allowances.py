"""What a policy's limits allow for beyond its standard error. See docs/methods/inference.md."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.residuals import Residuals, Support

SIZE_POWER = 4  # a sample that lacks the larger arm's tail also understates how much larger it is
_LEAST_CHANCE = 1e-300  # a tail that rounds to zero would make a limit infinite


@dataclass(frozen=True, eq=False)
class Allowances:
    """For each policy: how far one more extreme row would `rise` or `fall` it, and a least error.

    Its degrees of freedom are the entry of `degrees` for its `weakest` arm. Multipliers come on
    the scale of Student's law with the `overall` degrees.
    """

    rise: FloatArray
    fall: FloatArray
    least_errors: FloatArray
    weakest: IntArray
    degrees: FloatArray
    overall: float

    def __getitem__(self, policies: Any) -> Self:
        names = ("rise", "fall", "least_errors", "weakest")
        return replace(self, **{name: getattr(self, name)[policies] for name in names})

    def __neg__(self) -> Self:
        return replace(self, rise=self.fall, fall=self.rise)

    def multipliers(self, multiplier: float) -> FloatArray:
        """Return what stands for a multiplier at each policy's own degrees of freedom."""
        return -stdtrit(self.degrees, self._chance(multiplier))[self.weakest]

    def unseen(self, multiplier: float) -> FloatArray:
        """Return the rise from as many more extreme rows as Poisson's limit allows after none."""
        return -np.log(self._chance(multiplier)) * self.rise

    def _chance(self, multiplier: float) -> float:
        return max(float(stdtr(self.overall, -multiplier)), _LEAST_CHANCE)


def degrees_of_freedom(units: FloatArray, other: float | None, overall: float) -> FloatArray:
    """Return those of each arm's level, or Welch's for its difference from an `other` arm."""
    units = np.maximum(units, 2)
    if other is None:
        return (units - 1).clip(1, overall)
    pair = np.array(np.broadcast_arrays(units, max(other, 2)))
    return ((1 / pair).sum(axis=0) ** 2 / (1 / (pair**2 * (pair - 1))).sum(axis=0)).clip(1, overall)


def level_moves(
    own: Residuals, support: Support, means: FloatArray, steps: FloatArray
) -> list[FloatArray]:
    """Return the fall and the rise of levels. No row moves further than the outcome's extremes."""
    rooms = (means - own.extremes[0]).clip(0), (own.extremes[1] - means).clip(0)
    tails = np.full(2, np.ptp(own.span)) if own.binary else support.tails
    return [
        steps * np.maximum(room.clip(max=tail), (room * support.rows_per_unit).clip(max=joint))
        for room, tail, joint in zip(rooms, tails, support.cluster_tails, strict=True)
    ]


def difference_moves(
    own: Residuals, support: Support, means: FloatArray, steps: FloatArray, others: FloatArray
) -> list[FloatArray]:
    """Return the fall and the rise of differences. Tails that both sides share cancel.

    `steps` [2, policies] and `others` [2, 1] have each side's step, plain and by its arms' sizes.
    """
    down, up = np.maximum(support.tails, support.cluster_tails)
    ahead, behind = (steps - others).max(axis=0).clip(0), (others - steps).max(axis=0).clip(0)
    moves = [np.maximum(ahead * down, behind * up), np.maximum(ahead * up, behind * down)]
    size, larger = np.ptp(own.span), np.maximum(steps[0], others[0])
    if not np.isfinite(size):
        return moves
    reach = size if own.binary else support.tails.max()  # an event that neither side has shown
    rooms = (size + means).clip(0, reach), (size - means).clip(0, reach)
    return [np.maximum(move, larger * room) for move, room in zip(moves, rooms, strict=True)]
