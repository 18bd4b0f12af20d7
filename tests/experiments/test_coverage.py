import numpy as np
import pandas as pd
import pytest

from optpolicy.common.errors import InputError
from optpolicy.common.validation import validate
from optpolicy.experiments.coverage.runs import intervals, simulate
from optpolicy.experiments.coverage.summaries import summarise
from optpolicy.experiments.registry import EXPERIMENTS
from optpolicy.experiments.scenarios.registry import SCENARIOS
from optpolicy.experiments.thresholds.runs import bands
from optpolicy.experiments.thresholds.truth import curves
from optpolicy.pipeline.replication import replicate


@pytest.mark.parametrize("scenario", ["no_margin", "tied_arms", "three_dimensional"])
def test_the_class_searched_is_the_class_whose_truth_is_known(scenario):
    run = simulate(scenario, 300, np.random.default_rng(0))
    rewards = run.fit.scores.values[:, :, 0]
    picks = [run.truth.rule(i)(run.trial.covariates) for i in range(len(run.truth.values))]
    fitted = run.policies.argmax(run.contexts, rewards).predict(run.contexts)
    rows = np.arange(300)
    assert rewards[rows, fitted].sum() == pytest.approx(rewards[rows, picks].sum(axis=1).max())


def test_under_a_tie_only_the_methods_that_allow_for_it_cover():
    case = {"scenario": "tied_arms", "rows": 2000, "draws": 400, "alpha": 0.05}
    runs = replicate(intervals, [case], range(60), seed=0, name="tie")
    table = summarise(runs, 0.05).set_index("method")
    valid = ["contrast", "joint", "two_stage", "known_optimum", "primary"]
    assert (table.coverage[valid] > 0.95 - 3 * np.sqrt(0.05 * 0.95 / 60)).all()
    assert (table.coverage.drop(valid) == 0).all()
    assert table.warned["one_step"] > 0.9 > 0.1 > table.warned["contrast"]


def test_the_summary_counts_and_quotes_the_talk_only_at_its_setting():
    runs = pd.DataFrame(
        {
            "scenario": "no_margin",
            "rows": [8000] * 4 + [500] * 4,
            "method": "one_step",
            "low": 0.0,
            "high": [1, 2, 3, 6] * 2,
            "covered": [True, True, False, False] + [True] * 4,
            "target_width": 0.0,
            "warned": [True, False] * 4,
            "refused": False,
        }
    )
    talk, other = summarise(runs, 0.05).itertuples()
    assert (talk.coverage, talk.width, talk.missed_unwarned) == (0.5, 3, 0.25)
    assert talk.width_error == pytest.approx(np.sqrt(14 / 3) / 2, abs=1e-6)
    assert other.coverage_low == pytest.approx(0.025**0.25, abs=1e-6)
    assert talk.talk_coverage == 0.812
    assert np.isnan(other.talk_coverage)
    assert summarise(runs, 0.1).talk_coverage.isna().all()


def test_the_drawn_stages_give_the_reported_interval():
    table = bands("non_unique", 4000, 400, 0.05, np.random.default_rng(0))
    bar = (table.primary_estimate - table.primary_margin).max()
    kept = table[table.primary_estimate + table.primary_margin >= bar]
    assert kept.index.equals(table.index[table.kept_two_stage])
    upper = (kept.subsidiary_estimate + kept.subsidiary_margin).max()
    assert upper == pytest.approx(table.high_two_stage[0], abs=2e-3)
    assert np.abs(table.primary_estimate - table.primary).max() < 0.03


def test_curves_are_refused_for_other_classes():
    with pytest.raises(InputError, match="not thresholds"):
        curves(["tied_arms"])


@pytest.mark.parametrize(
    ("names", "message"),
    [(["margn"], "Unknown scenario"), (["margin"] * 2, "twice"), ([], "at least 1")],
)
def test_bad_lists_of_scenarios_fail_in_the_config(names, message):
    assert validate(EXPERIMENTS["scenarios"], {"scenarios": list(SCENARIOS)}, "config").captions()
    with pytest.raises(InputError, match=message):
        validate(EXPERIMENTS["scenarios"], {"scenarios": names}, "config")
