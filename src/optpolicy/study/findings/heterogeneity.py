"""Whether the effect varies, among whom, and what the fitted rule rests on."""

from collections.abc import Iterator, Sequence

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.common.results import Reported
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.heterogeneity.importance import importance
from optpolicy.inference.heterogeneity.sequential import sequential_p_value
from optpolicy.inference.heterogeneity.subgroups import Subgroups
from optpolicy.inference.results import Interval
from optpolicy.study.findings.base import Findings
from optpolicy.study.findings.groups import Grouping
from optpolicy.study.summary import Heterogeneity, Subgroup


def heterogeneity(findings: Findings, groups: Sequence[Grouping]) -> Heterogeneity:
    """Return the finding. The tests share α equally, and the differences' band has its test's."""
    scores, alpha = findings.fit.scores, findings.study.alpha
    partitions, chosen = [own.partition for own in groups], findings.demands.usual is None
    found = Subgroups.of(scores, partitions, findings.reference, chosen)
    tests = {"subgroups": found.p_value()}
    if learned := findings.search.learned:
        tests["forecasts"] = sequential_p_value(scores, learned.stage, learned.forecasts)
    made = {name: p for name, p in tests.items() if p is not None}
    p_value = min(len(made) * min(made.values()), 1.0) if made else None
    return Heterogeneity(
        p_value=p_value,
        varies=p_value is not None and p_value < alpha,
        tests=made,
        against=findings.trial.labels[findings.reference],
        subgroups=list(_subgroups(findings, groups, found, alpha / max(len(made), 1))),
        importance=_importance(findings),
    )


def _subgroups(
    findings: Findings, groups: Sequence[Grouping], found: Subgroups, level: float
) -> Iterator[Subgroup]:
    def reported(own: Estimates, limits: FloatArray) -> Iterator[Reported]:
        means = findings.study.signs[0] * own.means.clip(*own.span) + 0.0
        for mean, ends in zip(means.tolist(), limits.T.tolist(), strict=True):
            yield Reported(estimate=mean, interval=findings.ends(Interval(*ends), 0))

    people = [
        {"covariate": own.covariate, "group": label, "rows": np.count_nonzero(own.codes == code)}
        for own in groups
        for code, label in enumerate(own.labels)
    ]
    effects = reported(found.effects, found.effect_limits(findings.study.alpha))
    differences = reported(found.differences, found.difference_limits(level))
    for group, arm, *both in zip(found.groups, found.arms, effects, differences, strict=True):
        label = findings.trial.labels[arm]
        yield Subgroup(**people[group], arm=label, effect=both[0], difference=both[1])


def _importance(findings: Findings) -> dict[str, float]:
    """A listed rule predicts, for each person, the mean scores of their leaf."""
    if learned := findings.search.learned:
        columns = list(dict.fromkeys(term.column for term in learned.gain.terms))
        return importance(
            learned.gain.gains, findings.trial.covariates[columns], findings.study.seed
        )
    judged, scores = findings.judged["policy"], findings.evidence.scores
    rule, count = judged.rule, len(judged.rule.leaves)
    leaf_of = rule.leaf_of(judged.values)
    totals = [np.bincount(leaf_of, own, count) for own in scores.weighted(scores.rewards(0)).T]
    masses = np.bincount(leaf_of, scores.weights, count)
    means = np.transpose(totals) / np.where(masses > 0, masses, np.inf)[:, None]
    gains, values = means[:, 1:] - means[:, :1], judged.values[list(rule.columns)]
    return importance(lambda rows: gains[rule.leaf_of(rows)], values, findings.study.seed)
