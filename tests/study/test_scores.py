"""The options that end in the scores, from a table to each arm's estimates."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LassoCV, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from optpolicy.common.errors import InputError
from optpolicy.inference.scores import crossfit
from optpolicy.study.findings.survival import survival_curves
from optpolicy.study.report import plots
from optpolicy.study.scores import fit_scores
from optpolicy.study.spec import make_study
from optpolicy.study.trial import prepare
from optpolicy.study.variables import read_variables, settled
from optpolicy.tables.columns import Table

ROWS = 1200
HALVES = {"Drug": 0.5, "None": 0.5}
LIFE = {"life": {"time": "days", "event": "died", "horizon": 300}}


def life(**changes):
    return {"life": LIFE["life"] | changes}


def fitted(frame, **options):
    question = {"treatment": "arm", "primary": "score", "subsidiary": "cost", "covariates": "age"}
    study = settled(make_study(question, options), Table(frame))
    trial = prepare(read_variables(Table(frame), study), study)
    return fit_scores(trial, study), trial, study


def values(frame, **options):
    return fitted(frame, **options)[0].scores.values


def means(frame, **options):
    scores = fitted(frame, **options)[0].scores
    return scores.weighted(scores.values).mean(axis=0)


@pytest.fixture(autouse=True)
def one_split(monkeypatch):
    """Averaging over splits is tested with `cross_fit`, and here would only cost time."""
    monkeypatch.setattr(crossfit, "_STEADY_UNITS", 1)


@pytest.fixture(scope="module")
def frame(planted):
    rng = np.random.default_rng(0)
    event, loss = rng.exponential(300, ROWS), rng.uniform(0, 730, ROWS)
    return planted.assign(days=np.minimum(event, loss).round(), died=(event <= loss) * 1, w=1.0)


@pytest.fixture(scope="module")
def confounded():
    """The drug does nothing, and goes to the frail."""
    rng = np.random.default_rng(1)
    frail, age, noise, cost = rng.normal(size=(4, 4000))
    arm = np.where(rng.random(4000) < expit(frail), "Drug", "None")
    columns = {"arm": arm, "age": age, "frail": frail, "score": noise / 2 - frail, "cost": cost}
    return pd.DataFrame(columns)


@pytest.mark.parametrize("model", [None, LogisticRegression(), "sklearn.naive_bayes:GaussianNB"])
def test_adjust_removes_confounding_and_stays_out_of_the_rule(confounded, model):
    fit, trial, _ = fitted(confounded, adjust="frail", propensity_model=model)
    assert abs(np.diff(fit.scores.values[:, :, 0].mean(axis=0))) < 0.06
    assert np.abs(fit.probabilities[:, 0] - expit(confounded.frail)).mean() < 0.03
    assert list(trial.covariates) == ["age"]
    assert np.diff(means(confounded)[:, 0]) > 0.7


@pytest.mark.parametrize("model", [None, make_pipeline(LogisticRegression())])
def test_weights_undo_sampling_that_depends_on_arm_and_outcome(confounded, model):
    seldom = (confounded.arm == "Drug") & (confounded.score < 0)
    sample = confounded.assign(w=np.where(seldom, 4, 1))[~seldom | (confounded.index % 4 == 0)]
    options = {"adjust": "frail", "propensity_model": model}
    assert abs(np.diff(means(sample, weights="w", **options)[:, 0])) < 0.08
    assert abs(np.diff(means(sample, **options)[:, 0])) > 0.12


@pytest.fixture(scope="module")
def sites():
    """The drug does nothing. Sites that give it to three in four, not one, have higher scores."""
    rng, ward = np.random.default_rng(0), np.arange(3000) // 50
    age, score, cost = rng.normal(size=(3, 3000))
    arm = np.where(rng.random(3000) < 0.25 + ward % 2 / 2, "Drug", "None")
    return pd.DataFrame(
        {"ward": ward, "arm": arm, "age": age, "score": score + ward % 2, "cost": cost}
    )


@pytest.mark.parametrize("adjust", [["ward"], []])
def test_a_site_that_is_the_cluster_and_a_confounder_is_adjusted_for(run, sites, adjust):
    found = run(
        sites, covariates="age", cluster="ward", adjust=adjust, probabilities=None
    ).to_dict()
    low, high = found["arms"]["Drug"]["against"]["None"]["score"]["interval"]
    assert low < 0 < high < low + 0.25 and found["clusters"] == 60  # unadjusted, the gain is 0.5
    assert ["adjusted for them" in each for each in found["warnings"]] == [True] * (not adjust)


def test_stated_probabilities_that_such_sites_contradict_are_refused(run, sites):
    with pytest.raises(InputError, match="clusters that give an arm more often"):
        run(sites, covariates="age", cluster="ward")


def test_dropout_in_one_arm_is_not_taken_for_confounding_by_clusters(run):
    rng, ward = np.random.default_rng(0), np.arange(8000) // 20
    drug = (ward % 2 == 1) ^ (np.arange(8000) == 0)  # one row crossed over
    harm = rng.random(8000) < 0.1 + 0.4 * drug
    score = np.where(rng.random(8000) < 0.7 * harm, np.nan, rng.normal(-2.0 * harm))
    columns = {"arm": np.where(drug, "Drug", "None"), "score": score, "cost": harm, "ward": ward}
    frame = pd.DataFrame(columns | {"age": rng.normal(size=8000)})
    assert not run(frame, covariates="age", cluster="ward").warnings


def test_clusters_that_were_randomised_whole_are_not_adjusted_for(run, sites):
    whole = sites.assign(arm=np.where(sites.ward % 4 < 2, "Drug", "None"))
    assert not run(whole, covariates="age", cluster="ward", probabilities=None).warnings


def test_rows_of_no_weight_are_dropped_and_the_weights_scale_is_nothing(frame):
    weights = np.arange(ROWS) % 4
    first = fitted(frame.assign(w=weights), weights="w")[0].scores
    second = fitted(frame.assign(w=weights * 1024)[weights > 0], weights="w")[0].scores
    assert np.array_equal(first.values, second.values)
    assert np.array_equal(first.weights, weights[weights > 0] / 2)


def test_a_missing_value_is_weighted_for_and_changes_no_other_outcome(frame):
    seen = np.random.default_rng(2).random(ROWS) < np.where(frame.age > 50, 0.3, 0.9)
    whole = frame.age + frame.cost
    gappy = frame.assign(late=whole.where(seen), score=frame.score.round())
    both = values(gappy, subsidiary=["cost", "late"], probabilities=HALVES)
    assert np.allclose(both[:, :, :2], values(gappy, probabilities=HALVES))
    assert both[:, :, 2].mean(axis=0) == pytest.approx(
        frame.age.mean() + np.array([10, 0]), abs=0.2
    )
    assert gappy.late.mean() < whole.mean() - 2


def test_several_treatment_columns_make_factorial_arms(frame):
    frame = frame.assign(dose=np.resize([1, 2, 2, 1, np.nan, 2], ROWS))
    labels = [f"arm {arm} + dose {dose}" for arm in ("Drug", "None") for dose in (1, 2)]
    stated = dict(zip(labels, [0.2, 0.3, 0.2, 0.3], strict=True))
    for treatment in (["arm", "dose"], "arm,dose"):
        fit, trial, _ = fitted(frame, treatment=treatment, probabilities=stated)
        assert (trial.labels, trial.exclusions.no_treatment) == (labels, 200)
        assert fit.scores.values[:, :, 1].mean(axis=0) == pytest.approx([10, 10, 0, 0], abs=0.25)
    assert fitted(frame.rename(columns={"arm": "a,b"}), treatment="a,b")[1].labels == list(HALVES)


def test_survival_curves_and_means_follow_the_exponential_law(frame):
    fit, trial, study = fitted(frame, primary="life", survival=LIFE, probabilities=HALVES)
    assert fit.scores.values[:, :, 0].mean() == pytest.approx(300 * (1 - np.exp(-1)), abs=10)
    entry = survival_curves(fit, trial, study)["life"]
    for shares in entry.arms.values():
        assert shares == pytest.approx(np.exp(-np.array(entry.times) / 300), abs=0.06)
    for label, (low, high) in entry.limits.items():
        early = int(np.searchsorted(entry.times, 100))
        rows, share = (frame.arm == label).sum(), entry.arms[label][early]
        binomial = 2 * 1.96 * (share * (1 - share) / rows) ** 0.5  # censoring can only add to it
        assert low[early] < share < high[early] and 1 < (high[early] - low[early]) / binomial < 1.5
    assert [line.get_ydata()[-1] for line in plots.survival("life", entry).axes[0].lines] == [
        shares[-1] for shares in entry.arms.values()
    ]


def test_a_column_that_marks_censoring_gives_the_same_scores(frame):
    coded = frame.assign(CNSR=(1 - frame.died) * (1 + frame.index % 2))  # 2 is another reason
    first, second = (
        values(coded, primary="life", survival=each)
        for each in (LIFE, life(event=None, censored="CNSR"))
    )
    assert np.array_equal(first, second)


@pytest.mark.parametrize("coding", [{"event": "relapse"}, {"event": None, "censored": "none"}])
def test_a_competing_event_is_allowed_for_and_reported(run, frame, coding, tmp_path):
    times = np.random.default_rng(0).exponential([300, 200, 600], (ROWS, 3))
    ended = dict(
        zip(["relapse", "died", "lost"], np.eye(3, dtype=int)[times.argmin(1)].T, strict=True)
    )
    ended["none"] = 1 - ended["relapse"]
    survival = life(competing="died", summary="alive", **coding)
    result = run(frame.assign(days=times.min(1), **ended), primary="life", survival=survival)
    either = -np.expm1(-2.5)
    for name, free in (("life", 1 - 0.4 * either), ("life (competing: died)", 1 - 0.6 * either)):
        for arm in result.to_dict()["arms"].values():
            assert arm["everyone"][name]["estimate"] == pytest.approx(free, abs=3 * 0.024)
    result.save_report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('"Survival curves"') == 2


def test_a_refused_horizon_names_one_that_is_accepted(frame):
    def at(horizon):
        return values(
            frame, subsidiary="life", survival={"life": LIFE["life"] | {"horizon": horizon}}
        )

    with pytest.raises(InputError, match="cannot support a horizon of 900") as refusal:
        at(900)
    longest = float(str(refusal.value).split("supports is ")[1].split(",")[0])
    assert 640 < longest < 730  # 5% of a uniform censoring time is left at 693
    assert np.isfinite(at(longest)).all()
    with pytest.raises(InputError, match="cannot support"):
        at(longest + 1)


def test_actg_175_is_near_its_kaplan_meier_values(trial_file):
    definition = {"time": "days", "event": "cens", "horizon": 900}
    scores = values(
        pd.read_csv(trial_file("actg175.csv")),
        treatment="arms",
        primary="time",
        subsidiary="free",
        covariates=["age", "wtkg", "karnof", "cd40", "cd80"],
        probabilities=dict.fromkeys(range(4), 0.25),
        survival={"time": definition, "free": definition | {"summary": "alive"}},
    )
    reference = np.array([[763.66, 840.13, 837.88, 824.79], [0.6501, 0.8195, 0.8168, 0.7980]]).T
    errors = np.array([[10.33, 6.93, 7.29, 7.61], [0.0218, 0.0175, 0.0176, 0.0176]]).T
    assert np.abs((scores.mean(axis=0) - reference) / errors).max() < 0.7
    assert scores.std(axis=0) / np.sqrt(len(scores)) == pytest.approx(errors, rel=0.07)


def test_a_model_gets_the_outcome_as_it_is_when_lower_is_better(frame):
    options = {"primary": "days", "subsidiary": "harm", "outcome_model": PoissonRegressor()}
    lower, higher = values(frame, lower_is_better=True, **options), values(frame, **options)
    assert lower.mean(axis=0) * [-1, 1] == pytest.approx(higher.mean(axis=0), rel=0.02)


def test_a_model_that_names_its_columns_gets_them(frame):
    coder = ColumnTransformer([("site", OneHotEncoder(), ["site"])], remainder="passthrough")
    options = {"covariates": ["site", "age"], "probabilities": HALVES}
    named = values(frame, outcome_model=make_pipeline(coder, Ridge()), **options)
    assert np.allclose(named, values(frame, outcome_model=Ridge(), **options))


def test_a_splitter_is_seeded_and_the_users_own_is_left_alone(frame):
    model = LassoCV(cv=KFold(2, shuffle=True), alphas=[0.001, 0.3, 1])
    first, second = (values(frame[:100], outcome_model=model) for _ in range(2))
    assert np.array_equal(first, second)
    assert model.cv.random_state is None


def test_a_model_gets_shuffled_rows_and_cannot_write_to_standard_output(frame, capsys):
    class Chatty(BaseEstimator):
        def fit(self, x, y):
            print(np.corrcoef(x[:, 0], np.arange(len(x)))[0, 1])

        def predict(self, x):
            return x[:, 0]

    values(frame, outcome_model=Chatty())
    out, err = capsys.readouterr()
    assert not out
    assert np.abs(np.array(err.split(), float)).max() < 0.2


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": -1.0}, {"weights": "w"}, "weight cannot be negative"),
        ({"w": 0}, {"weights": "w"}, "0 usable rows"),
        ({"days": -3}, {"primary": "life"}, "time cannot be negative"),
        ({"died": np.arange(ROWS) % 3}, {"primary": "life"}, "must be 1 if it happened"),
        ({"cost": lambda f: f.cost.where(f.arm == "Drug")}, {}, "seen in 0 rows of arm 'None'"),
        ({}, {"primary": "life", "adjust": "days"}, "'days' gives an outcome"),
        ({"CNSR": 0}, {"primary": "life", "survival": life(event="CNSR")}, "'censored: CNSR'"),
        ({}, {"survival": life(censored="died")}, "Name one column"),
        ({}, {"primary": "life", "survival": life(competing="died")}, "marks the event alone"),
        ({}, {"adjust": "arm"}, "gives the treatment"),
        ({}, {"treatment": ["arm", "arm"]}, "listed twice"),
        ({}, {"survival": {"life": LIFE["life"] | {"horizon": 0}}}, "horizon"),
        ({}, {"propensity_model": Ridge()}, "predict_proba"),
        ({}, {"propensity_model": KNeighborsClassifier(), "weights": "w"}, "sample_weight"),
        ({}, {"propensity_model": LogisticRegression(), "probabilities": HALVES}, "not both"),
    ],
)
def test_bad_input_is_named(frame, change, options, message):
    with pytest.raises(InputError, match=message):
        fitted(frame.assign(**change), **{"survival": LIFE} | options)
