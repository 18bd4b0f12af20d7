"""The decision, the rules that it speaks of, and the frontiers."""

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.decisions.caps import Cap, side
from optpolicy.inference.decisions.frontier import frontier
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.study.findings.base import Findings, Judged
from optpolicy.study.findings.confounding import confounding
from optpolicy.study.summary import (
    CapSummary,
    DecisionSummary,
    FrontierSummary,
    GivenCap,
    GivenSummary,
    LeafSummary,
    RuleSummary,
)


def decision(findings: Findings) -> DecisionSummary:
    """Return the verdict and its grounds."""
    made, labels, usual = findings.decision, findings.trial.labels, findings.demands.usual
    bounds = made.bounds or [None] * len(findings.demands.caps)
    return DecisionSummary(
        verdict=made.verdict,
        usual=None if usual is None else labels[usual],
        reference=labels[_reference(findings) if usual is None else usual],
        contenders=[labels[arm] for arm in made.contenders],
        caps=[_cap(findings, *each) for each in zip(findings.demands.caps, bounds, strict=True)],
        certified_arms=[labels[arm] for arm in made.certified_arms],
        tolerance=findings.study.tolerance,
        least_tolerance=made.least_tolerance,
        confounding=confounding(findings) if findings.fit.overlap.estimated else None,
    )


def rule(findings: Findings, judged: Judged) -> RuleSummary:
    """Return what one of the judged rules is, and what it will do."""
    scores, labels = findings.evidence.scores, findings.trial.labels
    found, usual = judged.found, findings.demands.usual
    shares = np.bincount(found.picks, scores.weights, len(labels)) / scores.rows
    return RuleSummary(
        rule=judged.rule.rule,
        outline=judged.rule.outline,
        shares=dict(zip(labels, shares.tolist(), strict=True)),
        outcomes=findings.by_outcome(found.outcomes, found.searched),
        against=findings.against(found),
        regret=found.regret,
        beats_usual=None if usual is None else found.beats(usual),
        leaves=_leaves(findings, judged),
    )


def given_rule(findings: Findings, judged: Judged) -> GivenSummary:
    """One fixed rule needs no band for the caps, only a share of α for each."""
    one, caps = OnePolicy(findings.evidence.scores, judged.found.picks), findings.demands.caps
    z, described = one.student.pointwise(findings.study.alpha / max(len(caps), 1)), []
    for cap in caps:
        bound = cap.signed(one.estimate(cap.outcome)).upper(z)
        own = _cap(findings, cap, bound.item())
        described.append(GivenCap(**dict(own), met=cap.met_by(bound).item()))
    return GivenSummary(**dict(rule(findings, judged)), caps=described)


def frontiers(findings: Findings) -> dict[str, FrontierSummary]:
    """Return, for each subsidiary outcome, the best primary value under each cap on it."""
    study, sign, found = findings.study, findings.study.signs[0], {}
    for outcome, name in enumerate(study.reported[1:], 1):
        direction = side(findings.demands.caps, outcome)
        own = frontier(findings.evidence, outcome, study.alpha, direction)
        found[name] = FrontierSummary(
            side="at_most" if direction > 0 else "at_least",
            caps=(direction * own.caps).tolist(),
            certified=_finite(sign * own.low),
            estimate=_finite(sign * own.estimates),
            possible=_finite(sign * own.high),
        )
    return found


def _reference(findings: Findings) -> int:
    """Without usual care: the safest arm if a cap binds, or else the strongest alternative."""
    made, caps = findings.decision, findings.demands.caps
    means = np.array([[each.value for each in arm.outcomes] for arm in made.arms])
    if caps and len(made.certified_arms) < len(made.arms):
        return int((caps[-1].sign * means[:, caps[-1].outcome]).argmin())
    if made.verdict == "undecided":
        return made.contenders[0]
    taken = made.recommended and made.recommended.policy
    return next(int(arm) for arm in np.argsort(-means[:, 0], kind="stable") if arm != taken)


def _cap(findings: Findings, cap: Cap, bound: float | None) -> CapSummary:
    direction = cap.sign * findings.study.signs[cap.outcome]
    return CapSummary(
        outcome=findings.study.reported[cap.outcome],
        side="at_most" if direction > 0 else "at_least",
        limit=direction * cap.limit + 0.0,
        certified=None if bound is None else direction * bound + 0.0,
    )


def _leaves(findings: Findings, judged: Judged) -> list[LeafSummary]:
    """Return who is in each leaf, and their mean outcomes under each arm."""
    scores, labels, study = findings.evidence.scores, findings.trial.labels, findings.study
    leaf_of, weights = judged.rule.leaf_of(judged.values), scores.weighted(np.ones(scores.rows))

    def means(rows: BoolArray) -> dict[str, dict[str, float]]:
        values = np.average(scores.values[rows], 0, weights[rows])
        values = values.clip(*np.transpose([scores.span(k) for k in range(scores.outcomes)]))
        by_arm = zip(labels, (values * study.signs + 0.0).tolist(), strict=True)
        return {label: dict(zip(study.reported, own, strict=True)) for label, own in by_arm}

    return [
        LeafSummary(
            who=who,
            arm=labels[arm],
            rows=int(rows.sum()),
            share=float(weights[rows].sum() / scores.rows),
            means=means(rows),
        )
        for leaf, (who, arm) in enumerate(judged.rule.leaves)
        if (rows := leaf_of == leaf).any()
    ]


def _finite(values: FloatArray) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
