import numpy as np
import pytest
from scipy.special import expit

from optpolicy.common.errors import InputError
from optpolicy.experiments.scenarios.registry import load_scenario
from optpolicy.inference.checks.balance import Balance
from optpolicy.inference.checks.cautions import cautions
from optpolicy.inference.checks.refusals import refuse_bias
from optpolicy.inference.scores import crossfit
from optpolicy.inference.scores.outcomes.censored import Censored
from optpolicy.inference.scores.propensity import passed_over

ROWS = 4000
HALVES = {"probabilities": [0.5, 0.5]}


def said(fit):
    """Return the refusal, or else the warnings."""
    balance, outcomes = (
        Balance(fit, ["age", "sex", "site"]),
        ["cure", "pain"][: fit.scores.outcomes],
    )
    arms = ["old", "new", "third"][: fit.scores.arms]
    try:
        refuse_bias(balance, arms, outcomes)
    except InputError as error:
        return f"Refused: {error}"
    return " ".join(cautions(balance, arms, outcomes))


def found(x, arms, y, **options):
    y = y if isinstance(y, list) else np.reshape(y, (len(x), -1))
    return said(crossfit.cross_fit(x, arms, y, **options))


@pytest.fixture(autouse=True)
def one_split(monkeypatch):
    monkeypatch.setattr(crossfit, "_STEADY_UNITS", 1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    "name",
    ["tied_arms", "clustered", "rare_harm", "poor_overlap", "confounded", "dropout", "competing"],
)
def test_what_the_intervals_allow_for_draws_no_word(name, rng):
    assert said(load_scenario(name).draw(2000, rng).fit()) == ""


def test_the_product_that_weights_leave_unbalanced_is_named(rng):
    from sklearn.linear_model import LogisticRegression

    x, y = rng.integers(2, size=(ROWS, 3)), rng.normal(size=ROWS)
    arms = rng.random(ROWS) < 0.3 + 0.5 * x[:, 0] * x[:, 2]
    assert found(x, arms, y) == ""
    additive = found(x, arms, y, propensity_model=LogisticRegression())
    assert additive.startswith("Weighted by") and "still differ in 'age' × 'site'" in additive
    stated = found(x, arms, y, probabilities=[0.575, 0.425])
    assert stated.startswith("Refused") and "'age' × 'site'" in stated


@pytest.mark.parametrize(("excess", "refused"), [(39, False), (41, True)])
def test_a_count_over_four_standard_errors_from_its_due_is_refused(rng, excess, refused):
    x, y = rng.normal(size=(2, 400, 1))  # the count's standard error is 10
    assert ("expect about 200" in found(x, np.arange(400) < 200 + excess, y, **HALVES)) == refused


def test_so_is_one_of_three_arms_whose_own_probability_alone_is_stated(rng):
    arms, (x, y) = np.arange(3000) % 3, rng.normal(size=(2, 3000, 1))
    assert "expect about 1,500" in found(x, arms, y, probabilities=np.where(arms, 0.25, 0.5))
    assert found(x, arms, y, probabilities=np.full(3000, 1 / 3)) == ""


@pytest.mark.parametrize(("excess", "start"), [(33, ""), (40, "The arms differ"), (48, "Refused")])
def test_an_imbalance_warns_at_one_in_1000_and_is_refused_at_one_in_100_000(rng, excess, start):
    """Two terms are tested, so the statistic, a tenth of the excess, must pass 3.48 and 4.56."""
    sex, place = np.arange(1600) % 2, np.arange(1600) // 2
    arms = place < 400 + np.where(sex, excess, -excess)
    assert found(sex[:, None], arms, rng.normal(size=1600), **HALVES)[:15].startswith(start)
    assert bool(found(sex[:, None], arms, rng.normal(size=1600), **HALVES)) == bool(start)


@pytest.mark.parametrize("size", [1, 10])
def test_a_column_with_the_chance_of_one_fixed_arm_is_refused(rng, size):
    units = np.arange(1200).repeat(size)
    chance = rng.choice([0.3, 0.7], 1200)[units]
    arms = rng.random(1200)[units] < chance
    x, y = rng.normal(size=(2, len(units), 1))
    received = np.where(arms, chance, 1 - chance)
    assert found(x, arms, y, probabilities=received, clusters=units) == ""
    assert found(x, arms, y, probabilities=chance, clusters=units).startswith("Refused")


