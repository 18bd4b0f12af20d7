"""What a rule is made of, and which rules the other findings are about, in words and as rows."""

from collections.abc import Iterator
from math import floor, log10

from optpolicy.study.report.wording import Wording, joined
from optpolicy.study.summary import NearestTree, RuleSummary

_LEAST_IMPORTANCE, _MOST_IMPORTANT, _MOST_NAMED = 0.01, 10, 3


def searched(words: Wording) -> str:
    """Say how the rules were found, unless they are those of one listed class."""
    summary = words.summary
    if (learned := summary.policy.learned) is None:
        return ""
    rows = f"{learned.rows:,} rows drawn at random"
    taught = f"Learning from {rows} gave nothing but one arm for everyone."
    if learned.rules:
        count = "One rule was" if learned.rules == 1 else f"{learned.rules:,} rules were"
        taught = f"{count} learned from {rows}, and judged in stages on all {summary.rows_used:,}."
    if words.kind != "stump":
        return taught
    also = " also" * bool(learned.rules)
    return f"{taught} The rules searched{also} include the stumps, which ask one question each."


def important(words: Wording) -> list[tuple[str, float]]:
    """Return the covariates that the predicted gains rest on most, with their shares."""
    shares = list(words.summary.heterogeneity.importance.items())[:_MOST_IMPORTANT]
    return [(words.covariate(name), share) for name, share in shares if share >= _LEAST_IMPORTANCE]


def rests_on(words: Wording) -> str:
    """Name the first few of them."""
    shares = [f"{name} ({share:.0%})" for name, share in important(words)[:_MOST_NAMED]]
    return f"The predicted gain rests most on {joined(shares)}." if shares else ""


def given_up(words: Wording, tree: NearestTree) -> str:
    """Say how near a tree comes to the recommended rule, and what it would change."""
    changes = [words.change(name, own, words.name(name)) for name, own in tree.changes.items()]
    return (
        f"It gives {floor(100 * tree.agreement)}% of people the same arm. In place of the rule, "
        f"it {joined(changes)}."
    )


def point_rows(words: Wording, rule: RuleSummary) -> Iterator[list[str]]:
    """Yield a heading, and a scorecard's points in the units of the primary outcome's effects."""
    points, factor = rule.points or {}, words.factor(words.primary)
    yield ["for", *(f"points for {arm}" for arm in points["everyone"])]
    for term, by_arm in points.items():
        yield [term, *(_three_digits(factor * each) for each in by_arm.values())]


def _three_digits(value: float) -> str:
    return f"{value:+,.{max(2 - floor(log10(abs(value))), 0)}f}" if value else "0"
