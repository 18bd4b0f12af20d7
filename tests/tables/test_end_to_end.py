"""What the reader found reaches the result, the saved rule and a live experiment."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from optpolicy import Experiment, InputError, infer, load_rule

RANDOM = np.random.default_rng(7)
ARM, LEVEL = RANDOM.integers(2, size=600), RANDOM.integers(7, size=600)
NOISE = RANDOM.normal(0, 0.3, (2, 600))
SCALE = list("gfedcba")


def trial(x, helped):
    gain = ARM * np.where(helped, 1, -1) + NOISE[0]
    return pd.DataFrame({"arm": ARM, "x": x, "gain": gain, "cost": ARM + NOISE[1]})


def run(table, **options):
    roles = {"treatment": "arm", "primary": "gain", "subsidiary": "cost", "covariates": "x"}
    return infer(table, **roles | {"probabilities": {0: 0.5, 1: 0.5}, "draws": 100} | options)


def said(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.fixture
def deployed(tmp_path):
    def deployed(result, rows):
        result.policy.save(tmp_path / "rule.json")
        return load_rule(tmp_path / "rule.json").predict(rows).astype(int).tolist()

    return deployed


@pytest.fixture
def start(tmp_path):
    def start(contexts, **options):
        usual = {"actions": ["a", "b"], "reward_range": (0, 0.3), "epsilon": 0.1, "seed": 0}
        return Experiment.new(tmp_path / "live.db", contexts=contexts, **usual | options)

    return start


def test_a_rule_takes_single_precision_as_its_decimals(deployed):
    result, rows = run(trial(LEVEL / 10, LEVEL > 3)), pd.DataFrame({"x": np.float32([0.3, 0.4])})
    assert deployed(result, rows) == deployed(result, pl.from_pandas(rows)) == [0, 1]


@pytest.mark.parametrize("policies", ["threshold", "stump", "tree"])
def test_a_rule_cuts_an_ordered_scale_and_places_a_level_that_no_row_had(deployed, policies):
    level = np.where(LEVEL == 5, 6, LEVEL)
    scale = pd.Categorical.from_codes(level, SCALE, ordered=True)
    result = run(trial(scale, level > 3), policies=policies)
    assert deployed(result, pd.DataFrame({"x": SCALE}))[4:] == [1, 1, 1]
    assert not said(result, "too many labels")


def test_value_labels_are_cut_along_their_codes(deployed, tmp_path):
    labels = {"x": dict(enumerate(SCALE))}
    pyreadstat.write_dta(
        trial(LEVEL, LEVEL > 3), str(tmp_path / "t.dta"), variable_value_labels=labels
    )
    result = run(tmp_path / "t.dta")
    assert deployed(result, pd.DataFrame({"x": SCALE})) == [0, 0, 0, 0, 1, 1, 1]
    assert said(result, "order of their codes")


def test_the_printed_result_says_where_the_search_was_narrowed():
    assert "too many labels" in " ".join(str(run(trial(np.take(SCALE, LEVEL), LEVEL > 3))).split())


def test_as_typed_keeps_genotypes_and_north_america(deployed):
    labels = ["BB", "Bb", "bb", "NA", "EU"]
    frame = trial(np.take(labels, LEVEL % 5), np.isin(LEVEL, [2, 3]))
    assert said(run(frame), "'BB', 'Bb', 'bb'")
    assert deployed(run(frame, as_typed="x"), pd.DataFrame({"x": labels})) == [0, 0, 1, 1, 0]


def test_clusters_merged_by_case_are_named():
    frame = trial(LEVEL, LEVEL > 3).assign(site=[f"{'aA'[i % 2]}{i // 6}" for i in range(600)])
    assert said(run(frame, cluster="site"), "'A0', 'a0'")
    assert not said(run(frame, cluster="site", as_typed="site"), "letter case")


def test_rows_copied_by_a_join_are_counted():
    once = trial(LEVEL, LEVEL > 3)
    assert said(
        run(pd.concat([once, once]), allow_repeats=True), "600 of the 1,200 usable rows repeat"
    )


def test_an_experiment_reads_single_precision_and_polars(start):
    units = pl.DataFrame({"id": ["u", "v"], "x": np.float32([0.3, 0.4])})
    experiment = start(units)
    experiment.assign(units)
    rewards = pl.DataFrame({"id": ["u", "v"], "reward": np.float32([0.3, 9.9])})
    assert experiment.record(rewards, missing=[9.9]).recorded == 1
    log = experiment.export()
    assert (log["x"].tolist(), log["reward"][0]) == ([0.3, 0.4], 0.3)


def test_an_experiment_keeps_labels_as_typed(start):
    units = pd.DataFrame({"id": [1, 2, 3], "x": ["Bb", "bb", "NA"]})
    experiment = start(units, as_typed=["x"])
    experiment.assign(units)
    assert experiment.export()["x"].tolist() == ["Bb", "bb", "NA"]


def test_an_error_cell_never_takes_the_default_reward(start, tmp_path):
    units = pd.DataFrame({"id": ["u", "v"], "x": [1, 2], "reward": [0.1, "#DIV/0!"]})
    units.to_excel(tmp_path / "t.xlsx")
    experiment = start(units)
    experiment.assign(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="'#DIV/0!' in row 3"):
        experiment.record(tmp_path / "t.xlsx", close=1, default=0)
