"""`two_stage` and `joint`: keep the policies whose band reaches the best lower limit.

Both are from Li, Nassif and Luedtke (arXiv 2401.04265). They differ only in the multipliers t, of
the primary outcome's errors, and u, of the subsidiary outcome's.
"""

import numpy as np
from scipy.special import ndtri

from optpolicy.common.arrays import BoolArray
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.paired import ROUNDING
from optpolicy.inference.evidence.student import tail_rank
from optpolicy.inference.results import Interval, Region

FIRST_STAGE_SHARE = 0.2  # of α: the paper's β = 0.01 at α = 0.05
MOST_SEARCHED = 100_000  # policies: about a second for each outcome
_EDGE_POINTS = 24  # all that 1,000 draws can tell apart at α = 0.05


def two_stage_pair(evidence: Evidence, alpha: float) -> tuple[float, float]:
    """Return the (t, u) that spend β on the first stage and α − β on the second."""
    beta = FIRST_STAGE_SHARE * alpha
    return evidence.critical(beta / 2, 0), evidence.student.pointwise((alpha - beta) / 2)


def overlapping(evidence: Evidence, t: float) -> BoolArray:
    """Return the policies whose upper limit reaches the largest lower limit."""
    means, margins = evidence.estimates[0].means, t * evidence.estimates[0].errors
    return means + margins >= (means - margins).max() - ROUNDING * evidence.unit


def interval(evidence: Evidence, outcome: int, t: float, u: float) -> Interval:
    """Return the outermost limits of one subsidiary outcome among the policies that t keeps."""
    return evidence.estimates[outcome][overlapping(evidence, t)].envelope(u)


def joint(
    evidence: Evidence, outcome: int, alpha: float, search: bool = True
) -> tuple[Interval, Region]:
    """Return the shortest interval among the feasible (t, u) and the two-stage pair.

    Without `search` it settles for the two-stage pair.
    """
    widen, two_stage = evidence.student.widen, two_stage_pair(evidence, alpha)
    edge = _edge(evidence, outcome, alpha) if search else []
    pairs = [*((widen(t), widen(u)) for t, u in edge), two_stage]
    intervals = [interval(evidence, outcome, *pair) for pair in pairs]
    widths = np.array([each.width for each in intervals])
    chosen, (t, u) = int(widths.argmin()), np.array(pairs).T
    return intervals[chosen], Region(t[:-1], u[:-1], widths[:-1], pairs[chosen], two_stage)


def _edge(evidence: Evidence, outcome: int, alpha: float) -> list[tuple[float, float]]:
    """For some t, the least u with P(sup G ≤ t, G_π ≥ −t, ±G̃_π ≤ u) ≥ 1 − α/2 for all π."""
    supremum = evidence.band(0).copies
    allowed, pointwise = tail_rank(alpha / 2, len(supremum)) - 1, -ndtri(alpha / 2)
    if allowed < 1:
        return []
    ranks = np.linspace(1, allowed, min(allowed, _EDGE_POINTS)).round().astype(int)
    t = np.unique(np.maximum(np.sort(supremum)[-ranks], np.float32(pointwise)))
    u = np.full_like(t, pointwise)
    draws = {k: evidence.draws(k) for k in (0, outcome)}
    weights = np.column_stack(
        [own.weights(evidence.estimates[k].errors) for k, own in draws.items()]
    )
    draws[0].raise_edge(draws[outcome], weights, supremum, t, u, allowed)
    return [pair for pair in zip(t.tolist(), u.tolist(), strict=True) if np.isfinite(pair[1])]
