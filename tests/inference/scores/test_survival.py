from unittest import mock

import numpy as np
import pandas as pd
import pytest

from optpolicy.inference.scores.basis import Basis
from optpolicy.inference.scores.crossfit import cross_fit
from optpolicy.inference.scores.hazards import Curve, Exits, Hazard, RiskSets
from optpolicy.inference.scores.models import Likelihood
from optpolicy.inference.scores.outcomes import censored
from optpolicy.inference.scores.outcomes.censored import Censored
from optpolicy.inference.scores.outcomes.competing import Competing
from optpolicy.inference.scores.selection import Choice


def by_kaplan_meier(outcome):
    """Y° with every curve fitted on the same rows, and a step at every time."""
    ones = np.ones(len(outcome.time))
    exits = [Exits(outcome.end, ~outcome.seen, last=True)]
    exits += [Exits(outcome.end, cause) for cause in outcome.causes]
    loss, *causes = (Hazard(RiskSets.of(each, ones).curve(), ones) for each in exits)
    with mock.patch.object(censored, "_STEPS", len(ones)):
        values = outcome.transformed(causes, loss)[0]
    return values.mean(), values.std() / np.sqrt(len(values))


@pytest.mark.parametrize(
    ("summary", "reference", "digit"),
    [
        ("mean", [(763.66, 10.33), (840.13, 6.93), (837.88, 7.29), (824.79, 7.61)], 0.01),
        ("alive", [(0.6501, 0.0218), (0.8195, 0.0175), (0.8168, 0.0176), (0.7980, 0.0176)], 1e-4),
    ],
)
def test_actg_175_has_kaplan_meiers_values_and_greenwoods_errors(
    trial_file, summary, reference, digit
):
    table = pd.read_csv(trial_file("actg175.csv"))
    follow_up = Censored(table.days.to_numpy(float), table.cens.to_numpy(bool), 900, summary)
    found = [by_kaplan_meier(follow_up.take(table.arms.to_numpy() == arm)) for arm in range(4)]
    assert np.array(found) == pytest.approx(np.array(reference), abs=0.51 * digit)


def frail(rows, seed=0):
    """Frail people have the event sooner, and drop out sooner."""
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=(rows, 2)).astype(float)
    event, loss = rng.exponential(np.exp(1 - 2 * x[:, 0])), rng.exponential(np.exp(2 - 2 * x[:, 0]))
    return x, np.minimum(event, loss), event <= loss


def test_curve_and_cox_model_match_scikit_survival_on_tied_times():
    nonparametric = pytest.importorskip("sksurv.nonparametric")
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    x, time, event = frail(400)
    time = time.round(1)
    follow_up = Censored(time, event, 2.0, "alive")
    times, survival = nonparametric.kaplan_meier_estimator(event, time)
    assert by_kaplan_meier(follow_up)[0] == pytest.approx(survival[times <= 2][-1])
    weights, rows = np.full(400, 1 / 400), np.arange(400)
    least_penalty = Choice([], -np.arange(15.0), np.empty(0), np.empty(0))
    model = Likelihood(Basis.of(x), [least_penalty], np.ones(3), rows, weights)
    loss = RiskSets.of(Exits(follow_up.end, follow_up.failed), weights).cox_loss()
    ours = model.fit(loss, np.zeros(1), event.mean(), rows)[0][0]
    peer = CoxPHSurvivalAnalysis(ties="efron").fit(x, Surv.from_arrays(follow_up.failed, time))
    peer = peer.predict(x)
    assert ours - ours.mean() == pytest.approx(peer - peer.mean(), abs=5e-3)


@pytest.mark.parametrize("summary", ["mean", "alive"])
def test_the_transformation_is_the_documented_sum(summary, monkeypatch):
    x, time, event = frail(60)
    follow_up, risks = Censored(time.round(1), event, 1.5, summary), np.exp(x[:, 0] - x[:, 1])
    grid = np.arange(16) / 10
    loss = Curve(grid[:-1], np.arange(16) * 0.05)
    q = np.random.default_rng(0).random((60, 15))
    monkeypatch.setattr(Censored, "expected", lambda *_: q)
    found = follow_up.transformed([], Hazard(loss, risks))[0]
    for row, (time, event) in enumerate(zip(follow_up.time, follow_up.event, strict=True)):
        hazard = 1 - np.exp(-0.05 * risks[row])
        lasting = (1 - hazard) ** np.arange(16)
        total = 0
        if event or time >= 1.5:
            y = min(time, 1.5) if summary == "mean" else time > 1.5 or not event
            total = y / lasting[round(10 * min(time, 1.5))]
        for step, t in enumerate(grid[:-1]):
            lost = time == t and not event
            total += (lost - hazard * (time > t or lost)) * q[row, step] / lasting[step + 1]
        assert found[row] == pytest.approx(total)


