"""What a verdict takes for granted, and no data can settle."""

from collections.abc import Iterator
from math import floor

from optpolicy.study.report.wording import Wording, joined, spoken
from optpolicy.study.summary import Confounding

_NEGLIGIBLE = 0.01  # of the rows: so few unseen values are counted under "Rows" alone
_LIKE = {
    "missing": "those whose outcome is missing ({}) fared like others with the same arm, "
    "covariates and other outcomes",
    "censored": "those whose follow-up ended early ({}) then fared like others with the same arm "
    "and covariates",
}


def assumptions(words: Wording) -> Iterator[str]:
    """Yield a paragraph on hidden confounding, and one on outcomes that were not seen."""
    if found := words.summary.decision.confounding:
        yield " ".join(_confounding(words, found))
    claims = []
    for kind, claim in _LIKE.items():
        shares = {name: own.unseen.get(kind, 0) for name, own in words.summary.outcomes.items()}
        each = [f"{own:.0%} for {words.name(k)}" for k, own in shares.items() if own >= _NEGLIGIBLE]
        claims += [claim.format(", ".join(each))] * bool(each)
    if claims:
        yield f"This assumes that {joined(claims)}."


def _confounding(words: Wording, found: Confounding) -> Iterator[str]:
    yield "The arms' probabilities were estimated, so this assumes no hidden confounding."
    made = {
        f"the gain over {spoken(found.against or '')} for everyone": found.strength,
        "the caps": found.caps,
        "a gain of the given rule": found.given,
    }
    claims = {claim: strength for claim, strength in made.items() if strength is not None}
    if not claims:
        return
    limits = [f"{_share(strength)} to undo {claim}" for claim, strength in claims.items()]
    yield (
        "Of the unexplained variation in both the arm and the outcome, a hidden confounder would "
        f"have to explain {joined(limits)}."
    )
    enough = ", so one as strong could do it" * (found.covariate_strength >= min(claims.values()))
    yield (
        f"The strongest measured covariate, {words.covariate(found.covariate)}, explains "
        f"{_share(found.covariate_strength)}{enough}."
    )


def _share(strength: float) -> str:
    return f"{floor(1000 * strength) / 10:g}%" if strength >= 0.001 else "under 0.1%"
