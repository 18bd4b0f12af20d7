"""What a learner is told of the actions. It holds nothing of the true rewards."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.base import Contexts

Actions = NDArray[Any]


class Menu(Protocol):
    """Actions (prices, or indices) whose mean rewards are linear in their features.

    Any action may be played; the *answers* are those that may be recommended. The features are
    scaled so that one sample spread evenly over the actions has the information matrix I.
    """

    @property
    def anchors(self) -> Actions:
        """As many actions as there are features. Their rewards determine θ."""

    def features(self, actions: Actions) -> FloatArray:
        """Return φ(a), as [..., dimension]."""

    def noise(self, actions: Actions) -> FloatArray:
        """Return σ(a), the sub-Gaussian scale of each action's reward."""

    def best(self, thetas: FloatArray) -> Actions:
        """Return the answer with the largest ⟨φ(a), θ⟩, for each row θ."""

    def most_telling(self, directions: FloatArray) -> Actions:
        """Return the action with the largest |⟨φ(a), v⟩|/σ(a), for each row v."""

    def rivals(self, leader: Any, theta: FloatArray, epsilon: float, shapes: FloatArray) -> Actions:
        """Return answers enough to decide a claim about all of them.

        With u = φ(a) − φ(leader), the claim is that every answer a has uᵀMu ≤ (ε − ⟨u, θ⟩)² for
        some M in `shapes`.
        """

    def grid(self) -> tuple[Actions, Actions]:
        """Return the actions and the answers, thinned if there are too many to go through."""

    def label(self, answer: Any) -> float | int:
        """Return the price, or the policy's index, that an answer stands for."""


@dataclass(frozen=True, eq=False)
class Offer:
    """A proposal: play each sample at one of `actions`, drawn with `weights`.

    The batch that answers it has one row, and a column for each of `actions`.
    """

    actions: Actions
    weights: FloatArray
    size: int

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the weights, which are the same for every customer."""
        return np.tile(self.weights, (len(contexts), 1))


def spanning_rows(signals: FloatArray) -> NDArray[np.intp]:
    """Return rows that span the rest, taking each time the one farthest from those taken."""
    rows = []
    for _ in range(signals.shape[1]):
        row = np.einsum("ij,ij->i", signals, signals).argmax()
        rows.append(row)
        unit = signals[row] / np.linalg.norm(signals[row])
        signals = signals - np.outer(signals @ unit, unit)
    return np.array(rows)
