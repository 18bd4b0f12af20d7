"""A study as one self-contained HTML page, and as a fragment for notebooks."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import yaml
from matplotlib.figure import Figure

from optpolicy.common import page
from optpolicy.study.report import plots, rules, tables, variation
from optpolicy.study.report.forest import forest
from optpolicy.study.report.verdict import answers
from optpolicy.study.report.wording import Wording
from optpolicy.study.summary import RuleEstimates, StudyDocument, StudySummary


def render(document: StudyDocument) -> str:
    """Return the report. It holds summaries alone, and no row of the data."""
    summary, cloud = document.summary, document.landscape
    words, curve = Wording(summary), summary.gain_curve
    settings = {key: value for key, value in document.study.items() if value not in ({}, [])}
    return _fill(
        "report.html.j2",
        words,
        study=document.study,
        settings=yaml.safe_dump(
            settings, sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        versions=document.versions,
        baseline=list(tables.baseline_rows(words, document.baseline)),
        intervals=page.embedded(partial(_intervals, words)),
        forest=summary.heterogeneity.subgroups and page.embedded(partial(forest, words)),
        frontiers={
            name: page.embedded(partial(_frontier, words, name)) for name in summary.frontier
        },
        clouds={
            name: page.embedded(partial(_landscape, words, cloud, name))
            for name in summary.subsidiary
        },
        drawn=len(cloud.plausible),
        gain=curve and page.embedded(partial(plots.gain_curve, curve, words.name(words.primary))),
        survival={
            name: page.embedded(partial(plots.survival, words.name(name), entry))
            for name, entry in document.survival.items()
        },
    )


def fragment(summary: StudySummary) -> str:
    """Return the decision, the warnings and what each choice does."""
    return _fill("notebook.html.j2", Wording(summary))


def _fill(template: str, words: Wording, **values: Any) -> str:
    shared = {
        "summary": words.summary,
        "words": words,
        "answers": list(answers(words)),
        "rules": rules,
        "tables": tables,
        "variation": variation,
    }
    return page.render("optpolicy.study.report", template, **shared, **values)


def _axis(words: Wording, outcome: str) -> str:
    return words.name(outcome) + ", %" * (words.factor(outcome) == 100)


def _intervals(words: Wording) -> Figure:
    rows = [
        {
            "outcome": name,
            "outcome_name": _axis(words, name),
            "role": "primary" if name == words.primary else "subsidiary",
            "confidence": words.summary.confidence,
            "label": choice.name,
            "colour": plots.BLUE if choice.recommended else plots.GREY,
            "estimate": words.factor(name) * np.float64(choice.outcomes[name].estimate),
            "low": words.factor(name) * choice.outcomes[name].interval[0],
            "high": words.factor(name) * choice.outcomes[name].interval[1],
            "trusted": True,
        }
        for name in words.summary.outcomes
        for choice in tables.choices(words.summary)
    ]
    return plots.bars(pd.DataFrame(rows))


def _frontier(words: Wording, outcome: str) -> Figure:
    summary, own, factor = words.summary, words.summary.frontier[outcome], words.factor(outcome)
    curves = np.array([own.certified, own.estimate, own.possible], float)
    asked = [cap.limit * factor for cap in summary.decision.caps if cap.outcome == outcome]
    return plots.frontier(
        np.array(own.caps) * factor,
        curves * words.factor(words.primary),
        asked,
        (
            f"{'Cap on' if own.side == 'at_most' else 'Floor under'} {_axis(words, outcome)}",
            f"The best {_axis(words, words.primary)}",
        ),
    )


def _landscape(words: Wording, cloud: RuleEstimates, subsidiary: str) -> Figure:
    summary, pair = words.summary, (words.primary, subsidiary)
    columns = [list(summary.outcomes).index(name) for name in pair]
    factors = [words.factor(name) for name in pair]
    across, upward = (_axis(words, name) for name in pair)
    found = {label: [arm.everyone[name] for name in pair] for label, arm in summary.arms.items()}
    everyone = {
        label: np.array([(own.estimate, *own.interval) for own in both]).T * factors
        for label, both in found.items()
    }
    return plots.landscape(
        np.array(cloud.estimates)[:, columns] * factors,
        np.array(cloud.plausible),
        np.array(cloud.fitted)[columns] * factors,
        everyone,
        (f"{across} (in this sample; {summary.primary.better} is better)", upward),
    )
