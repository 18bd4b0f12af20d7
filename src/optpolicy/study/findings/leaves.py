"""Who is in each leaf of a rule, and what its arm does for them."""

from collections.abc import Sequence

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.heterogeneity.leaves import banded_effects, plain_effects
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
    evidence, labels, study = findings.evidence, findings.trial.labels, findings.study
    scores, searched = evidence.scores, judged.found.searched
    means = _means(findings, rows)
    rivals = np.where(np.arange(scores.arms) == arm, -np.inf, means[:, 0])
    other = int(rivals.argmax()) if arm == findings.reference else findings.reference
    effects: Sequence[Estimate] | None
    if rows.all():
        effects = judged.found.against[other]
    elif searched:
        closed = study.policies in POLICY_CLASSES
        effects = banded_effects(
            evidence, rows, arm, other, study.alpha, 0 if closed else len(judged.rule.leaves)
        )
    else:
        fixed = other == findings.demands.usual
        effects = plain_effects(
            scores, rows, arm, other, study.alpha / (1 if fixed else scores.arms - 1)
        )
    by_arm = zip(labels, (means * study.signs + 0.0).tolist(), strict=True)
    return LeafSummary(
        who=who,
        arm=labels[arm],
        rows=int(rows.sum()),
        share=float(scores.weighted(rows.astype(float)).mean()),
        means={label: dict(zip(study.reported, own, strict=True)) for label, own in by_arm},
        against=labels[other],
        effects=findings.by_outcome(effects, searched) if effects else None,
    )


def _means(findings: Findings, rows: BoolArray) -> FloatArray:
    """Return [arms, outcomes]."""
    scores = findings.evidence.scores
    values = np.average(scores.values[rows], 0, scores.weighted(np.ones(scores.rows))[rows])
    return np.asarray(values.clip(*np.transpose([scores.span(k) for k in range(scores.outcomes)])))