def test_rounded_probabilities_raise_no_doubt(rng):
    arms = np.arange(1200) % 3 > 0
    x, y = rng.normal(size=(2, 1200, 1))
    assert found(x, arms, y, probabilities=np.where(arms, 0.66, 0.33)) == ""


def test_a_rarely_treated_stratum_with_no_one_treated_raises_no_doubt(rng):
    rare = np.arange(1200) < 50  # no one treated has chance 0.98 ** 50 = 0.36
    arms, received = ~rare & (np.arange(1200) % 2 == 0), np.where(rare, 0.98, 0.5)
    assert found(rare[:, None], arms, rng.normal(size=1200), probabilities=received) == ""


@pytest.mark.parametrize(("share", "refused"), [(0.045, False), (0.055, True)])
def test_over_a_twentieth_who_could_not_get_an_arm_or_be_seen_are_refused(rng, share, refused):
    barred, arms = np.arange(ROWS) < share * ROWS, np.arange(ROWS) % 2
    x, y = barred[:, None], rng.normal(size=ROWS)
    assert ("almost no chance of arm 'new'" in found(x, arms * ~barred, y)) == refused
    lacking = np.where(barred, np.nan, y)
    assert ("'cure' is hardly ever seen" in found(x, arms, lacking, **HALVES)) == refused
    after_death = found(y[::-1, None], arms, np.c_[lacking, barred], **HALVES)
    assert ("with the worst value" in after_death) == refused


def test_people_whom_no_one_follows_to_the_horizon_are_refused(rng):
    late, event = rng.random(ROWS) < 0.3, rng.exponential(2, ROWS)
    loss = rng.uniform(0, np.where(late, 0.4, 3))
    life = [Censored(np.minimum(event, loss), event <= loss, 1.0, "alive")]
    assert "earlier horizon" in found(late[:, None], np.arange(ROWS) % 2, life, **HALVES)


def test_ordinary_missing_values_draw_no_word_and_a_wild_value_is_quoted(rng):
    x, y = rng.normal(size=(2, ROWS, 1))
    arms, lacking = np.arange(ROWS) % 2, np.where(rng.random((ROWS, 1)) < expit(1 + x), y, np.nan)
    assert found(x, arms, lacking, **HALVES) == ""
    y[7] = 999
    assert "One value of 'cure', 999," in found(x, arms, y, **HALVES)


def test_the_least_likely_rows_are_passed_over_once_seven_were_due_and_none_came():
    chances = np.linspace(0.1, 0.2, 200)
    due = np.searchsorted(chances.cumsum(), 7) + 1  # the fewest rows of which 7 are expected

    def marked(first, clusters=None):
        arms = (np.arange(200) >= first).astype(int)
        return passed_over(np.column_stack([1 - chances, chances]), arms, None, clusters)[:, 1]

    assert not marked(due - 1).any()
    assert marked(due).tolist() == [True] * due + [False] * (200 - due)
    assert not marked(due, np.arange(200) // 2).any()  # 3.5 clusters were due


def test_people_who_never_get_an_arm_are_named_and_widen_it_though_the_model_gives_them_a_chance():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (ROWS, 3))
    never = x.sum(axis=1) < -1
    arms = (~never & (rng.random(ROWS) < 0.4)).astype(int)
    fit = crossfit.cross_fit(x, arms, rng.normal(size=(ROWS, 1)))
    assert "least likely to get arm 'new', hardly any did" in said(fit)
    assert np.mean(fit.unreached[:, 1] == never) > 0.9 > 0.05 > fit.unassignable.mean()
    # Their errors add up, so the variance is at least that of one residual times their share.
    exposure = fit.scores.residuals[0].exposure
    assert exposure[:, 1].sum() > fit.unreached[:, 1].sum() ** 2 > 10 * exposure[:, 0].sum()
