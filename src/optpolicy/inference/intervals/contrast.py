"""The first stage of `contrast`: which policies cannot be told from the best.

Policy π is tested through T_π = max over π′ of (φ̂_π′ − φ̂_π) / s(π′, π). If π is optimal, T_π is
at most the same maximum of the errors alone, which the bootstrap copies. Each shortcut below
either keeps a policy or rejects it by a valid bound, so an optimal policy is lost with chance at
most `level`. docs/methods/inference.md has the argument.
"""

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.evidence import Progress, silent
from optpolicy.inference.evidence.paired import ROUNDING, PairedTest, Standings
from optpolicy.inference.evidence.student import tail_rank
from optpolicy.inference.results import Interval

FIRST_STAGE_SHARE = 0.3  # of α: a paired test gains more from its share than a band does
MOST_STUDENTISED = 20_000  # the full test holds every policy's draws: 160 MB at 2,000 draws
_BONFERRONI_SHARE = 0.1  # its critical value grows so slowly that a small share serves
_WORK = 3e10  # policies tested × rivals × draws: a few seconds
_TESTED_AT_ONCE = 64  # their draws and maxima stay in the cache


def plausible(standings: Standings, alpha: float, progress: Progress = silent) -> BoolArray:
    """Return the policies that pass. If not all can be tested, the most urgent ones are."""
    level, count = FIRST_STAGE_SHARE * alpha / 2, len(standings)
    test = PairedTest.of(standings, level)
    gaps, critical = np.maximum(-test.values - ROUNDING, 0), test.student.pointwise
    if count > MOST_STUDENTISED:
        passed = test.within_reach(gaps, (1 - _BONFERRONI_SHARE) * level)
        # No error is below the floor, so only the policies this far behind can fail.
        bonferroni = critical(_BONFERRONI_SHARE * level / count)
        behind = np.flatnonzero(passed & (gaps > bonferroni * test.floor**0.5))
        passed[behind] = gaps[behind] <= bonferroni * test.errors(standings.best, behind)
        return passed
    against_best = gaps / test.errors(standings.best, slice(None))
    passed = against_best <= critical(level / count)
    doubtful = np.flatnonzero(passed & (against_best > critical(level)))
    affordable = int(_WORK / (count * test.draws.count))
    tested = doubtful[np.argsort(-_urgency(standings)[doubtful], kind="stable")[:affordable]]
    passed[tested] = _studentised(standings, test, tested, level, progress)
    return passed


def interval(standings: Standings, outcome: int, passed: BoolArray, alpha: float) -> Interval:
    """Return one outcome's outermost limits among the policies that passed."""
    u = standings.student.pointwise((1 - FIRST_STAGE_SHARE) * alpha / 2)
    return standings.estimates[outcome][passed].limits(u)


def _urgency(standings: Standings) -> FloatArray:
    """Return how far each policy is from the fitted one on some subsidiary outcome, up to 1."""
    means = np.array([estimates.means for estimates in standings.estimates])[1:]
    distances = np.abs(means - means[:, [standings.best]])
    farthest = np.maximum(distances.max(axis=1, keepdims=True), np.finfo(float).tiny)
    return (distances / farthest).max(axis=0, initial=0)


def _studentised(
    standings: Standings, test: PairedTest, tested: IntArray, level: float, progress: Progress
) -> BoolArray:
    """Compare each tested policy's T_π with its own bootstrap copies."""
    draws, values, passed = test.draws, test.values, np.ones(len(tested), bool)
    if not len(tested):
        return passed
    rivals = draws.rows(slice(None))
    rivals -= draws.rows(
        standings.best
    )  # what all share would cost the differences their precision
    norms = np.einsum("ij,ij->i", rivals, rivals)
    for start in range(0, len(tested), _TESTED_AT_ONCE):
        some = tested[start : start + _TESTED_AT_ONCE]
        squares = norms[some, None] + norms - 2 * (rivals[some] @ rivals.T)
        weights = 1 / np.sqrt(np.maximum(squares / draws.count, test.floor))
        statistics = test.student.narrow(((values - values[some, None]) * weights).max(axis=1))
        copies = draws.rival_maxima(rivals, rivals[some], weights)
        larger = (copies >= statistics[:, None]).sum(axis=1)
        passed[start : start + len(some)] = larger >= tail_rank(level, draws.count)
        progress("Comparing policies", (start + len(some)) / len(tested))
    return passed
