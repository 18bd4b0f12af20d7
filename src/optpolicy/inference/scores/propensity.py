"""The probabilities of the arms: check stated ones, and describe the overlap."""

from dataclasses import dataclass

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.scores.outcomes.base import Completed

SCARCE = 0.1  # of the usual chance: a row that is seen there stands for ten usual ones
BARELY_REACHED = 3.0  # rows expected among the scarcest, who then have none once in twenty
FEWEST_DUE = 7.0  # rows expected, of which chance leaves none once in a thousand
UNEVEN = 1.1  # the variance that uneven chances cost, over that of even ones, past which it counts
_ROUNDING = 0.0101  # three arms typed as 0.33 each


@dataclass(frozen=True)
class Overlap:
    """How well each arm stands for the whole population. Tuples have one entry for each arm.

    `effective_rows` is Kish's (Σw)²/Σw² for the weights w = 1/probability of the arm's rows.
    `smallest` is the arm's least probability.
    """

    estimated: bool
    rows: tuple[int, ...]
    effective_rows: tuple[float, ...]
    smallest: tuple[float, ...]


def stated_probabilities(stated: FloatArray, arms: IntArray) -> FloatArray:
    """Return [rows, arms] from probabilities by arm, by row and arm, or of the arm received.

    In the last case, with more than two arms, those not received are NaN.
    """
    rows, count = len(arms), int(arms.max()) + 1
    if stated.shape not in ((count,), (rows,), (rows, count)):
        raise InputError(
            f"Give a probability for each of the {count} arms or each of the {rows:,} rows, "
            f"not an array of shape {stated.shape}."
        )
    outside = ~((stated > 0) & (stated < 1))
    if outside.any():
        raise InputError(
            f"Probabilities must lie strictly between 0 and 1, and {stated[outside][0]:g} does "
            "not. Every row needs some chance of every arm."
        )
    if stated.shape == (rows,):
        others = 1 - stated[:, None] if count == 2 else np.nan
        return np.where(arms[:, None] == np.arange(count), stated[:, None], others)
    totals = stated.sum(axis=-1, keepdims=True)
    worst = totals.flat[np.abs(totals - 1).argmax()]
    if abs(worst - 1) > _ROUNDING:
        raise InputError(f"The arms' probabilities must add up to 1, not {worst:g}.")
    return np.broadcast_to(stated / totals, (rows, count))


def describe_overlap(probabilities: FloatArray, arms: IntArray, *, estimated: bool) -> Overlap:
    """Summarise [rows, arms] probabilities, in which those of arms not received may be NaN."""
    weights = 1 / probabilities[np.arange(len(arms)), arms]
    rows, totals = np.bincount(arms), np.bincount(arms, weights)
    return Overlap(
        estimated=estimated,
        rows=tuple(rows.tolist()),
        effective_rows=tuple((totals**2 / np.bincount(arms, weights**2)).tolist()),
        smallest=tuple(np.nanmin(probabilities, axis=0).tolist()),
    )


def passed_over(
    probabilities: FloatArray, arms: IntArray, weights: FloatArray | None, clusters: IntArray | None
) -> BoolArray:
    """Mark [rows, arms] each arm's least likely rows, if they got it far less often than estimated.

    A smooth model leaves some chance to people who had none. Counts are in effective units.
    """
    masses = np.ones(len(arms)) if weights is None else weights
    totals = masses if clusters is None else np.bincount(clusters, masses)
    masses = masses * totals.sum() / (totals @ totals)
    marks = []
    for arm, own in enumerate(probabilities.T):
        rank = np.unique(own, return_inverse=True)[1]
        due, got = (np.bincount(rank, masses * each).cumsum() for each in (own, arms == arm))
        shortfall = np.where(due >= FEWEST_DUE, SCARCE * due - got, 0)
        marks.append((rank <= shortfall.argmax()) & (shortfall.max() > 0))
    return np.column_stack(marks)


def exposure(
    probabilities: FloatArray, unassignable: FloatArray, arms: IntArray, outcome: Completed
) -> FloatArray | None:
    """Return [rows, arms], the expected square of each row's weight, if the weights are uneven.

    The rare rows of great weight are usually absent from a sample, and so is their variance. That
    of the rows which the weights barely reach is added to it.
    """
    chosen = arms[:, None] == np.arange(probabilities.shape[1])
    received = probabilities[chosen][:, None]
    unstated = np.isnan(probabilities).any()
    inverse = chosen / received**2 if unstated else 1 / probabilities
    usual = chosen.mean(axis=0) if unstated else probabilities.mean(axis=0)
    seen, squares, unreached = (
        np.bincount(arms, own)
        for own in (outcome.weights > 0, outcome.exposure, outcome.unreachable)
    )
    costs = np.maximum(inverse.mean(axis=0) * usual, seen * squares / np.bincount(arms) ** 2)
    if costs.max() <= UNEVEN and not unreached.any() and not unassignable.any():
        return None
    of_seeing, of_arms = outcome.exposure.copy(), inverse.copy()
    for arm, own in enumerate(chosen.T):
        share = seen[arm] / own.sum()
        of_seeing[own] += _shared_error(of_seeing[own], outcome.unreachable[own], share)
        if not unstated:
            of_arms[:, arm] += _shared_error(inverse[:, arm], unassignable[:, arm], usual[arm])
    return of_arms + chosen * (of_seeing[:, None] - 1) / received**2


def _shared_error(inverse: FloatArray, floored: FloatArray, usual: float) -> FloatArray:
    """Return their number for the rows that are barely reached, and 0 for the others.

    One model speaks for all of them, so their errors add up, and do not average out.
    """
    scarce = np.sort(inverse[inverse * usual * SCARCE > 1])[::-1]
    fewest = scarce[np.cumsum(1 / scarce) <= BARELY_REACHED].min(initial=np.inf)
    barely = np.maximum(floored, inverse >= fewest)
    return barely * barely.sum()
