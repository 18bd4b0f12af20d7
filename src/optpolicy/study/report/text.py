"""A study's summary as plain text, for the terminal."""

from collections.abc import Iterator
from textwrap import fill

from optpolicy.common.aligned import aligned
from optpolicy.study.report import rules, tables
from optpolicy.study.report.answer import Answer
from optpolicy.study.report.variation import variation
from optpolicy.study.report.verdict import answers
from optpolicy.study.report.wording import Wording
from optpolicy.study.summary import StudySummary

_WIDTH = 96
_FRONTIER_ROWS = 5  # enough to see where more of the cap stops paying


def as_text(summary: StudySummary) -> str:
    """Return the decision first, with its warnings, and then its grounds in more detail."""
    words = Wording(summary)
    warnings = [_wrapped(text, "  - ") for text in summary.warnings]
    sections = [
        *map(_answer, answers(words)),
        _answer(variation(words)),
        ["Warnings", *warnings] if warnings else [],
        _leaves(words),
        _nearest(words),
        *(_outcome(words, name) for name in summary.outcomes),
        *(_frontier(words, name) for name in _capped(summary)),
        _best_rule(words),
        _rows(words),
        _methods(words),
    ]
    text = "\n\n".join(filter(None, map("\n".join, sections)))
    return "".join(letter for letter in text if letter.isprintable() or letter == "\n")


def _answer(answer: Answer) -> Iterator[str]:
    yield from map(_wrapped, filter(None, (answer.headline, answer.grounds)))
    yield from (_wrapped(point, "  - ") for point in answer.points)
    if answer.remark:
        yield _wrapped(answer.remark)
    yield from map(_wrapped, answer.assumptions)


def _leaves(words: Wording) -> Iterator[str]:
    for name, rule in tables.branching(words.summary):
        yield f"Within the {name} ({words.confidence} intervals)"
        yield from aligned([row[:5] for row in tables.leaf_rows(words, rule)])  # the primary effect


def _nearest(words: Wording) -> Iterator[str]:
    if tree := words.summary.nearest_tree:
        yield "The small tree that comes nearest to the recommended rule"
        for text in (f"{tree.rule}.", rules.given_up(words, tree), rules.rests_on(words)):
            yield from [_wrapped(text, "  ")] * bool(text)


def _outcome(words: Wording, name: str) -> Iterator[str]:
    yield f"{'Primary' if name == words.primary else 'Subsidiary'} outcome: {words.heading(name)}"
    yield from aligned(tables.outcome_rows(words, name))


def _capped(summary: StudySummary) -> list[str]:
    capped = {cap.outcome for cap in summary.decision.caps}
    return [name for name in summary.frontier if name in capped]


def _frontier(words: Wording, name: str) -> Iterator[str]:
    own = words.summary.frontier[name]
    steps = [
        (cap, sorted([certified, possible]))
        for cap, certified, possible in zip(own.caps, own.certified, own.possible, strict=True)
        if certified is not None and possible is not None
    ]
    side = own.side.replace("_", " ")
    rows = [[f"{words.name(name)} {side}", f"the best {words.name(words.primary)}"]]
    for row in range(_FRONTIER_ROWS):
        cap, ends = steps[row * (len(steps) - 1) // (_FRONTIER_ROWS - 1)]
        rows.append([words.number(name, cap), words.span(words.primary, ends)])
    yield f"Under other caps ({words.confidence} confidence for all at once)"
    yield from aligned(rows)


def _best_rule(words: Wording) -> Iterator[str]:
    summary = words.summary
    yield f"The {words.best}"
    sentences = rules.searched(words), words.ties(), words.under_the_best_rule()
    yield _wrapped(" ".join(filter(None, sentences)), "  ")
    for name, merit, rule in tables.unadvised(summary):
        yield _wrapped(f"The {name} {merit}, and is not advice: {rule.rule}.", "  ")


def _rows(words: Wording) -> Iterator[str]:
    summary = words.summary
    clusters = f" in {summary.clusters:,} clusters" if summary.clusters else ""
    yield f"Rows: {summary.rows_used:,} used{clusters}, {summary.rows_dropped:,} dropped"
    sizes = ", ".join(f"{label}: {arm.rows:,}" for label, arm in summary.arms.items())
    lacking = summary.exclusions.missing_covariates
    kept = [f"{n:,} lack {words.covariate(name)}, and are kept" for name, n in lacking.items() if n]
    for line in (f"used by arm ({sizes})", *words.dropped(), *kept):
        yield _wrapped(line, "  ")


def _methods(words: Wording) -> Iterator[str]:
    for name, found in words.summary.subsidiary.items():
        yield f"Methods: {words.name(name)} under the best {words.kind}"
        yield from aligned(
            [
                [method, words.by_method(name, method), words.advice(name, method)]
                for method in found
            ]
        )


def _wrapped(text: str, start: str = "") -> str:
    return fill(text, _WIDTH, initial_indent=start, subsequent_indent=" " * len(start))
