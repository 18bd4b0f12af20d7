"""The decision, the rules that it speaks of, and the frontiers."""

from typing import Any

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.decisions.caps import Cap, side
from optpolicy.inference.decisions.frontier import frontier
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.study.findings.base import Findings, Judged
from optpolicy.study.findings.confounding import confounding


def decision(findings: Findings) -> dict[str, Any]:
    """Return the verdict and its grounds. `reference` is the arm that effects are told against."""
    made, labels, usual = findings.decision, findings.trial.labels, findings.demands.usual
    bounds = made.bounds or [None] * len(findings.demands.caps)
    return {
        "verdict": made.verdict,
        "usual": None if usual is None else labels[usual],
        "reference": labels[_reference(findings) if usual is None else usual],
        "contenders": [labels[arm] for arm in made.contenders],
        "caps": [_cap(findings, *each) for each in zip(findings.demands.caps, bounds, strict=True)],
        "certified_arms": [labels[arm] for arm in made.certified_arms],
        "tolerance": findings.study.tolerance,
        "least_tolerance": made.least_tolerance,
        "confounding": confounding(findings) if findings.fit.overlap.estimated else None,
    }


def rule(findings: Findings, role: str) -> dict[str, Any] | None:
    """Return what one of the judged rules is, and what it will do."""
    if role not in findings.judged:
        return None
    judged, scores, labels = findings.judged[role], findings.evidence.scores, findings.trial.labels
    found, usual = judged.found, findings.demands.usual
    shares = np.bincount(found.picks, scores.weights, len(labels)) / scores.rows
    described = {
        "rule": judged.rule.rule,
        "outline": judged.rule.outline,
        "shares": dict(zip(labels, shares.tolist(), strict=True)),
        "outcomes": findings.by_outcome(found.outcomes, found.searched),
        "against": findings.against(found),
        "regret": found.regret,
        "beats_usual": None if usual is None else found.beats(usual),
        "leaves": _leaves(findings, judged),
    }
    return described | ({"caps": _caps_of_given(findings, judged)} if role == "given" else {})


def frontiers(findings: Findings) -> dict[str, Any]:
    """Return, for each subsidiary outcome, the best primary value under each cap on it."""
    study, sign, found = findings.study, findings.study.signs[0], {}
    for outcome, name in enumerate(study.reported[1:], 1):
        direction = side(findings.demands.caps, outcome)
        own = frontier(findings.evidence, outcome, study.alpha, direction)
        found[name] = {
            "side": "at_most" if direction > 0 else "at_least",
            "caps": (direction * own.caps).tolist(),
            "certified": _finite(sign * own.low),
            "estimate": _finite(sign * own.estimates),
            "possible": _finite(sign * own.high),
        }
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


def _cap(findings: Findings, cap: Cap, bound: float | None) -> dict[str, Any]:
    direction = cap.sign * findings.study.signs[cap.outcome]
    return {
        "outcome": findings.study.reported[cap.outcome],
        "side": "at_most" if direction > 0 else "at_least",
        "limit": direction * cap.limit + 0.0,
        "certified": None if bound is None else direction * bound + 0.0,
    }


def _caps_of_given(findings: Findings, judged: Judged) -> list[dict[str, Any]]:
    """One fixed rule needs no band, only a share of α for each cap."""
    one, caps = OnePolicy(findings.evidence.scores, judged.found.picks), findings.demands.caps
    z, described = one.student.pointwise(findings.study.alpha / max(len(caps), 1)), []
    for cap in caps:
        bound = cap.signed(one.estimate(cap.outcome)).upper(z)
        described.append(_cap(findings, cap, bound.item()) | {"met": cap.met_by(bound).item()})
    return described


def _leaves(findings: Findings, judged: Judged) -> list[dict[str, Any]]:
    """Return who is in each leaf, and their mean outcomes under each arm."""
    scores, labels, study = findings.evidence.scores, findings.trial.labels, findings.study
    leaf_of, weights = judged.rule.leaf_of(judged.values), scores.weighted(np.ones(scores.rows))

    def means(rows: BoolArray) -> dict[str, Any]:
        values = np.average(scores.values[rows], 0, weights[rows])
        values = values.clip(*np.transpose([scores.span(k) for k in range(scores.outcomes)]))
        by_arm = zip(labels, (values * study.signs + 0.0).tolist(), strict=True)
        return {label: dict(zip(study.reported, own, strict=True)) for label, own in by_arm}

    return [
        {
            "who": who,
            "arm": labels[arm],
            "rows": int(rows.sum()),
            "share": float(weights[rows].sum() / scores.rows),
            "means": means(rows),
        }
        for leaf, (who, arm) in enumerate(judged.rule.leaves)
        if (rows := leaf_of == leaf).any()
    ]


def _finite(values: FloatArray) -> list[float | None]:
    return [value if np.isfinite(value) else None for value in values.tolist()]
