"""What evidence needs of some rules, however they were found: their estimates, and draws."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.policies import OnePolicy, Policies
from optpolicy.rules.tree import Node

Draws = NDArray[np.floating]

_LEAST_ERROR = 1e-4  # in units of the outcome's typical error: keeps rounding from being blown up


class Catalogue(Policies):
    """Numbered rules that differ on the sample. The first give everyone one arm each, in order."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def policy(self, row: int) -> Node:
        """Return the rule of this number."""

    @abstractmethod
    def picks(self, row: int) -> IntArray:
        """Return the arm that this rule gives to each row of the sample."""

    @abstractmethod
    def chain(self) -> IntArray | None:
        """Return the rules in order, if each spends more than the last, as by treating more.

        The order must not rest on the estimates. With two arms the other arm ends the chain.
        """

    def one(self, row: int) -> OnePolicy:
        """Return this rule alone, with the same estimates."""
        return OnePolicy(self.scores, self.picks(row))

    def is_fixed(self, row: int) -> bool:
        """Return whether this rule was in the catalogue before any outcome was seen."""
        return True

    def favourite(self) -> int | None:
        """Return the rule that a learner expects to be the best, if some were learned."""
        return None

    def merits(self, means: FloatArray) -> FloatArray:
        """Return what ranks the rules that pass a test, given their primary `means`."""
        return means

    def _differ_from(self, arm: int) -> FloatArray:
        return (np.arange(len(self)) != arm).astype(float)


class OutcomeDraws(ABC):
    """`count` draws of the errors of one outcome's means under every rule, as multiples of `unit`.

    Draws of different outcomes are joint: the same number is the same resampled trial.
    """

    count: int
    unit: float

    def weights(self, errors: FloatArray) -> Draws:
        """Return the factors that standardise draws which have these standard errors."""
        return (1 / np.maximum(errors / self.unit, _LEAST_ERROR)).astype(np.float32)

    @abstractmethod
    def rows(self, policies: IntArray | slice | int, draws: slice | int = slice(None)) -> Draws:
        """Return some draws of some policies."""

    @abstractmethod
    def largest(self, weights: Draws, origin: int | None = None) -> Draws:
        """Return each draw's maximum of weight × (a policy's error − that of policy `origin`)."""

    @abstractmethod
    def squares(self, policies: IntArray | slice, origin: int) -> FloatArray:
        """Return some policies' mean squares of their error less that of policy `origin`."""

    @abstractmethod
    def shortfalls(self, policies: IntArray | slice, gaps: FloatArray, top: Draws) -> IntArray:
        """Return the number of draws in which each policy is its gap or more below `top`."""

    @abstractmethod
    def rival_maxima(self, rivals: Draws, tested: Draws, weights: Draws) -> Draws:
        """Return, for each tested row and draw, the most that weight × (a rival − it) is, or 0."""

    @abstractmethod
    def raise_edge(
        self, other: Self, weights: Draws, supremum: Draws, t: Draws, u: Draws, allowed: int
    ) -> None:
        """Raise each `u` until no policy fails in more than `allowed` draws.

        With errors standardised by `weights` [policies, 2], a draw fails if the `supremum` or the
        policy's negated error is over `t`, or its error in the `other` outcome, either way, over u.
        """
