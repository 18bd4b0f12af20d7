"""What one arm does in place of another, for the people in one leaf of a rule."""

from collections.abc import Sequence

import numpy as np

from optpolicy.common.arrays import BoolArray
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.heterogeneity.subgroups import LEAST_UNITS
from optpolicy.inference.results import Estimate, Interval
from optpolicy.inference.scores.base import Scores


def plain_effects(
    scores: Scores, rows: BoolArray, arm: int, other: int, alpha: float
) -> Sequence[Estimate] | None:
    """Return each outcome's effect in a leaf that owes nothing to these rows' outcomes."""
    if not _supported(scores, rows, arm, other):
        return None
    one = OnePolicy(scores.take(rows), arm)
    found = (one.estimate(outcome, other) for outcome in range(scores.outcomes))
    return [own.within(own.limits(one.student.pointwise(alpha / 2))) for own in found]


def banded_effects(
    evidence: Evidence, rows: BoolArray, arm: int, other: int, alpha: float, leaves: int = 0
) -> Sequence[Estimate] | None:
    """Return the same for a leaf of any rule in the class, from the band of the class.

    It holds the rule that gives `arm` in this leaf and `other` elsewhere. For a class that may not,
    give the number of a rule's `leaves`, and the union is taken over all leaves and pairs of arms.
    """
    scores, found = evidence.scores, []
    if not _supported(scores, rows, arm, other):
        return None
    one, arms = OnePolicy(scores, np.where(rows, arm, other)), scores.arms
    level = alpha / (2 if arms == 2 else 2 * arms)
    for outcome in range(scores.outcomes):
        critical = (
            evidence.student.pointwise(alpha / (len(evidence) * leaves * arms * (arms - 1)))
            if leaves
            else max(evidence.critical(level, outcome, each) for each in (arm, other))
        )
        own = evidence.floored(one, outcome, other)
        found.append(own.within(own.limits(critical)))
    return per_person(scores, rows, arm, other, found)


def per_person(
    scores: Scores, rows: BoolArray, arm: int, other: int, changes: Sequence[Estimate]
) -> Sequence[Estimate]:
    """Return the effects in a leaf, given the `changes` that they make to the means of all rows."""
    share, found = float(scores.weighted(rows.astype(float)).mean()), []
    for outcome, change in enumerate(changes):
        if outcome >= len(scores.residuals):  # an arm's cost is known
            cost = float(scores.values[0, arm, outcome] - scores.values[0, other, outcome])
            found.append(Estimate(cost, 0.0, Interval(cost, cost)))
            continue
        reach = np.ptp(scores.span(outcome))
        scaled = np.array([change.value, *change.interval.to_list()]) / share
        value, low, high = scaled.clip(-reach, reach).tolist()
        found.append(Estimate(value, change.error / share, Interval(low, high)))
    return found


def _supported(scores: Scores, rows: BoolArray, arm: int, other: int) -> bool:
    """Whether enough independent units of the leaf show the primary outcome under both arms."""
    own = scores.residuals[0]
    totals = (scores.totals(own.leverage * (rows & (own.arms == each))) for each in (arm, other))
    return all(each.sum() ** 2 > (LEAST_UNITS - 1e-6) * (each @ each) for each in totals)
