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
from optpolicy.policies.chain import Chain
from optpolicy.policies.given import GivenRules
from optpolicy.policies.registry import policy_class

X = np.linspace(-1, 1, 400)


def listed():
    frame = pd.DataFrame({"x": X})
    rules = policy_class("threshold", frame, 2, {"x": [-0.5, 0, 0.5]})
    return rules.grid.encode(frame), rules


def given():
    rules = GivenRules((X > 0).astype(int)[:, None], 2)
    return rules.contexts, rules


def chain():
    rules = Chain(X[:, None], np.ones(1), 0, np.ones(len(X)), 3)
    return rules.contexts, rules


@pytest.mark.parametrize("make", [listed, given, chain])
def test_the_same_rule_gets_the_same_estimates_however_it_was_found(make):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(len(X), 2, 2))
    values[:, 1, 0] += 2 * np.sign(X)
    evidence = listed_evidence(Scores(values), *make(), rng=rng)
    own, bands = values[np.arange(len(X)), (X > 0).astype(int)], intervals(evidence).bands
    assert bands.estimates[bands.best] == pytest.approx(own.mean(axis=0))
    assert bands.errors[bands.best] == pytest.approx(stats.sem(own))
    drawn = evidence.unit * evidence.primary.rows(bands.best)
    assert drawn.std() == pytest.approx(stats.sem(own[:, 0]), rel=0.1)  # 4.5 Monte Carlo errors
    decision = decide(Assessor(evidence, 0.05))
    assert decision.verdict == "personalised"
    assert (decision.recommended.picks == (X > 0)).all()
