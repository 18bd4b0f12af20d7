"""Who is in each leaf of a rule, and what its arm does for them."""

from collections.abc import Sequence

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.heterogeneity.leaves import banded_effects, per_person, plain_effects
from optpolicy.inference.results import Estimate
from optpolicy.policies.registry import POLICY_CLASSES
from optpolicy.study.findings.base import Findings, Judged
from optpolicy.study.summary import LeafSummary


def leaves(findings: Findings, judged: Judged) -> list[LeafSummary]:
    """Return each leaf that holds someone. Its intervals allow for how the rule was found."""
    leaf_of = judged.rule.leaf_of(judged.values)
    return [
        _leaf(findings, judged, who, arm, rows)
        for leaf, (who, arm) in enumerate(findings.worded(judged.rule).leaves)
        if (rows := leaf_of == leaf).any()
    ]


def _leaf(findings: Findings, judged: Judged, who: str, arm: int, rows: BoolArray) -> LeafSummary:
    scores, labels, study = findings.evidence.scores, findings.trial.labels, findings.study
    unseen = rows & findings.held_out if findings.is_learned(judged) else rows
    means = _means(findings, unseen if unseen.any() else rows)
    rivals = np.where(np.arange(scores.arms) == arm, -np.inf, means[:, 0])
    other = int(rivals.argmax()) if arm == findings.reference else findings.reference
    effects = _effects(findings, judged, rows, arm, other)
    by_arm = zip(labels, (means * study.signs + 0.0).tolist(), strict=True)
    return LeafSummary(
        who=who,
        arm=labels[arm],
        rows=int(rows.sum()),
        share=float(scores.weighted(rows.astype(float)).mean()),
        means={label: dict(zip(study.reported, own, strict=True)) for label, own in by_arm},
        against=labels[other],
        effects=findings.by_outcome(effects, judged.found.searched) if effects else None,
    )


def _effects(
    findings: Findings, judged: Judged, rows: BoolArray, arm: int, other: int
) -> Sequence[Estimate] | None:
    """Unless the `other` arm is usual care it was chosen, and then all arms share α."""
    evidence, found, alpha = findings.evidence, judged.found, findings.assessor.alpha
    scores, listed = evidence.scores, findings.search.listed
    shared = alpha / (1 if other == findings.demands.usual else scores.arms - 1)
    if rows.all():
        return found.against[other]
    if found.policy is None:
        return plain_effects(scores, rows, arm, other, shared)
    if not findings.is_learned(judged):
        known = listed is not None and listed.name in POLICY_CLASSES
        count = 0 if known else len(judged.rule.leaves)
        return banded_effects(evidence, rows, arm, other, alpha, count)
    if (found.picks[~rows] == other).all():  # this leaf makes all of the rule's difference
        return per_person(scores, rows, arm, other, found.against[other])
    return plain_effects(
        scores, rows & findings.held_out, arm, other, shared / findings.learned_rules
    )


def _means(findings: Findings, rows: BoolArray) -> FloatArray:
    """Return [arms, outcomes]."""
    scores = findings.evidence.scores
    values = np.average(scores.values[rows], 0, findings.trial.unit_weights[rows])
    return np.asarray(values.clip(*np.transpose([scores.span(k) for k in range(scores.outcomes)])))
