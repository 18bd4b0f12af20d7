"""The decision, the rules that it speaks of, and the frontiers."""

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.decisions.caps import Cap, side
from optpolicy.inference.decisions.frontier import frontier
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.study.findings.base import Findings, Judged
from optpolicy.study.findings.confounding import confounding
from optpolicy.study.findings.forms import form
from optpolicy.study.findings.leaves import leaves
from optpolicy.study.summary import (
    CapSummary,
    DecisionSummary,
    FrontierSummary,
    GivenCap,
    GivenSummary,
    RuleSummary,
)


def decision(findings: Findings) -> DecisionSummary:
    """Return the verdict and its grounds."""
    made, labels, usual = findings.decision, findings.trial.labels, findings.demands.usual
    bounds = made.bounds or [None] * len(findings.demands.caps)
    return DecisionSummary(
        verdict=made.verdict,
        usual=None if usual is None else labels[usual],
        reference=labels[findings.reference],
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
    found, usual, worded = judged.found, findings.demands.usual, findings.worded(judged.rule)
    points = worded.points
    shares = np.bincount(found.picks, scores.weights, len(labels)) / scores.rows
    return RuleSummary(
        rule=worded.rule,
        outline=worded.outline,
        form=form(worded),
        points=None
        if points is None
        else points.groupby(level=0, sort=False).sum().to_dict("index"),
        shares=dict(zip(labels, shares.tolist(), strict=True)),
        outcomes=findings.by_outcome(found.outcomes, found.searched),
        against=findings.against(found),
        regret=found.regret,
        beats_usual=None if usual is None else found.beats(usual),
        leaves=leaves(findings, judged),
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
        evidence, alpha = findings.listed, study.alpha
        if any(cap.outcome == outcome for cap in findings.demands.may_bind):
            evidence, alpha = findings.evidence, findings.assessor.alpha
        own = frontier(evidence, outcome, alpha, direction)
        found[name] = FrontierSummary(
            side="at_most" if direction > 0 else "at_least",
            caps=(direction * own.caps).tolist(),
            certified=_finite(sign * own.low),
            estimate=_finite(sign * own.estimates),
            possible=_finite(sign * own.high),
        )
    return found


def _cap(findings: Findings, cap: Cap, bound: float | None) -> CapSummary:
    direction = cap.sign * findings.study.signs[cap.outcome]
    return CapSummary(
        outcome=findings.study.reported[cap.outcome],
        side="at_most" if direction > 0 else "at_least",
        limit=direction * cap.limit + 0.0,
        certified=None if bound is None else direction * bound + 0.0,
    )


def _finite(values: FloatArray) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