@pytest.mark.parametrize("summary", ["mean", "alive"])
def test_frail_people_who_drop_out_early_do_not_bias_the_answer(summary):
    x, time, event = frail(20_000)
    rates, follow_up = np.exp([-1, 1]), Censored(time, event, 1.0, summary)
    truth = np.mean(np.exp(-rates) if summary == "alive" else -np.expm1(-rates) / rates)

    def errors(covariates):
        arguments = covariates, np.arange(20_000) % 2, [follow_up]
        fit = cross_fit(*arguments, probabilities=[0.5, 0.5])
        scores = fit.scores.values.mean(axis=(1, 2))
        return abs(scores.mean() - truth) / (scores.std() / np.sqrt(20_000))

    assert errors(x) < 3 < 5 < errors(x[:, 1:])


def test_the_longest_horizon_is_where_follow_up_runs_out():
    time, never = np.arange(1.0, 111), np.zeros(110, bool)
    assert Censored(time, never, 200, "mean").longest_horizon() == 105  # then 5 of 110 are left
    assert Censored(time, never, 105, "mean").longest_horizon() == np.inf
    assert Censored(time, ~never, 200, "mean").longest_horizon() == np.inf  # nothing is unknown
    assert Censored(time, time < 110, 200, "mean").longest_horizon() == 110


def test_the_model_of_censoring_alone_removes_the_bias(monkeypatch):
    """Q is held at a wrong constant, so only the weights can make up for the frail who are lost."""
    monkeypatch.setattr(
        Censored, "expected", lambda self, grid, _: np.ones((len(self.time), len(grid) - 1))
    )
    x, time, event = frail(20_000)
    outcome, truth = Censored(time, event, 1.0, "alive"), np.exp(-np.exp([-1, 1])).mean()
    fit = cross_fit(x, np.arange(20_000) % 2, [outcome], probabilities=[0.5, 0.5])
    values = fit.completed[0].values
    assert abs(values.mean() - truth) < 3 * values.std() / np.sqrt(20_000)
    assert by_kaplan_meier(outcome)[0] > truth + 6 * values.std() / np.sqrt(20_000)


@pytest.mark.parametrize("summary", ["mean", "alive"])
def test_a_competing_event_gives_aalen_and_johansens_estimate(summary):
    times = np.random.default_rng(0).exponential([1, 1.5, 2], (300, 3))
    time, ended = np.sort(times.min(axis=1)), times.argmin(axis=1)[times.min(axis=1).argsort()]
    at_risk = np.arange(300, 0, -1)
    before = np.append(1, np.cumprod(1 - (ended < 2) / at_risk)[:-1])
    incidence = before * (ended == 0) / at_risk * (time <= 1.2)
    expected = 1 - incidence.sum() if summary == "alive" else 1.2 - incidence @ (1.2 - time)
    outcome, ones = Competing(time, ended == 0, 1.2, summary, ended == 1), np.ones(300)
    causes = [
        Hazard(RiskSets.of(Exits(outcome.end, c), ones).curve(), ones) for c in outcome.causes
    ]
    at_start = outcome.expected(np.union1d([0, 1.2], outcome.end), causes)[0, 0]
    assert (by_kaplan_meier(outcome)[0], at_start) == pytest.approx((expected, expected))


def test_a_small_trial_with_useless_covariates_is_about_as_precise_as_kaplan_and_meier(monkeypatch):
    monkeypatch.setattr("optpolicy.inference.scores.crossfit._STEADY_UNITS", 300)
    rng, arms, ratios = np.random.default_rng(0), np.arange(168) % 2, []
    for _ in range(12):
        event, loss = rng.exponential(48, 168), rng.exponential(160, 168)
        outcome = Censored(np.ceil(np.minimum(event, loss)), event <= loss, 100.0, "mean")
        scores = cross_fit(
            rng.normal(size=(168, 2)), arms, [outcome], probabilities=[0.5, 0.5]
        ).scores
        errors = scores.values[:, :, 0].std(axis=0) / np.sqrt(168)
        ratios += [errors[arm] / by_kaplan_meier(outcome.take(arms == arm))[1] for arm in (0, 1)]
    assert np.mean(ratios) < 1.05 and max(ratios) < 1.2
