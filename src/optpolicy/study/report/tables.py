"""A study's summary as rows, which the terminal and the report lay out in their own ways."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import floor, log10
from typing import NamedTuple

import numpy as np
import pandas as pd

from optpolicy.study.report.wording import Wording, spoken
from optpolicy.study.summary import Baseline, ByOutcome, RuleSummary, StudySummary


class Option(NamedTuple):
    """Something that could be deployed, with what the summary says of it."""

    name: str
    outcomes: ByOutcome
    against: dict[str, ByOutcome]
    regret: float
    recommended: bool = False


def choices(summary: StudySummary) -> Iterator[Option]:
    """Yield the recommended and the given rule, each arm, and the rules that are not advice."""
    advised = summary.recommendation
    only = advised.leaves[0].arm if advised and len(advised.leaves) == 1 else None

    def of(name: str, rule: RuleSummary, recommended: bool = False) -> Option:
        return Option(name, rule.outcomes, rule.against, rule.regret, recommended)

    if advised and only is None:
        yield of("the recommended rule", advised, True)
    if summary.given:
        yield of("the given rule", summary.given)
    for label, arm in summary.arms.items():
        yield Option(f"everyone: {label}", arm.everyone, arm.against, arm.regret, label == only)
    for name, _, rule in unadvised(summary):
        yield of(f"the {name} (not advice)", rule)


def unadvised(summary: StudySummary) -> Iterator[tuple[str, str, RuleSummary]]:
    """Yield the personalised rules that are not recommended, each with its name and its merit."""
    shown = [summary.recommendation and summary.recommendation.rule]
    fitted = ("fitted rule", "did best in this trial")
    if summary.policy.learned and summary.policy.learned.rules:
        fitted = ("learned rule", "is what the trial taught")
    for name, merit, rule in (
        ("best certified rule", "did best of those that keep the caps", summary.best_certified),
        (*fitted, summary.policy),
    ):
        if rule and len(rule.leaves) > 1 and rule.rule not in shown:
            shown.append(rule.rule)
            yield name, merit, rule


def outcome_rows(words: Wording, outcome: str) -> list[list[str]]:
    """Return a heading, and what each choice does to one outcome."""
    reference, primary = words.summary.decision.reference, outcome == words.primary
    rows = [["", f"{words.confidence} interval", f"against {reference}", "loses at most"]]
    for choice in choices(words.summary):
        change = choice.against[reference][outcome]
        rows.append(
            [
                choice.name,
                words.level(outcome, choice.outcomes[outcome]),
                words.difference(outcome, change) if any(change.interval) else "",
                words.bound(words.primary, choice.regret, unit=""),
            ]
        )
    return [row[: 3 + primary] for row in rows]


def branching(summary: StudySummary) -> Iterator[tuple[str, RuleSummary]]:
    """Yield the given and the recommended rule, if they do not treat everyone alike."""
    for name, rule in (("given rule", summary.given), ("recommended rule", summary.recommendation)):
        if rule and len(rule.leaves) > 1:
            yield name, rule


def leaf_rows(words: Wording, rule: RuleSummary) -> list[list[str]]:
    """Return a heading, and each leaf's people, arm and effects against another arm."""
    rows = [["who", "people", "get", "in place of", *_difference_headings(words)]]
    for leaf in rule.leaves:
        effects = [
            words.difference(name, leaf.effects[name]) if leaf.effects else "too few to say"
            for name in words.summary.outcomes
        ]
        people = f"{leaf.rows:,} ({leaf.share:.0%})"
        rows.append([leaf.who, people, spoken(leaf.arm), spoken(leaf.against), *effects])
    return rows


def baseline_rows(words: Wording, baseline: Mapping[str, Baseline]) -> Iterator[list[str]]:
    """Yield a heading, and who was in each arm."""
    sizes = [arm.rows for arm in words.summary.arms.values()]
    yield ["", "", *map(spoken, words.summary.arms)]
    yield ["people", "", *(f"{size:,}" for size in sizes)]
    for name, own in baseline.items():
        rows = [["mean (SD)", *_moments(own.moments)]] if own.moments else []
        for label, counts in own.counts:
            both = zip(counts, sizes, strict=True)
            rows.append([label, *(f"{count:,} ({count / size:.0%})" for count, size in both)])
        for row, cells in enumerate(rows):
            yield ["" if row else words.covariate(name), *cells]


def _moments(moments: Sequence[tuple[float, float] | None]) -> list[str]:
    """Give three digits of the largest standard deviation."""
    spread = max((own[1] for own in moments if own), default=0) or 1
    digits = max(2 - floor(log10(spread)), 0)
    return [f"{m[0]:z,.{digits}f} ({m[1]:,.{digits}f})" if m else "too few" for m in moments]


def arm_rows(words: Wording) -> list[list[str]]:
    """Return a heading, and the differences between each pair of arms."""
    arms, rows = words.summary.arms, [["", *_difference_headings(words)]]
    for first, second in combinations(arms, 2):
        changes = (words.difference(*each) for each in arms[second].against[first].items())
        rows.append([f"{second} against {first}", *changes])
    return rows


def _difference_headings(words: Wording) -> list[str]:
    outcomes = words.summary.outcomes
    return [words.name(name) + ", points" * (words.factor(name) == 100) for name in outcomes]


def interval_table(summary: StudySummary) -> pd.DataFrame:
    """Return one row for each interval: under the best rule, and under each known one."""
    primary, learned = summary.primary, summary.policy.learned
    staged = "staged" if learned and summary.policy.form != "arm" else None
    rows = [
        (primary.column, "best", "contrast", *primary.interval, True),
        (primary.column, "fitted", staged or "contrast", *primary.fitted_rule, True),
    ]
    for name, intervals in summary.subsidiary.items():
        for method, ends in intervals.items():
            trusted = method != "one_step" or summary.one_step_trusted[name]
            rows.append((name, "best", method, *ends, trusted))
    known = [(f"everyone: {label}", "wald", arm.everyone) for label, arm in summary.arms.items()]
    known.append(
        (
            "fitted",
            staged or "hybrid",
            {name: summary.policy.outcomes[name] for name in summary.subsidiary},
        )
    )
    if summary.recommendation:
        method = "hybrid" if summary.decision.tolerance is None else "band"
        method = "staged" if learned and summary.recommendation.form != "arm" else method
        known.append(("recommended", method, summary.recommendation.outcomes))
    if summary.best_certified:
        known.append(("best certified", "band", summary.best_certified.outcomes))
    if summary.given:
        known.append(("given", "wald", summary.given.outcomes))
    for policy, method, outcomes in known:
        rows += [(name, policy, method, *own.interval, True) for name, own in outcomes.items()]
    table = pd.DataFrame(rows, columns=["outcome", "policy", "method", "low", "high", "trusted"])
    table.insert(
        1,
        "role",
        ["primary" if name == primary.column else "subsidiary" for name in table.outcome],
    )
    names = [summary.outcomes[outcome].name for outcome in table.outcome]
    estimates = [own.estimate for *_, outcomes in known for own in outcomes.values()]
    estimate = np.array([None] * (len(table) - len(estimates)) + estimates, float)
    return table.assign(
        confidence=summary.confidence,
        outcome_name=names,
        estimate=estimate,
        best_of=Wording(summary).kind,
    )
