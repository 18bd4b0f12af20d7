import numpy as np
import pandas as pd
import pytest

from optpolicy.bandits import generators
from optpolicy.experiments.learners import plots, summaries
from optpolicy.experiments.learners.runs import CHECKPOINTS, play, with_regret


def runs_on_hard():
    """Samples are 10·m² on average, and one run of "slow" is censored."""
    return pd.DataFrame(
        {
            "algorithm": name,
            "size": size,
            "samples": factor * size**2,
            "stopped": (name, size, factor) != ("slow", 16, 11),
            "gap": 0.0,
            "wrong": False,
        }
        for name in ("quick", "slow")
        for size in (2, 4, 8, 16)
        for factor in (9, 11)
    )


def test_a_censored_run_leaves_a_bound_but_no_mean_and_no_slope():
    table = summaries.against_size(runs_on_hard(), 0.5, 0.05)
    quick, slow = (table.set_index(["algorithm", "size"]).loc[n, 16] for n in ("quick", "slow"))
    assert (quick["mean"], quick.error, quick.slope) == pytest.approx((2560, 256, 2))
    assert quick.slope_error == pytest.approx(0.1 * np.sqrt(2) / np.log(2))
    assert quick.lower_bound == pytest.approx(128 * np.log(1 / 0.12))
    assert (slow.runs, slow.censored, slow.at_least) == (2, 1, 2560)
    assert slow[["mean", "error", "slope"]].isna().all()
    labels = [text.get_text() for text in plots.against_size(table).legends[0].get_texts()]
    assert {"quick: slope 2.00 ± 0.41", "slow"} <= set(labels)


def test_a_censored_run_may_yet_be_an_error():
    runs = pd.DataFrame({"stopped": [True, False], "wrong": [True, False]})
    runs = runs.assign(algorithm="a", instance="i", delta=0.1, epsilon=0.0, samples=5, gap=0.1)
    row = summaries.error_rates(runs).iloc[0]
    assert (row.rate, row.low, row.high) == pytest.approx((0.5, 1 - np.sqrt(0.975), 1))


def test_runs_are_set_beside_their_own_instance_and_design():
    instances = {str(m): generators.hard(m) for m in (2, 4)}
    cases = [{"instance": m, "algorithm": "uniform", "delta": 0.05, "epsilon": 0.0} for m in "2244"]
    rng = np.random.default_rng(0)
    runs = pd.DataFrame(case | play(instances, **case, budget=10**6, rng=rng)[0] for case in cases)
    designs = [{"label": str(m), "epsilon": 0.0, "rho": 8 * m} for m in (4, 2)]
    table = summaries.beside_bounds(runs, instances, designs)
    np.testing.assert_allclose(table.yardstick, [32 * np.log(40), 64 * np.log(80)])
    np.testing.assert_allclose(
        table.ratio * table.yardstick, runs.groupby("instance").samples.mean()
    )


def test_uniform_sampling_loses_half_the_gap_on_each_sample_and_exp4_less():
    instances, goal = (
        {"m=64": generators.hard(64)},
        {"delta": 0.05, "epsilon": 0.0, "budget": 10**6},
    )

    def run(function, algorithm, **case):
        rng = np.random.default_rng(0)
        return function(instances, **case, algorithm=algorithm, rng=rng, **goal)[0]

    even, thrifty = (run(with_regret, name, size=64) for name in ("uniform", "exp4"))
    path = even.pop("regret")
    assert even == run(play, "uniform", instance="m=64")
    samples = CHECKPOINTS[len(path) - 1]
    assert samples <= even["samples"] < CHECKPOINTS[len(path)]
    assert path[-1] == pytest.approx(samples / 4, abs=3 * samples**0.5 / 4)
    assert thrifty["regret"][len(path) - 1] < path[-1] / 2


def test_mean_regret_ends_where_the_shortest_run_does():
    runs = pd.DataFrame({"regret": [[1.0, 2.0], [3.0, 4.0, 9.0], [7.0]], "size": [8, 8, 4]})
    table = summaries.regret(runs.assign(algorithm="a", samples=[2, 4, 1], stopped=True))
    columns = ["samples", "regret", "regret_error", "stop"]
    np.testing.assert_allclose(table[columns], [[1, 2, 1, 3], [2, 3, 1, 3]])
