"""Decide by the learned rules or, under caps that those do not serve, by the stumps."""

from dataclasses import replace

from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.decisions.recommend import Decision, decide
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.study.demands import Demands
from optpolicy.study.spec import Study


def decided(
    evidence: Evidence, listed: Evidence, study: Study, demands: Demands
) -> tuple[Assessor, Decision]:
    """Return the decision, and the assessor behind it.

    Where all gain alike, a learned ranking is noise, and a rule that spends a budget along it has
    wide intervals. Any stump would do as well. So under caps each gets half of α.
    """

    def by(assessor: Assessor) -> tuple[Assessor, Decision]:
        return assessor, decide(assessor, demands.caps, study.tolerance, demands.usual)

    whole = Assessor(evidence, study.alpha, study.simultaneous)
    if listed is evidence or study.tolerance is not None:
        return by(whole)
    if not demands.may_bind:
        return by(replace(whole, yardstick=listed.catalogue))
    half = replace(whole, alpha=study.alpha / 2)
    both = by(replace(half, yardstick=listed.catalogue)), by(replace(half, evidence=listed))
    assessor, decision = max(both, key=lambda each: _merits(each[1]))
    plain = replace(assessor, alpha=study.alpha)
    return assessor, replace(decision, arms=tuple(map(plain.arm, range(evidence.scores.arms))))


def _merits(decision: Decision) -> tuple[bool, ...]:
    personalised = decision.verdict in ("personalised", "within_caps")
    return personalised, decision.recommended is not None, decision.best_certified is not None
