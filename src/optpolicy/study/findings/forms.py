"""The form of a rule, and the small tree that comes nearest to one which is too complex to read."""

import numpy as np

from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.rules.ensemble import Ensemble, Points
from optpolicy.rules.rule import Rule
from optpolicy.rules.score import Picked
from optpolicy.rules.tree import questions_of
from optpolicy.study.findings.base import Findings, Judged
from optpolicy.study.summary import Form, NearestTree

_READABLE_LEAVES = 4
_SCORES: dict[type, Form] = {Points: "scorecard", Ensemble: "stack"}


def form(rule: Rule) -> Form:
    """Return what kind of rule this is."""
    asked = list(questions_of(rule.tree))
    for each in asked:
        if isinstance(each, Picked):
            return _SCORES.get(type(each.score.model), "model")
    return "tree" if len(asked) > 1 else "stump" if asked else "arm"


def nearest_tree(findings: Findings, judged: Judged) -> NearestTree | None:
    """Judge the tree against a complex learned rule, on the fifth that neither has seen."""
    learned, found, held = findings.search.learned, judged.found, findings.held_out
    simple = form(judged.rule) in ("arm", "stump", "tree")
    if (
        not learned
        or found.policy is None
        or (simple and len(judged.rule.leaves) <= _READABLE_LEAVES)
    ):
        return None
    tree, scores = findings.search.rule(learned.nearest(found.policy)), findings.evidence.scores
    picks, worded = tree.choices(judged.values), findings.worded(tree)
    one = OnePolicy(scores.take(held), picks[held])
    z = one.student.pointwise(findings.assessor.alpha / (2 * findings.learned_rules))
    changes = (one.estimate(outcome, found.picks[held]) for outcome in range(scores.outcomes))
    return NearestTree(
        rule=worded.rule,
        outline=worded.outline,
        agreement=float(np.average(picks == found.picks, weights=scores.weights)),
        changes=findings.by_outcome([own.within(own.limits(z)) for own in changes]),
    )
