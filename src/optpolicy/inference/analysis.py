"""What can be said of the outcomes under the optimal policies."""

from collections.abc import Collection

import numpy as np
from scipy.special import stdtr

from optpolicy.common.errors import InputError, suggestion
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.student import Student
from optpolicy.inference.intervals import bands, contrast
from optpolicy.inference.intervals.primary import primary_intervals
from optpolicy.inference.results import (
    METHODS,
    Analysis,
    Estimate,
    Extreme,
    Interval,
    PolicyBands,
    Subsidiary,
)

_TOLERATED_MISS = 1.5  # times α, for `one_step` to be trusted


def intervals(
    evidence: Evidence,
    alpha: float = 0.05,
    methods: Collection[str] = METHODS,
    simultaneous: bool = False,
    full_joint: bool = True,
    gains: bool = True,
) -> Analysis:
    """Return 1 − α intervals for the outcomes under the policies that maximise the primary one.

    With `simultaneous`, the intervals of one method cover all subsidiary outcomes at once.
    Without `full_joint`, `joint` settles for the pair of `two_stage`.
    """
    _check_options(alpha, methods)
    outcomes = range(1, evidence.scores.outcomes)
    level = alpha / max(len(outcomes), 1) if simultaneous else alpha
    t, u = bands.two_stage_pair(evidence, level)
    table = PolicyBands(
        np.array([each.means for each in evidence.estimates]).T,
        np.array([each.errors for each in evidence.estimates]).T,
        contrast.plausible(evidence, level, evidence.progress),
        bands.overlapping(evidence, t),
        t,
        u,
        evidence.best,
        evidence.scores.arms,
        evidence.catalogue.policy,
    )
    subsidiary = []
    for outcome in outcomes:
        evidence.progress("Intervals", (outcome - 1) / len(outcomes))
        subsidiary.append(_subsidiary(evidence, table, outcome, level, methods, full_joint))
    primary = primary_intervals(evidence, alpha, gains)
    evidence.progress("Intervals", 1.0)
    return Analysis(primary, tuple(subsidiary), table)


def _subsidiary(
    evidence: Evidence,
    table: PolicyBands,
    outcome: int,
    alpha: float,
    methods: Collection[str],
    full_joint: bool,
) -> Subsidiary:
    estimates, z = evidence.estimates[outcome], evidence.student.pointwise(alpha / 2)
    own, region = estimates[[table.best]], None
    estimate = own.within(own.envelope(z))
    found = {
        "contrast": contrast.interval(evidence, outcome, table.plausible, alpha),
        "two_stage": bands.interval(evidence, outcome, table.t, table.u),
        "one_step": estimate.interval,
    }
    if "joint" in methods:
        found["joint"], region = bands.joint(evidence, outcome, alpha, full_joint)
    rows, means = np.flatnonzero(table.plausible), estimates.means
    least, most = (
        Extreme(table.policy(row), float(means[row]))
        for row in rows[[means[rows].argmin(), means[rows].argmax()]]
    )
    miss = _worst_miss(estimate, estimates[rows].limits(z), z, evidence.student)
    chosen = {method: found[method] for method in METHODS if method in methods}
    return Subsidiary(chosen, estimate, miss <= _TOLERATED_MISS * alpha, least, most, region)


def _worst_miss(estimate: Estimate, needed: Interval, z: float, student: Student) -> float:
    """Return how often a Wald interval of z errors misses, if its limits should be `needed`."""
    own = estimate.interval
    shortfalls = np.array([own.low - needed.low, needed.high - own.high])
    if not estimate.error:
        return float((shortfalls > 0).any())
    return float(stdtr(student.degrees, shortfalls / estimate.error - z).sum())


def _check_options(alpha: float, methods: Collection[str]) -> None:
    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie strictly between 0 and 1 (got {alpha:g}).")
    for method in methods:
        if method not in METHODS:
            raise InputError(
                f"Unknown method {method!r}.{suggestion(method, METHODS)} "
                f"Choose from {', '.join(METHODS)}."
            )
