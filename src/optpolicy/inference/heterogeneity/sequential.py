"""Do learned forecasts of the gain foretell it in rows that they have not seen? (Wager 2024)"""

import numpy as np
from scipy.special import ndtr

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.student import Student
from optpolicy.inference.scores.base import Scores

_FLAT = 1e-9  # of their size: forecasts or scores that vary less are constant but for rounding


def sequential_p_value(scores: Scores, stage: IntArray, forecasts: FloatArray) -> float:
    """Test that the effects are constant. `forecasts` [rows, arms] rest on earlier stages alone.

    Each stage's statistic is then standard normal given the past. Later ones have learned from
    more rows, so stage t has the weight √t.
    """
    stages = np.arange(1, stage.max() + 1)
    found = [_statistic(scores.take(stage == t), forecasts[stage == t]) for t in stages]
    return float(ndtr(-(np.sqrt(stages) @ found) / np.sqrt(stages.sum())))


def _statistic(scores: Scores, forecasts: FloatArray) -> float:
    """Return the covariance of scores and forecasts over its robust error, on the normal scale."""
    forecasts, rewards = _contrasts(scores, forecasts), _contrasts(scores, scores.rewards(0))
    if not forecasts.any() or not rewards.any():
        return 0.0
    products, student = (forecasts * rewards).sum(axis=1), Student.of(scores)
    spread = np.linalg.norm(scores.deviations(products)) * student.inflation
    # Where events are rare, those that would tell against the forecasts may be absent by chance.
    weighted = scores.weighted(forecasts)
    pooled = np.sqrt(np.sum((weighted.T @ weighted) * (rewards.T @ rewards)) / scores.rows)
    statistic = scores.weighted(products).sum() / max(spread, pooled)
    return float(student.narrow(np.array(statistic)).clip(-30, 30))


def _contrasts(scores: Scores, values: FloatArray) -> FloatArray:
    """Return values [rows, arms] without what all arms share in a row, or all rows in an arm."""
    centred = values - values.mean(axis=1, keepdims=True)
    centred = centred - scores.weighted(centred).mean(axis=0)
    return centred * (np.abs(centred).max() > _FLAT * np.abs(values).max())
