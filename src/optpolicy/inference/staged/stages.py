"""Judge each change of a rule on the rows that it has not seen (after Jia, Imai and Li 2024).

The rule of stage t learns from the first t fifths of a trial, and the last is deployed. The changes
add up to that rule, and a row's weights rest on earlier rows' outcomes alone. So the weighted mean
of the scores is unbiased for the very rule that is deployed, whatever the learner.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.scores.folds import canonical_order, draw_folds

PARTS = 5  # learning from nine tenths gains little, and widens the intervals by up to 29%
SOFTNESS = 0.7  # of the last change in the predicted gains; the variance hardly depends on it
TAMED = 0.99  # the quantile at which changes are capped, as one wild covariate makes a wild one
_LOGISTIC = 1.702  # the logistic curve at this slope is within 0.01 of the normal one


def draw_stages(
    columns: list[FloatArray],
    later: list[FloatArray],
    arms: IntArray,
    clusters: IntArray | None,
    rng: np.random.Generator,
) -> tuple[IntArray, IntArray]:
    """Return a random order of the rows, and each row's fifth. Clusters stay whole.

    Neither depends on the order in which the rows come, but on their `columns` and, where
    those tie, on the `later` ones.
    """
    order, arms, units = canonical_order(columns, arms, clusters, later)
    stage = np.empty(len(order), np.intp)
    stage[order] = draw_folds(arms, units, PARTS, rng)
    return rng.permutation(order), stage


def stepping_stones(forecasts: Sequence[FloatArray]) -> list[FloatArray]:
    """Return a soft rule [rows, arms] for each stage's predicted values of the arms.

    A stage hedges by as much as its predictions have just moved, since they may move again.
    """
    stones, before = [], np.zeros_like(forecasts[0])
    for now in forecasts:
        squares = 2 * np.var(now - before, axis=1, ddof=1)
        moved = np.sqrt(squares.clip(max=np.quantile(squares, TAMED)).mean())
        if moved:
            stones.append(softmax(now * (_LOGISTIC / (SOFTNESS * moved)), axis=1))
        else:
            stones.append(stones[-1] if stones else softmax(before, axis=1))
        before = now
    return stones


def staged_weights(
    stage: IntArray, weights: FloatArray, stones: Sequence[FloatArray], picks: IntArray
) -> FloatArray:
    """Return [rows, arms]: the weights of the scores that estimate the rule which makes `picks`.

    `stones` are the soft rules of the earlier stages, and `weights` the rows' sampling weights.
    """
    arms = stones[0].shape[1]
    total = before = np.full((len(stage), arms), 1 / arms)
    for learned_from, now in enumerate([*stones, np.eye(arms)[picks]], 1):
        unseen = stage >= learned_from
        total = total + (now - before) * (unseen / np.average(unseen, weights=weights))[:, None]
        before = now
    return total
