"""Intervals and decisions work on any rules that have estimates and draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from optpolicy.inference.analysis import intervals
from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.decisions.recommend import decide
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.staged.catalogue import StagedCatalogue, StagedRule
from optpolicy.inference.staged.evidence import staged_evidence
from optpolicy.policies.registry import policy_class
from optpolicy.rules.tree import Leaf

X = np.linspace(-1, 1, 400)


def listed(scores, rng):
    frame = pd.DataFrame({"x": X})
    rules = policy_class("threshold", frame, 2, {"x": [-0.5, 0, 0.5]})
    return listed_evidence(scores, rules.grid.encode(frame), rules, rng=rng)


def staged(scores, rng):
    picks = (X > 0).astype(int)
    rule = StagedRule(picks, np.eye(2)[picks], lambda: Leaf(0))
    return staged_evidence(StagedCatalogue(scores, 0 * picks, [rule]), rng, 1000)


@pytest.mark.parametrize("make", [listed, staged])
def test_the_same_rule_gets_the_same_estimates_however_it_was_found(make):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(len(X), 2, 2))
    values[:, 1, 0] += 2 * np.sign(X)
    evidence = make(Scores(values), rng)
    own, bands = values[np.arange(len(X)), (X > 0).astype(int)], intervals(evidence).bands
    assert bands.estimates[bands.best] == pytest.approx(own.mean(axis=0))
    assert bands.errors[bands.best] == pytest.approx(stats.sem(own))
    drawn = evidence.unit * evidence.primary.rows(bands.best)
    assert drawn.std() == pytest.approx(stats.sem(own[:, 0]), rel=0.1)  # 4.5 Monte Carlo errors
    decision = decide(Assessor(evidence, 0.05))
    assert decision.verdict == "personalised"
    assert (decision.recommended.picks == (X > 0)).all()
