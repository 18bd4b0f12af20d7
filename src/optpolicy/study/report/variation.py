"""Whether the effect varies, in words and as rows. That is not whether a rule helps."""

from collections.abc import Callable, Sequence

from optpolicy.study.report.answer import Answer
from optpolicy.study.report.rules import rests_on
from optpolicy.study.report.wording import Wording, joined, spoken
from optpolicy.study.summary import Subgroup

_MOST_TOLD = 3  # covariates in the answer; the report has all
_MOST_DRAWN_GROUPS, _MOST_DRAWN_ARMS = 40, 3


def variation(words: Wording) -> Answer:
    """Return the finding, and who responds most and least."""
    found, primary = words.summary.heterogeneity, words.name(words.primary)
    if found.p_value is None:
        return Answer("Whether the effect varies is not tested: no subgroup is large enough.", "")
    p_value = _p_value(found.p_value)
    if not found.varies:
        return Answer(f"The effect on {primary} is not shown to vary ({p_value}).", _unshown(words))
    headline = f"The effect on {primary} varies among people ({p_value})."
    if not (names := marked(words)):
        grounds = "No one subgroup stands out, but a learned model foretells who gains more."
        return Answer(headline, f"{grounds} {rests_on(words)}".strip(), (), _use(words))
    points = [_contrast(words, name) for name in names[:_MOST_TOLD]]
    more = (
        f"It also varies with {_listed(words, names[_MOST_TOLD:])}. " if names[_MOST_TOLD:] else ""
    )
    return Answer(headline, f"Against {against(words)}:", points, more + _use(words))


def against(words: Wording) -> str:
    """Return the arm that the subgroups' effects are told against."""
    return words.reference.removesuffix(" for everyone")


def differs(group: Subgroup) -> bool:
    """Return whether a group's effect is shown to differ from that among everyone else."""
    low, high = group.difference.interval
    return low > 0 or high < 0


def marked(words: Wording) -> list[str]:
    """Return the covariates with such a group, the clearest first."""
    groups = list(filter(differs, words.summary.heterogeneity.subgroups))
    return _ranked(groups, lambda each: each.covariate)


def drawn(words: Wording) -> tuple[list[str], list[str]]:
    """Return the covariates and the arms of the forest plot: all, or those that vary most."""
    groups = words.summary.heterogeneity.subgroups
    labels = {(each.covariate, each.group) for each in groups}
    kept, room = set(), _MOST_DRAWN_GROUPS
    for name in _ranked(groups, lambda each: each.covariate):
        room -= sum(covariate == name for covariate, _ in labels)
        if room < 0:
            break
        kept.add(name)
    arms = _ranked(groups, lambda each: each.arm)[:_MOST_DRAWN_ARMS]
    return (
        [name for name in dict.fromkeys(each.covariate for each in groups) if name in kept],
        [arm for arm in words.summary.arms if arm in arms],
    )


def subgroup_rows(words: Wording) -> list[list[str]]:
    """Return a heading, and the numbers of the forest plot."""
    covariates, arms = drawn(words)
    rows = [["who", "arm", "people", "effect", "less the effect in everyone else"]]
    for each in words.summary.heterogeneity.subgroups:
        if each.covariate in covariates and each.arm in arms:
            numbers = (
                words.difference(words.primary, own) for own in (each.effect, each.difference)
            )
            rows.append([_who(words, each), spoken(each.arm), f"{each.rows:,}", *numbers])
    return rows


def _unshown(words: Wording) -> str:
    summary = words.summary
    groups = {(each.covariate, each.group) for each in summary.heterogeneity.subgroups}
    tested = [f"{len(groups):,} subgroups"] * bool(groups)
    tested += ["a learned model's forecasts"] * ("forecasts" in summary.heterogeneity.tests)
    looked = f"The test looked at {joined(tested)}"
    if summary.decision.verdict == "personalised" and not summary.decision.caps:
        return f"{looked}. The recommended rule's gain over every arm is still a sign that it does."
    return f"{looked}. It can miss variation, so the effect need not be the same for all."


def _contrast(words: Wording, covariate: str) -> str:
    """Tell the group that stands out most beside the one that is least like it."""
    groups = [own for own in words.summary.heterogeneity.subgroups if own.covariate == covariate]
    first = max(groups, key=_strength)
    side = 1 if first.difference.interval[0] > 0 else -1
    others = [own for own in groups if own.arm == first.arm and own is not first]
    pair = [
        first,
        *sorted(others, key=lambda own: side * sum(own.difference.interval) / _width(own))[:1],
    ]
    higher = words.summary.primary.better == "higher"
    pair.sort(key=lambda own: own.effect.estimate or 0, reverse=higher)
    claims = [f"{words.change(words.primary, own.effect)} where {_who(words, own)}" for own in pair]
    return f"{spoken(first.arm)} {', and '.join(claims)}"


def _use(words: Wording) -> str:
    """Say why an effect that varies need not give a rule."""
    decision = words.summary.decision
    if decision.verdict not in ("best_arm", "usual", "undecided") or decision.caps:
        return ""
    return (
        "A rule helps only if the best arm differs too. If the treatment is costly or scarce, give "
        "--costs and --budget to find whom to treat first."
    )


def _listed(words: Wording, covariates: Sequence[str]) -> str:
    names, more = list(map(words.covariate, covariates[:5])), len(covariates) - 5
    return joined(names + [f"{more} more"] * (more > 0))


def _who(words: Wording, group: Subgroup) -> str:
    return f"{words.covariate(group.covariate)} is {group.group}"


def _ranked(groups: Sequence[Subgroup], name: Callable[[Subgroup], str]) -> list[str]:
    return list(dict.fromkeys(map(name, sorted(groups, key=_strength, reverse=True))))


def _strength(group: Subgroup) -> float:
    """Return how far the difference's interval is from zero, in its widths."""
    low, high = group.difference.interval
    return max(low, -high) / _width(group)


def _width(group: Subgroup) -> float:
    low, high = group.difference.interval
    return high - low or 1.0


def _p_value(p: float) -> str:
    if p < 0.001:
        return "p < 0.001"
    return f"p = {p:.2g}" if p < 0.995 else "p > 0.99"
