"""An outcome that was seen in every row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.scores.outcomes.base import Completed, Folding, Outcome


@dataclass(frozen=True, eq=False)
class Plain(Outcome):
    """A `column` of numbers."""

    column: FloatArray

    @property
    def values(self) -> FloatArray:
        return self.column

    def complete(self, split: Folding, others: Sequence[Outcome]) -> Completed:
        ones = np.ones(len(self.column))
        return Completed(self.column, ones, ones, 0 * ones)
