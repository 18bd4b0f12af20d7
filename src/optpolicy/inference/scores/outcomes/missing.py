"""An outcome with missing values, completed from the covariates and the outcomes that were seen.

This is the sequential augmented inverse-probability weighting of Robins, Rotnitzky and Zhao (1994)
and Bang and Robins (2005). docs/methods/scores.md has the formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.scores.models import BuiltIn
from optpolicy.inference.scores.outcomes.base import (
    FLOOR,
    Completed,
    Folding,
    Outcome,
    least_chance,
)
from optpolicy.inference.scores.outcomes.plain import Plain

SPARE_SHARE = 0.02  # of the values seen: setting aside so many widens an interval by 1%
RELATED_LEVEL = 0.1  # for all the incomplete outcomes together; a false lead costs only width
SCARCER_LEVEL = 0.01  # for one that is seen less often than this, and costs more


def measured(column: FloatArray) -> Outcome:
    """Return a column of numbers as the kind of outcome that it is."""
    return Missing(column) if np.isnan(column).any() else Plain(column)


@dataclass(frozen=True, eq=False)
class Missing(Plain):
    """A `column` that is NaN where the outcome was not recorded."""

    def complete(self, split: Folding, others: Sequence[Outcome]) -> Completed:
        """Complete it where the incomplete auxiliary outcomes are known, and then everywhere."""
        columns = [other.auxiliary for other in others]
        whole = [column for column in columns if not np.isnan(column).any()]
        partial, known = self._partial(columns, split)
        found = super().complete(split, others)
        if partial:
            found = _augmented(found, known, split, split.models.seeing(whole + partial))
        return _augmented(found, np.ones_like(known), split, split.models.seeing(whole))

    def _partial(
        self, columns: list[FloatArray], split: Folding
    ) -> tuple[list[FloatArray], BoolArray]:
        """Return the incomplete columns to use, and the rows in which all of them are known.

        Using one sets aside this outcome's values in the rows that lack it. So it must cost few,
        or be shown to predict which values are missing.
        """
        seen, known = self.seen, np.ones(len(self.column), bool)
        chosen: list[FloatArray] = []
        incomplete = [own for own in columns if np.isnan(own).any()]
        for column in sorted(incomplete, key=lambda own: np.isnan(own).sum()):
            both = known & ~np.isnan(column)
            cheap = (seen & ~both).sum() <= SPARE_SHARE * seen.sum()
            level = RELATED_LEVEL if np.isnan(column).sum() < (~seen).sum() else SCARCER_LEVEL
            related = _unrelated(column, seen, split.arms) < level / len(incomplete)
            if (cheap or related) and split.reaches(seen & both):
                known, chosen = both, [*chosen, column]
        return chosen, known


def _unrelated(column: FloatArray, seen: BoolArray, arms: IntArray) -> float:
    """Return the p-value of Σ n·r² over the arms, with r the column's correlation with `seen`."""
    statistics = []
    for arm in range(arms.max() + 1):
        own = (arms == arm) & ~np.isnan(column)
        if own.any() and np.ptp(column[own]) and seen[own].std():
            statistics.append(own.sum() * np.corrcoef(column[own], seen[own])[0, 1] ** 2)
    return float(chdtrc(len(statistics), sum(statistics))) if statistics else 1.0


def _augmented(before: Completed, among: BoolArray, split: Folding, models: BuiltIn) -> Completed:
    """Return μ + R·(y − μ)/q `among` some rows, and NaN elsewhere. R is 1 where y is known.

    Unless the predictors are shown to tell who lacks y, q is each arm's share and μ may shrink.
    """
    arms, known = split.arms, among & ~np.isnan(before.values)
    chances, (floors, least), informative = np.ones(len(arms)), np.zeros((2, len(arms))), False
    for arm in np.unique(arms[among & ~known]):
        own = among & (arms == arm)
        weights = None if models.weights is None else models.weights[own]
        chances[own] = usual = np.average(known[own], weights=weights)
        floors[own], least[own] = FLOOR * usual, least_chance(own.sum(), usual)
        if models.predicts(known.astype(float), own, split.folds):
            chances[own] = models.classify(np.where(own, known, -1), split.folds)[own, 1]
            informative = True
    means = models.regress(
        np.where(known, before.values, np.nan)[:, None],
        np.where(known, arms, -1),
        split.folds,
        unshrunk=informative,
    )[np.arange(len(arms)), arms, 0]
    inverse = 1 / np.maximum(chances, least)
    values = means + np.where(known, before.values - means, 0) * inverse
    return Completed(
        np.where(among, values, np.nan),
        before.weights * known * inverse,
        among * inverse * np.where(known, before.exposure, 1),
        np.maximum(before.unreachable, chances < floors),
    )
