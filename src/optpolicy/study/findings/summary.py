"""The document from which the JSON, the terminal's text and the report are all made."""

from collections.abc import Iterator
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from optpolicy.inference.results import Subsidiary
from optpolicy.study.findings import decision
from optpolicy.study.findings.base import Findings
from optpolicy.study.scores import survival_curves
from optpolicy.tables.labels import name_key

FORMAT_VERSION = 1
_LIBRARIES = ("optpolicy", "numpy", "scipy", "pandas", "scikit-learn")


def document(findings: Findings) -> dict[str, Any]:
    """Return the `summary` that users get, and what only the report needs."""
    return {
        "summary": _summary(findings),
        "landscape": _landscape(findings),
        "survival": survival_curves(findings.fit, findings.trial, findings.study),
        "study": _settings(findings),
        "versions": {"python": python_version()} | {name: version(name) for name in _LIBRARIES},
    }


def _summary(findings: Findings) -> dict[str, Any]:
    study, trial = findings.study, findings.trial
    searched = {
        "class": study.policies,
        "class_size": len(findings.evidence),
        "splits": findings.search.splits,
    }
    return {
        "format_version": FORMAT_VERSION,
        "confidence": 1 - study.alpha,
        "simultaneous": study.simultaneous,
        "decision": decision.decision(findings),
        "recommendation": decision.rule(findings, "recommendation"),
        "best_certified": decision.rule(findings, "best_certified"),
        "given": decision.rule(findings, "given"),
        "policy": (decision.rule(findings, "policy") or {}) | searched,
        "arms": {label: _arm(findings, arm) for arm, label in enumerate(trial.labels)},
        **_under_the_best_rule(findings),
        "frontier": decision.frontiers(findings),
        "gain_curve": findings.search.gain_curve(findings.evidence),
        "rows_used": len(trial.arms),
        "rows_dropped": trial.exclusions["rows_read"] - len(trial.arms),
        "probabilities_estimated": findings.fit.overlap.estimated,
        "clusters": None if trial.clusters is None else len(np.unique(trial.clusters)),
        "outcomes": _outcomes(findings),
        "exclusions": trial.exclusions,
        "warnings": list(_warnings(findings)),
    }


def _under_the_best_rule(findings: Findings) -> dict[str, Any]:
    study, analysis, primary = findings.study, findings.analysis, findings.analysis.primary
    subsidiary = dict(zip(study.reported[1:], analysis.subsidiary, strict=True))
    gains = zip(findings.trial.labels, primary.gains, strict=True)
    return {
        "primary": {
            "column": study.primary,
            "better": "lower" if study.lower_is_better else "higher",
            "interval": findings.ends(primary.interval, 0),
            "fitted_rule": findings.ends(primary.fitted, 0),
            "gain_over_everyone": {label: gain.to_list() for label, gain in gains},
        },
        "subsidiary": {
            name: {method: findings.ends(each, k) for method, each in found.intervals.items()}
            for k, (name, found) in enumerate(subsidiary.items(), 1)
        },
        "one_step_trusted": {name: bool(own.one_step_trusted) for name, own in subsidiary.items()},
        "joint_searched": findings.full_joint,
        "plausible": {
            "count": analysis.plausible_count,
            "extremes": {name: _extremes(findings, own) for name, own in subsidiary.items()},
        },
    }


def _extremes(findings: Findings, found: Subsidiary) -> dict[str, Any]:
    return {
        end: {"rule": findings.search.rule(one.policy).rule, "estimate": one.subsidiary}
        for end, one in (("least", found.least), ("most", found.most))
    }


def _arm(findings: Findings, arm: int) -> dict[str, Any]:
    overlap, found = findings.fit.overlap, findings.decision.arms[arm]
    return {
        "rows": int(overlap.rows[arm]),
        "effective_rows": float(overlap.effective_rows[arm]),
        "smallest_probability": float(overlap.smallest[arm]),
        "everyone": findings.by_outcome(found.outcomes),
        "against": findings.against(found),
        "regret": found.regret,
    }


def _outcomes(findings: Findings) -> dict[str, Any]:
    names = {name_key(column): name for column, name in findings.study.outcome_names.items()}
    outcomes = {
        column: {"name": names.get(name_key(column), column), "binary": False, "unseen": {}}
        for column in findings.study.reported
    }
    for described, own in zip(outcomes.values(), findings.trial.outcomes, strict=False):
        unseen = {} if own.seen.all() else {own.lost_as: float(1 - own.seen.mean())}
        described |= {"binary": own.is_rate, "unseen": unseen}
    return outcomes


def _warnings(findings: Findings) -> Iterator[str]:
    judged = findings.judged
    yield from findings.trial.warnings
    yield from findings.search.notes
    given, fitted = judged.get("given"), judged["policy"]
    if given and given.rule.columns and (given.found.picks == fitted.found.picks).all():
        yield (
            "The given rule is the one that did best in this trial. If it was fitted on these "
            "rows, its intervals do not hold: read those of the fitted rule."
        )


def _landscape(findings: Findings) -> dict[str, Any]:
    bands, signs = findings.analysis.bands, findings.study.signs
    rows = bands.cloud()
    return {
        "estimates": (bands.estimates[rows] * signs).tolist(),
        "plausible": bands.plausible[rows].tolist(),
        "fitted": (bands.estimates[bands.best] * signs).tolist(),
    }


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
