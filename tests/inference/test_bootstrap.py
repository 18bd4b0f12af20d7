"""The fast paths, each against a dense version that knows nothing of cells or pieces."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.evidence.student import Student
from optpolicy.inference.intervals import bands
from optpolicy.inference.listed import bootstrap
from optpolicy.inference.listed.bootstrap import Bootstrap
from optpolicy.inference.listed.catalogue import ListedCatalogue
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.listed.kernels import compiled, plain
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.registry import POLICY_CLASSES, policy_class

ROWS = 120


def problem(name, clusters=None, rows=ROWS, weighted=False):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "kind": rng.choice(["a", "b"], rows)})
    rules = policy_class(name, frame.assign(x=frame.x.mask(rng.random(rows) < 0.03)), 2, 2)
    scores = rng.normal(size=(rows, 2, 2)) * [1, 50] + rng.normal(size=(rows, 2, 1)) + [0, 1000]
    weights = rng.lognormal(size=rows) if weighted else None
    contexts = rules.grid.encode(frame.mask(frame == frame.x[0]))
    catalogue = ListedCatalogue(rules, contexts, Scores(scores, clusters, weights))
    arms = np.array(
        [rules.policy(*p).predict(catalogue.contexts) for p in catalogue.pairs.tolist()]
    )
    return catalogue, scores, scores[np.arange(rows), arms]


def outcomes(catalogue, draws):
    return list(map(Bootstrap(catalogue, draws, np.random.default_rng(1)).outcome, range(2)))


def terms(scores, chosen):
    """Return the weighted means of `chosen` [policies, rows], and each unit's deviation."""
    weights = np.ones(scores.rows) if scores.weights is None else scores.weights
    means = np.average(chosen, axis=1, weights=weights)
    parts = weights * (chosen - means[:, None]) / weights.sum()
    if scores.clusters is not None:
        parts = parts @ np.eye(scores.clusters.max() + 1)[scores.clusters]
    return means, parts


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_each_way_of_treating_the_sample_is_listed_once(name):
    catalogue, _, chosen = problem(name)
    rules = catalogue.rules
    ways = {rules.policy(*p).predict(catalogue.contexts).tobytes() for p in rules.pairs().tolist()}
    assert len(catalogue) == len(ways) == len(np.unique(chosen, axis=0))


@pytest.mark.parametrize("name", ["box", "tree"])
@pytest.mark.parametrize("clusters", [None, np.arange(700) % 7, np.arange(700) % 300])
@pytest.mark.parametrize("weighted", [False, True])
def test_estimates_equal_those_of_each_policy_alone(name, clusters, weighted):
    catalogue, _, chosen = problem(name, clusters, 700, weighted)
    found, (means, parts) = (
        catalogue.estimate(1),
        terms(catalogue.scores, chosen[:, :, 1]),
    )
    spread = np.linalg.norm(parts, axis=1)
    assert found.means == pytest.approx(means)
    assert found.errors == pytest.approx(spread * catalogue.student.inflation)
    assert found.skewness == pytest.approx((parts**3).sum(axis=1) / spread**3)
    alone = OnePolicy(catalogue.scores, catalogue.picks(5)).estimate(1)
    assert alone.limits(2).to_list() == pytest.approx(found[[5]].limits(2).to_list())


def test_wald_is_the_t_interval_of_rows_or_of_equal_clusters():
    values = np.random.default_rng(0).normal(size=12)
    for clusters, units in ((None, values), (np.arange(12) // 3, values.reshape(4, 3).mean(1))):
        expected = stats.ttest_1samp(units, 0).confidence_interval()
        scores = Scores(values[:, None, None], clusters)
        found = OnePolicy(scores, 0).estimate(0).envelope(Student.of(scores).pointwise(0.025))
        assert found.to_list() == pytest.approx(list(expected))


@pytest.mark.parametrize("name", POLICY_CLASSES)
@pytest.mark.parametrize("clusters", [None, np.arange(ROWS) % 9])
@pytest.mark.parametrize("weighted", [False, True])
def test_draws_have_exactly_the_law_of_the_dense_product(name, clusters, weighted, monkeypatch):
    """Both are linear in normal multipliers, so unit multipliers reveal the whole covariance."""
    monkeypatch.setattr(bootstrap, "normals", lambda _, *shape: np.eye(*shape, dtype=np.float32))
    catalogue, _, chosen = problem(name, clusters, weighted=weighted)
    fast = np.vstack([o.rows(slice(None)) * o.unit for o in outcomes(catalogue, ROWS)])
    dense = terms(catalogue.scores, np.vstack(chosen.transpose(2, 0, 1)))[1]
    scale = np.linalg.norm(dense, axis=1, keepdims=True)
    fast, dense = fast / catalogue.student.inflation / scale, dense / scale
    np.testing.assert_allclose(fast @ fast.T, dense @ dense.T, atol=1e-4)


@pytest.mark.parametrize("clusters", [None, np.arange(ROWS) % 40])
def test_many_draws_in_many_batches_have_the_policies_errors(clusters):
    catalogue, _, _ = problem("stump", clusters)
    for k, outcome in enumerate(outcomes(catalogue, 20_001)):
        errors = catalogue.estimate(k).errors
        spread = outcome.rows(slice(None)).std(axis=1) * outcome.unit
        assert spread == pytest.approx(errors, rel=4 / np.sqrt(2 * 20_001))


def test_multipliers_are_independent_standard_normals():
    values = bootstrap.normals(np.random.default_rng(0), 11, 2**13)
    assert stats.kstest(values.ravel(), "norm").pvalue > 0.01
    for powers in (values, values**2):
        np.testing.assert_allclose(np.corrcoef(powers), np.eye(11), atol=4 / np.sqrt(2**13))


@pytest.mark.parametrize("kernels", [compiled, plain])
def test_rival_maxima_equal_the_dense_maxima(kernels):
    rng = np.random.default_rng(0)
    rivals, weights = rng.normal(size=(131, 50)), rng.random((7, 131))
    dense = (weights[:, :, None] * (rivals - rivals[:7, None])).max(axis=1)
    np.testing.assert_allclose(kernels.rival_maxima(rivals, rivals[:7], weights), dense)


@pytest.mark.parametrize("repeated", [False, True])
def test_the_edge_of_joint_is_feasible_for_every_policy_and_no_lower_u_is(repeated):
    catalogue, rng = problem("tree")[0], np.random.default_rng(1)
    evidence = listed_evidence(
        catalogue.scores, catalogue.contexts, catalogue.rules, rng=rng, draws=999, repeated=repeated
    )
    first, second = (
        o.rows(slice(None)) * (o.unit / e.errors[:, None])
        for o, e in zip(outcomes(catalogue, 999), evidence.estimates, strict=True)
    )
    supremum = evidence.band(0).copies
    np.testing.assert_allclose(supremum, first.max(axis=0), atol=1e-5)

    def failures(t, u):
        early = (supremum > t) | (first < -t - 1e-5)
        return max((early | (sign * second > u)).sum(axis=1).max() for sign in (1, -1))

    edge = bands._edge(evidence, 1, 0.05)
    assert len(edge) > 10
    for t, u in edge:
        assert failures(t, u + 1e-5) < 25 <= failures(t, u - 1e-5)
