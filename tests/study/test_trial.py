import numpy as np
import pandas as pd
import pytest

from optpolicy.common.errors import InputError
from optpolicy.study.spec import make_study
from optpolicy.study.trial import prepare
from optpolicy.study.variables import read_variables
from optpolicy.tables.columns import Table


def trial(frame, **options):
    question = {"treatment": "arm", "primary": "score", "subsidiary": "cost", "covariates": "age"}
    study = make_study(question, options)
    return prepare(read_variables(Table(frame), study), study)


def cycle(*values):
    return np.resize(np.array(values, object), 1200)


def test_missing_values_and_dropped_rows_are_counted_by_column_and_arm(planted):
    frame = planted.assign(arm=cycle("A", "B"))
    frame.loc[:79:2, "score"] = np.nan
    frame.loc[:3, "cost"] = -99
    frame.loc[1199, "arm"] = None
    found = trial(frame, missing={"cost": -99})
    assert (len(found.arms), found.exclusions.no_treatment, found.warnings) == (1199, 1, [])
    assert found.exclusions.missing == {"score": {"A": 40, "B": 0}, "cost": {"A": 2, "B": 2}}
    found = trial(frame.assign(ward=frame.age.where(frame.score.notna())), cluster="ward")
    assert found.exclusions.dropped == {"A": 40, "B": 0}
    assert "were dropped: 6.7% of 'A', 0.0% of 'B'" in found.warnings[0]


def test_an_arm_called_na_is_never_dropped_in_silence(planted):
    frame = planted.assign(arm=cycle("A", "B", "NA"))
    with pytest.raises(InputError, match=r"--missing NA.*--arms"):
        trial(frame)
    assert trial(frame, arms=["NA", "A", "B"]).labels == ["NA", "A", "B"]
    assert len(trial(frame, probabilities=dict.fromkeys(["A", "B", "NA"], "1/3")).arms) == 1200
    assert len(trial(frame, missing="NA").arms) == 800
    assert "keep_default_na" in trial(frame.replace("NA", np.nan)).warnings[0]


@pytest.mark.parametrize(
    "stated", [{0: 0.4, 1: 0.1, 2: 0.1, 3: 0.4}, {"control": 2 / 3, "active": 1 / 3}]
)
def test_probabilities_follow_merged_and_selected_arms(planted, stated):
    frame = planted.assign(arm=cycle(0.0, 1.0, 2.0, 3.0))
    found = trial(frame, arms={"control": 0, "active": [1, 2]}, probabilities=stated)
    assert list(found.arms[:4]) == [0, 1, 1, 0]
    assert found.exclusions.other_arms == 300
    assert found.probabilities == pytest.approx([2 / 3, 1 / 3])
    with pytest.raises(InputError, match="changes each row's probability"):
        trial(frame.assign(p=0.25), arms=[0, 1], probabilities="p")


def test_arms_may_differ_in_letter_case_alone_only_as_typed(planted):
    frame, stated = planted.assign(arm=cycle("A", "a", "NA")), {"A": 0.2, "a": 0.3, "NA": 0.5}
    found = trial(frame, probabilities=stated, as_typed="arm")
    assert dict(zip(found.labels, found.probabilities, strict=True)) == stated
    with pytest.raises(InputError, match=r"listed twice.*--as-typed"):
        trial(frame, probabilities=stated)


def test_the_readers_doubts_reach_the_warnings(planted):
    assert (
        "repeat an earlier row" in trial(pd.concat([planted] * 2), allow_repeats=True).warnings[0]
    )


def test_stated_probabilities_that_contradict_the_counts_are_refused(run, planted):
    with pytest.raises(InputError, match="expect about 840"):
        run(planted, probabilities={"Drug": 0.7, "None": 0.3})


def test_an_event_in_any_column_counts(planted):
    frame = planted.assign(
        a=cycle("yes", "no", "?", "no", "?"), b=cycle("no", "no", "yes", "?", "?")
    )
    event = {"columns": ["a", "b"], "codes": "YES", "otherwise": "No"}
    found = trial(frame, subsidiary="either", events={"either": event}, missing="?")
    np.testing.assert_array_equal(found.outcomes[1].values, [1, 0, 1, np.nan, np.nan] * 240)
    with pytest.raises(InputError, match=r"'\?' in row 2.*'codes' or 'otherwise'"):
        trial(frame, subsidiary="either", events={"either": event})
    with pytest.raises(InputError, match="'b' gives an outcome"):
        trial(frame, subsidiary="either", events={"either": event}, covariates="b")


def test_a_band_includes_its_upper_cut(planted):
    bands = {"level": {"column": "dose", "cuts": [0, 5], "labels": ["none", "low", "high"]}}
    found = trial(planted.assign(dose=cycle(0, 0.1, 5, 5.1)), treatment="level", bands=bands)
    assert [found.labels[arm] for arm in found.arms[:4]] == ["none", "low", "low", "high"]


def test_identifiers_and_constants_are_noticed(planted):
    frame = planted.assign(
        serial=np.arange(1200) * 3 + 100,
        name=[f"P{i}" for i in range(1200)],
        country="UK",
        income=np.random.default_rng(0).integers(10_000, 90_000, 1200),
    )
    found = trial(frame, covariates=["age", "serial", "name", "country", "income"])
    assert [warning.split("'")[1] for warning in found.warnings] == ["serial", "name", "country"]
    assert list(found.covariates) == ["age", "serial", "income"]


def test_a_stray_word_is_refused_unless_the_column_is_declared_categorical(planted):
    frame = planted.assign(age=cycle(1, 2, 3, "4+"))
    with pytest.raises(InputError, match="--categorical age"):
        trial(frame)
    assert list(trial(frame, categorical="age").covariates.age.cat.categories) == [
        "1",
        "2",
        "3",
        "4+",
    ]


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("arm", "Drgu", "'Drgu' is too small: it has 1 usable"),
        ("cost", np.inf, "row 5, which is infinite"),
        ("age", [50, 51], "lists or records"),
        ("age", "fifty", "'fifty' in row 5"),
    ],
)
def test_one_bad_cell_is_named(planted, column, cell, message):
    frame = planted.astype(object)
    frame.at[5, column] = cell
    with pytest.raises(InputError, match=message):
        trial(frame)


def test_dates_do_not_become_categories(planted):
    with pytest.raises(InputError, match="dates or times"):
        trial(planted.assign(age=pd.to_datetime(planted.age, unit="D")))


def test_stata_value_labels_name_the_arms(run, planted, result, tmp_path):
    frame = planted.assign(arm=pd.Categorical(planted.arm))
    frame.to_stata(tmp_path / "trial.dta", version=118, write_index=False)
    for stated in ({"Drug": 0.5, "None": 0.5}, {0: 0.5, 1: 0.5}):
        assert run(tmp_path / "trial.dta", probabilities=stated).to_dict() == result.to_dict()
