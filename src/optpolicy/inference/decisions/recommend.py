"""The rule to deploy, if the evidence supports one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.decisions.assessments import Assessment, Assessor
from optpolicy.inference.decisions.caps import Cap, certified_bounds, side
from optpolicy.inference.decisions.compliance import Compliance
from optpolicy.inference.decisions.hybrid import Chosen, least_lead
from optpolicy.inference.decisions.ladder import Ladder, Rung, Verdict
from optpolicy.inference.evidence.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Decision:
    """The `recommended` rule or none, beside the `fitted` rule and the single `arms`.

    `contenders` are the arms that no other is shown to beat. `bounds` has, for each cap, the
    recommended rule's certified limit, or the tightest cap that can be certified if they are unmet.
    `least_tolerance` is one that can be certified, if the one that was asked for cannot.
    `certified_arms` are the single arms that meet every demand, as the recommended rule does, and
    `best_certified` is the rule that did best of those that meet the caps.
    """

    verdict: Verdict
    recommended: Assessment | None
    fitted: Assessment
    arms: tuple[Assessment, ...]
    contenders: tuple[int, ...]
    bounds: tuple[float, ...] = ()
    least_tolerance: float | None = None
    certified_arms: tuple[int, ...] = ()
    best_certified: Assessment | None = None


def decide(
    assessor: Assessor,
    caps: Sequence[Cap] = (),
    tolerance: float | None = None,
    usual: int | None = None,
) -> Decision:
    """Recommend a rule. `tolerance` is a loss that is accepted for a better outcome 1."""
    evidence, level = assessor.evidence, assessor.alpha / max(len(caps), 1)
    ladder, arms = Ladder.of(evidence, assessor.alpha, usual), range(evidence.scores.arms)
    plain = tuple(map(assessor.arm, arms))
    compliance = Compliance(evidence, caps, level, plain)
    bounds, (safe, rivals) = compliance.bounds(), compliance.standing()
    rung = ladder.climb(safe, rivals)
    made = Decision(rung.verdict, None, assessor.fitted(), plain, rung.contenders)
    if not safe.any():
        return replace(made, bounds=_tightest(evidence, caps, bounds, level))
    best = ladder.best(safe)
    if caps:
        certified = tuple(arm for arm in arms if safe[arm])
        made = replace(made, certified_arms=certified, best_certified=assessor.searched(best))
    if tolerance is not None:
        made = _tolerated(assessor, made, tolerance, side(caps, 1), safe, best)
    elif rung.policy is not None:
        found = _assessed(assessor, made, rung, rung.policy)
        if evidence.catalogue.is_fixed(rung.policy):  # as the hybrid interval's proof needs
            found = assessor.given_that(found, _chosen(evidence, ladder, rung.policy, compliance))
        made = replace(made, recommended=found)
    policy = made.recommended.policy if made.recommended else None
    return made if policy is None else replace(made, bounds=tuple(float(b[policy]) for b in bounds))


def _assessed(assessor: Assessor, made: Decision, rung: Rung, policy: int) -> Assessment:
    """Return the intervals for the primary outcome that suit the way in which it was picked."""
    if rung.verdict in ("best_arm", "usual"):
        return assessor.arm(policy, chosen=rung.verdict == "best_arm")
    return made.fitted if policy == made.fitted.policy else assessor.searched(policy)


def _chosen(evidence: Evidence, ladder: Ladder, policy: int, compliance: Compliance) -> Chosen:
    """Return the test of whether a policy stays the recommendation when the estimates move."""
    leads = ladder.means[policy] - ladder.means
    spaced = ladder.means[policy] - np.maximum(leads, least_lead(evidence))
    behind = (leads >= -ladder.tie) & (np.arange(len(leads)) != policy)
    means, capped = np.where(behind, spaced, ladder.means), {cap.outcome for cap in compliance.caps}

    def along(slopes: Mapping[int, FloatArray], most: float) -> Callable[[float], bool]:
        matters = leads <= most * np.abs(slopes[0] - slopes[0][policy]) + ladder.tie
        matters[: evidence.scores.arms] = True  # no other rule can catch up with it
        near = np.flatnonzero(matters)
        fewer, own = replace(ladder, means=means).among(near), np.searchsorted(near, policy)

        def stays(x: float) -> bool:
            safe, rivals = compliance.standing({k: x * slopes[k] for k in capped})
            return bool(fewer.climb(safe[near], rivals, x * slopes[0][near]).policy == own)

        return stays

    return Chosen(evidence.catalogue.one(policy), sorted({0, *capped}), along)


def _tolerated(
    assessor: Assessor, made: Decision, tolerance: float, sign: int, safe: BoolArray, best: int
) -> Decision:
    """Recommend the safe rule with the least of `sign` × outcome 1, of those near the best."""
    regret, evidence = assessor.regret, assessor.evidence
    near = regret.least_within(tolerance, sign * evidence.estimates[1].means, safe)
    if near is None:
        least = regret.of(best)
        return replace(made, verdict="tolerance_unmet", least_tolerance=least, certified_arms=())
    arms = range(evidence.scores.arms)
    return replace(
        made,
        verdict="within_tolerance",
        recommended=assessor.searched(near),
        certified_arms=tuple(arm for arm in arms if safe[arm] and regret.of(arm) <= tolerance),
    )


def _tightest(
    evidence: Evidence, caps: Sequence[Cap], bounds: Sequence[FloatArray], level: float
) -> tuple[float, ...]:
    """Return each cap's least certified limit, with the others kept if any rule meets them."""
    met, everything, found = list(map(Cap.met_by, caps, bounds)), np.ones(len(evidence), bool), []
    for k, cap in enumerate(caps):
        others = reduce(and_, met[:k] + met[k + 1 :], everything)
        among = others if others.any() else everything
        limit = float(bounds[k][among].min())
        # A chain's levels depend on the cap, so make sure of the new one.
        again = certified_bounds(evidence, replace(cap, limit=limit), level)
        found.append(max(limit, float(again[among].min())))
    return tuple(found)
