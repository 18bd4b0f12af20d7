"""The document from which the JSON, the terminal's text and the report are all made."""

from collections.abc import Iterator
from importlib.metadata import version
from itertools import zip_longest
from platform import python_version
from typing import Any

import numpy as np

from optpolicy.inference.results import Subsidiary
from optpolicy.study.findings import decision
from optpolicy.study.findings.base import Findings
from optpolicy.study.findings.forms import nearest_tree
from optpolicy.study.findings.gain_curve import gain_curve
from optpolicy.study.findings.groups import Grouping, baseline, groupings
from optpolicy.study.findings.heterogeneity import heterogeneity
from optpolicy.study.findings.survival import survival_curves
from optpolicy.study.summary import (
    ArmSummary,
    ExtremeSummary,
    FittedSummary,
    Learning,
    OutcomeSummary,
    Plausible,
    PrimarySummary,
    RuleEstimates,
    RuleSummary,
    StudyDocument,
    StudySummary,
)

_LIBRARIES = ("optpolicy", "numpy", "scipy", "pandas", "scikit-learn")


def document(findings: Findings) -> StudyDocument:
    """Return the `summary` that users get, and what only the report needs."""
    groups = groupings(findings.trial, findings.study)
    return StudyDocument(
        summary=_summary(findings, groups),
        baseline=baseline(groups, findings.trial),
        landscape=_landscape(findings),
        survival=survival_curves(findings.fit, findings.trial, findings.study),
        study=_settings(findings),
        versions={"python": python_version()} | {name: version(name) for name in _LIBRARIES},
    )


def _summary(findings: Findings, groups: list[Grouping]) -> StudySummary:
    study, trial, judged = findings.study, findings.trial, findings.judged
    rules, advised = _rules(findings), judged.get("recommendation")
    subsidiary = dict(zip(study.reported[1:], findings.analysis.subsidiary, strict=True))
    listed, learned = findings.search.listed, findings.search.learned
    return StudySummary(
        confidence=1 - study.alpha,
        simultaneous=study.simultaneous,
        decision=decision.decision(findings),
        heterogeneity=heterogeneity(findings, groups),
        recommendation=rules.get("recommendation"),
        nearest_tree=nearest_tree(findings, advised) if advised else None,
        best_certified=rules.get("best_certified"),
        given=decision.given_rule(findings, judged["given"]) if "given" in judged else None,
        policy=FittedSummary(
            **dict(rules["policy"]),
            class_name=listed.name if listed and not learned else study.policies,
            class_size=len(findings.listed),
            splits=listed.splits if listed else {},
            learned=Learning(rows=learned.rows_learned_from, rules=findings.learned_rules)
            if learned
            else None,
        ),
        arms={label: _arm(findings, arm) for arm, label in enumerate(trial.labels)},
        primary=_primary(findings),
        subsidiary={
            name: {method: findings.ends(each, k) for method, each in found.intervals.items()}
            for k, (name, found) in enumerate(subsidiary.items(), 1)
        },
        one_step_trusted={name: bool(own.one_step_trusted) for name, own in subsidiary.items()},
        joint_searched=findings.full_joint,
        plausible=Plausible(
            count=findings.analysis.plausible_count,
            extremes={name: _extremes(findings, own) for name, own in subsidiary.items()},
        ),
        frontier=decision.frontiers(findings),
        gain_curve=gain_curve(findings),
        rows_used=len(trial.arms),
        rows_dropped=trial.exclusions.rows_read - len(trial.arms),
        probabilities_estimated=findings.fit.overlap.estimated,
        clusters=None if trial.clusters is None else len(np.unique(trial.clusters)),
        outcomes=_outcomes(findings),
        covariate_names={name: study.called(name) for name in map(str, trial.predictors)},
        exclusions=trial.exclusions,
        warnings=list(_warnings(findings)),
    )


def _rules(findings: Findings) -> dict[str, RuleSummary]:
    """Return the rules that were found, by role. One that has several roles is summarised once."""
    roles = {role: own for role, own in findings.judged.items() if role != "given"}
    distinct = {own.found: own for own in roles.values()}
    summaries = {found: decision.rule(findings, own) for found, own in distinct.items()}
    return {role: summaries[own.found] for role, own in roles.items()}


def _primary(findings: Findings) -> PrimarySummary:
    study, primary = findings.study, findings.analysis.primary
    gains = zip(findings.trial.labels, primary.gains, strict=True)
    return PrimarySummary(
        column=study.primary,
        better="lower" if study.lower_is_better else "higher",
        interval=findings.ends(primary.interval, 0),
        fitted_rule=findings.ends(findings.decision.fitted.outcomes[0].interval, 0),
        gain_over_everyone={label: (gain.low, gain.high) for label, gain in gains},
    )


def _extremes(findings: Findings, found: Subsidiary) -> dict[str, ExtremeSummary]:
    return {
        end: ExtremeSummary(
            rule=findings.worded(findings.search.rule(one.policy)).rule, estimate=one.subsidiary
        )
        for end, one in (("least", found.least), ("most", found.most))
    }


def _arm(findings: Findings, arm: int) -> ArmSummary:
    overlap, found = findings.fit.overlap, findings.decision.arms[arm]
    return ArmSummary(
        rows=int(overlap.rows[arm]),
        effective_rows=float(overlap.effective_rows[arm]),
        smallest_probability=float(overlap.smallest[arm]),
        everyone=findings.by_outcome(found.outcomes),
        against=findings.against(found),
        regret=found.regret,
    )


def _outcomes(findings: Findings) -> dict[str, OutcomeSummary]:
    """The arms' cost, which is known, comes after the outcomes that were measured."""
    return {
        column: OutcomeSummary(
            name=findings.study.called(column),
            binary=own is not None and own.is_rate,
            unseen={own.lost_as: 1 - own.seen.mean()} if own and not own.seen.all() else {},
        )
        for column, own in zip_longest(findings.study.reported, findings.trial.outcomes)
    }


def _warnings(findings: Findings) -> Iterator[str]:
    judged = findings.judged
    yield from findings.trial.warnings
    yield from findings.search.notes
    given, own = judged.get("given"), [each for role, each in judged.items() if role != "given"]
    if (
        given
        and given.rule.columns
        and any((given.found.picks == x.found.picks).all() for x in own)
    ):
        yield (
            "The given rule is one that this trial itself picks. If it was fitted on these rows, "
            "its intervals do not hold: read those of the recommended or the fitted rule."
        )


def _landscape(findings: Findings) -> RuleEstimates:
    bands, signs = findings.analysis.bands, findings.study.signs
    rows = bands.cloud()
    return RuleEstimates(
        estimates=(bands.estimates[rows] * signs).tolist(),
        plausible=bands.plausible[rows].tolist(),
        fitted=(bands.estimates[bands.best] * signs).tolist(),
    )


def _settings(findings: Findings) -> dict[str, Any]:
    """Return the study as a file would hold it. Models are named, as they cannot be written."""
    study, given = findings.study, findings.judged.get("given")
    described: dict[str, Any] = {
        key: " ".join(str(model).split())
        for key in ("outcome_model", "propensity_model", "score_model")
        if (model := getattr(study, key)) is not None
    }
    described["rule"] = given and given.rule.to_dict()
    return study.model_copy(update=described).model_dump(mode="json", exclude_none=True)
