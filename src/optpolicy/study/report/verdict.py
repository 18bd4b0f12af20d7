"""The decision in a clinician's words: what to do, what that does, and how sure it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from optpolicy.study.report.answer import Answer
from optpolicy.study.report.assumptions import assumptions
from optpolicy.study.report.wording import Wording, joined, spoken
from optpolicy.study.summary import CapSummary, GivenSummary, RuleSummary

_SIDES = {"at_most": "at or below", "at_least": "at or above"}
_NO_GAIN = "Personalising is not shown to help."
_SIDE_BY_SIDE = "Against the best rule searched:"


def answers(words: Wording) -> Iterator[Answer]:
    """Yield what was asked: of a given rule first, if there is one, and then what to deploy."""
    summary = words.summary
    if summary.given:
        yield _given(words, summary.given)
    yield replace(_decision(words), assumptions=list(assumptions(words)))


def _decision(words: Wording) -> Answer:
    verdict, rule = words.summary.decision.verdict, words.summary.recommendation
    if verdict == "undecided":
        return _undecided(words)
    if rule is None:
        return _unmet(words)
    if verdict == "usual":
        return _usual(words, rule)
    return _with_effects(words, f"Recommendation: {rule.rule}.", _grounds(words, rule), rule)


def _given(words: Wording, rule: GivenSummary) -> Answer:
    caps = [
        f"It is {'' if cap.met else 'not '}certified to {_keep(words, [cap])}." for cap in rule.caps
    ]
    return _with_effects(words, f"The given rule: {rule.rule}.", " ".join(caps), rule)


def _with_effects(words: Wording, headline: str, grounds: str, rule: RuleSummary) -> Answer:
    reference = words.summary.decision.reference
    remark = f"{_regret(words, rule.regret)} {_sureness(words)}{_one_sided(words, rule)}"
    if _is_reference(words, rule):
        levels = [
            f"{words.name(name)} is {words.level(name, own)}" for name, own in rule.outcomes.items()
        ]
        return Answer(headline, f"{grounds} With it:".strip(), levels, remark)
    changes = rule.against[reference]
    effects = [words.effect(name, changes[name], own) for name, own in rule.outcomes.items()]
    return Answer(headline, f"{grounds} Against {words.reference}, it:".strip(), effects, remark)


def _is_reference(words: Wording, rule: RuleSummary) -> bool:
    """Whether the rule gives everyone the arm that effects are told against, but for rounding."""
    return bool(rule.shares[words.summary.decision.reference] > 1 - 1e-9)


def _grounds(words: Wording, rule: RuleSummary) -> str:
    decision, primary = words.summary.decision, words.name(words.primary)
    capped = bool(decision.caps)
    better = f"It is certified to {_asked(words)}, and" if capped else "It"
    better, too = f"{better} is shown to do better on {primary} than", " that is certified" * capped
    if decision.verdict == "personalised":
        return f"{better} any one arm for everyone{too}."
    if decision.verdict == "best_arm":
        if len(decision.certified_arms) == 1:
            return f"It is the only arm that is certified to {_asked(words)}. {_no_gain(words)}"
        return f"{better} any other arm{too}. {_no_gain(words)}"
    merit = f"did best on {primary}"
    if decision.tolerance is not None:
        name, own = next(iter(words.summary.frontier.items()))
        merit = f"has the {'least' if own.side == 'at_most' else 'most'} {words.name(name)}"
    best = f"Of the rules that are certified to {_asked(words)}, it {merit}."
    return f"{best} {_beats(words, rule)}".strip()


def _beats(words: Wording, rule: RuleSummary) -> str:
    """Say whether a certified rule is shown to beat usual care, and the arms that comply too."""
    decision = words.summary.decision
    higher, claims = words.summary.primary.better == "higher", []

    def beats(arm: str) -> bool:
        low, high = rule.against[arm][words.primary].interval
        return low > 0 if higher else high < 0

    if not _is_reference(words, rule):
        shown = "shown" if beats(decision.reference) else "not shown"
        claims.append(f"It is {shown} to beat {words.reference}.")
    elif decision.usual is not None:
        claims.append("It is usual care.")
    unbeaten = [spoken(arm) for arm in decision.certified_arms if not beats(arm)]
    if unbeaten and len(rule.leaves) > 1:
        claims.append(f"{_NO_GAIN} Giving everyone {' or '.join(unbeaten)} is certified too.")
    return " ".join(claims)


def _no_gain(words: Wording) -> str:
    capped = words.summary.decision.caps
    return "Personalising within the caps is not shown to help." if capped else _NO_GAIN


def _usual(words: Wording, rule: RuleSummary) -> Answer:
    nothing = "Nothing"
    allowing = ", allowing for the number of arms" * (len(words.summary.arms) > 2)
    if words.summary.decision.caps:
        nothing = f"It is certified to {_asked(words)}, and nothing else that is certified"
    return Answer(
        f"Recommendation: keep to {words.reference}.",
        f"{nothing} is shown to do better on {words.name(words.primary)}{allowing}. "
        f"{_no_gain(words)} {_SIDE_BY_SIDE}",
        _contenders(words, rule),
        _sureness(words),
    )


def _undecided(words: Wording) -> Answer:
    within = " within them" * bool(words.summary.decision.caps)
    return Answer(
        f"No recommendation: no choice is shown to be the best for {words.name(words.primary)}.",
        f"{_no_gain(words)} Each of these may be the best arm{within}. {_SIDE_BY_SIDE}",
        _contenders(words),
        " ".join([*_over_usual(words), _sureness(words)]),
    )


def _over_usual(words: Wording) -> Iterator[str]:
    """Say what stands in the way of advice, and what the contenders gain over usual care."""
    summary, decision = words.summary, words.summary.decision
    doubtful = [arm for arm in decision.contenders if arm not in decision.certified_arms]
    if decision.caps and doubtful:
        yield (
            f"Giving everyone {' or '.join(map(spoken, doubtful))} is neither certified to "
            f"{_asked(words)} nor shown to fail that, and nothing certified is shown to do better."
        )
    elif decision.usual in decision.contenders:
        yield "Usual care is not kept: a personalised rule is shown to beat it, but not every arm."
    for label in decision.contenders:
        if decision.usual is not None and decision.usual != label:
            arm, name = summary.arms[label], words.primary
            effect = words.effect(name, arm.against[decision.usual][name], arm.everyone[name])
            yield f"Against {words.reference}, {spoken(label)} {effect}."


def _contenders(words: Wording, kept: RuleSummary | None = None) -> list[str]:
    """Usual care comes first if it is `kept`, and has the intervals of a recommendation."""
    summary, lines = words.summary, []
    first = kept and summary.decision.usual
    for label in sorted(summary.decision.contenders, key=lambda label: label != first):
        arm = summary.arms[label]
        outcomes = kept.outcomes if kept and label == first else arm.everyone
        claims = [f"{spoken(label)} for everyone loses at most {words.loss(arm.regret)}"]
        claims[0] += f" of {words.name(words.primary)}"
        for name in summary.subsidiary:
            others = [own[name] for other, own in arm.against.items() if other != label]
            least = ", the least of any arm" * all(own.interval[1] < 0 for own in others)
            claims.append(f"{words.name(name)} is {words.level(name, outcomes[name])}{least}")
        lines.append("; ".join(claims))
    return lines


def _unmet(words: Wording) -> Answer:
    decision = words.summary.decision
    if decision.least_tolerance is not None:
        return Answer(
            f"No recommendation: no rule is certified to {_asked(words)}.",
            f"A tolerance of {words.loss(decision.least_tolerance)} can be certified.",
        )
    caps = decision.caps
    return Answer(
        f"No recommendation: no rule is certified to {_keep(words, caps)}.",
        "The tightest that can be certified"
        + ", changing one cap at a time" * (len(caps) > 1)
        + ":",
        [
            _limit(words, cap, words.bound(cap.outcome, cap.certified, cap.side))
            for cap in caps
            if cap.certified is not None
        ],
    )


def _asked(words: Wording) -> str:
    caps, tolerance = words.summary.decision.caps, words.summary.decision.tolerance
    claims = [_keep(words, caps)] if caps else []
    if tolerance is not None:
        loss = _as_typed(words, words.primary, tolerance, " point" + "s" * (tolerance != 0.01))
        claims.append(f"come within {loss} of the best {words.name(words.primary)}")
    return joined(claims)


def _keep(words: Wording, caps: Sequence[CapSummary]) -> str:
    limits = [_limit(words, cap, _as_typed(words, cap.outcome, cap.limit, "%")) for cap in caps]
    return f"keep {joined(limits)}"


def _limit(words: Wording, cap: CapSummary, number: str) -> str:
    return f"{words.name(cap.outcome)} {_SIDES[cap.side]} {number}"


def _as_typed(words: Wording, outcome: str, value: float, unit: str) -> str:
    factor = words.factor(outcome)
    return f"{factor * value:,.10g}" + unit * (factor == 100)


def _regret(words: Wording, regret: float) -> str:
    policy, rules = words.summary.policy, "No rule searched"
    if policy.learned and policy.splits:  # the bound says nothing of what else might be learned
        rules = "No rule of one question that was searched"
    rules += ", within the caps or not," * bool(words.summary.decision.caps)
    margin = f" by more than {words.loss(regret)}" * (regret > 0)
    return f"{rules} does better on {words.name(words.primary)}{margin}."


def _one_sided(words: Wording, rule: RuleSummary) -> str:
    """Explain an interval that passes a cap for which its rule is certified."""
    caps = words.summary.decision.caps
    for cap in [own for own in rule.caps if own.met] if isinstance(rule, GivenSummary) else caps:
        low, high = rule.outcomes[cap.outcome].interval
        if low < cap.limit < high:
            return " A cap is tested on one side alone, so the two-sided range can pass it."
    return ""


def _sureness(words: Wording) -> str:
    together = words.summary.simultaneous and len(words.summary.subsidiary) > 1
    return f"Each range and bound has {words.confidence} confidence" + (
        ", and those of the subsidiary outcomes have it together." if together else "."
    )
