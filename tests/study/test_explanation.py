import html
import json

import numpy as np
import pandas as pd
import pytest

from optpolicy import InputError
from optpolicy.study.api import infer

MAIL = {
    "treatment": "segment",
    "primary": "visit",
    "covariates": ["spend", "buyer", "channel"],
    "probabilities": {"mail": 0.5, "none": 0.5},
    "policies": "stump",
    "allow_repeats": True,
    "draws": 200,
}


@pytest.fixture(scope="module")
def mailing():
    """The mail raises visits by 20 points among buyers, and by 4 among the others."""
    rng, rows = np.random.default_rng(0), 5000
    frame = pd.DataFrame(
        {
            "segment": rng.choice(["mail", "none"], rows),
            "spend": np.where(rng.random(rows) < 0.1, np.nan, rng.gamma(2, 50, rows).round(2)),
            "buyer": rng.integers(2, size=rows),
            "channel": ["ann@example.org"] * 9 + list(rng.choice(["web", "phone"], rows - 9)),
        }
    )
    gain = (frame.segment == "mail") * np.where(frame.buyer, 0.2, 0.04)
    return frame.assign(visit=rng.binomial(1, 0.1 + gain))


@pytest.fixture(scope="module")
def mailed(mailing):
    return infer(mailing, **MAIL, usual="none", covariate_names={"Buyer": "past purchase"})


@pytest.fixture(scope="module")
def page(mailed, tmp_path_factory):
    mailed.save_report(path := tmp_path_factory.mktemp("report") / "report.html")
    return html.unescape(path.read_text(encoding="utf-8"))


def subgroup(result, covariate, group):
    found = result.to_dict()["heterogeneity"]["subgroups"]
    return next(own for own in found if (own["covariate"], own["group"]) == (covariate, group))


def test_the_user_is_told_who_responds_though_no_rule_helps(mailed, page):
    found = mailed.to_dict()
    assert found["decision"]["verdict"] == "best_arm" and found["heterogeneity"]["p_value"] < 1e-6
    for group, truth in ("1", 0.2), ("0", 0.04):
        low, high = subgroup(mailed, "buyer", group)["effect"]["interval"]
        assert low < truth < high
    first_box = page.split('class="answer"')[1].split("</div>")[0]
    for text in (" ".join(str(mailed).split()), first_box, mailed._repr_html_()):
        assert "The effect on visit varies among people (p < 0.001)" in html.unescape(text)
        assert text.index("past purchase is 1") < text.index("past purchase is 0")


def test_a_rare_label_is_named_nowhere(mailed, page):
    assert "ann@" not in page + str(mailed) + json.dumps(mailed.to_dict())
    assert "another label" in page


def test_the_table_of_arms_is_that_of_the_rows(mailing, page):
    for _, rows in mailing.groupby("segment"):
        assert f">{rows.spend.mean():.1f} ({rows.spend.std():.1f})<" in page
        for members in (rows.spend.isna(), rows.buyer == 1, rows.channel == "web"):
            assert f">{members.sum():,} ({members.mean():.0%})<" in page


def test_each_subgroup_holds_the_people_that_it_names(mailed, mailing):
    found = mailed.to_dict()["heterogeneity"]["subgroups"]
    sizes = {own["group"]: own["rows"] for own in found if own["covariate"] == "spend"}
    low, _, high, _ = (label.split()[-1] for label in sizes)
    thirds = pd.cut(mailing.spend, [0, float(low), float(high), np.inf]).value_counts(sort=False)
    assert list(sizes.values()) == [*thirds, mailing.spend.isna().sum()]
    assert thirds.to_numpy() == pytest.approx(thirds.mean(), rel=0.05)


def test_effects_keep_the_users_sign_when_lower_is_better(mailing, mailed):
    mirrored = infer(mailing, **MAIL, usual="none", lower_is_better=True)
    for key in ("effect", "difference"):
        ours, theirs = (subgroup(each, "buyer", "1")[key] for each in (mailed, mirrored))
        assert theirs["interval"] == pytest.approx(ours["interval"], abs=0.005)


def test_a_name_for_an_unknown_column_is_refused(mailing):
    with pytest.raises(InputError, match="buyr"):
        infer(mailing, **MAIL, covariate_names={"buyr": "past purchase"})


def test_readable_names_describe_a_rule_and_do_not_enter_it(run, planted):
    result = run(planted, policies="stump", covariate_names={"age": "years"})
    assert str(result).startswith("Recommendation: if years > 50 then Drug")
    assert result.recommendation.rule.startswith("if age > 50")
    assert result.to_dict()["heterogeneity"]["importance"] == {"age": 1.0}


def test_a_searched_leaf_has_the_band_and_a_given_one_a_plain_interval(run, planted):
    rule = {"rule": {"if": {"column": "age", "above": 50}, "then": "Drug", "else": "None"}}
    found = run(planted, policies="stump", rule=rule, costs={"Drug": 3, "None": 0}).to_dict()
    searched, given = (found[role]["leaves"] for role in ("recommendation", "given"))
    for wide, plain, sign in zip(searched, given, (1, -1), strict=True):
        rows = planted[(planted.age > 50) == (sign > 0)].groupby("arm").score
        error = (rows.var() / rows.size()).sum() ** 0.5
        (low, high), ends = (each["effects"]["score"]["interval"] for each in (plain, wide))
        assert high - low == pytest.approx(2 * 1.96 * error, rel=0.25)
        assert ends[0] < low < 2 < high < ends[1] and wide["effects"]["score"]["estimate"] is None
        for each in (plain, wide):
            assert each["effects"]["arm_cost"]["interval"] == pytest.approx([3 * sign] * 2)
    gain = found["recommendation"]["against"]["None"]["score"]["interval"][0]
    assert searched[0]["effects"]["score"]["interval"][0] * searched[0]["share"] == pytest.approx(
        gain
    )


def test_a_trial_too_small_for_subgroups_says_so(run, planted, tmp_path):
    few = planted.head(400).assign(ward=lambda rows: rows.arm + (rows.index % 3).astype(str))
    result = run(few, cluster="ward", subsidiary=[])
    assert result.to_dict()["heterogeneity"]["p_value"] is None
    assert "Whether the effect varies is not tested" in str(result)
    result.save_report(tmp_path / "report.html")


@pytest.fixture(scope="module")
def spread():
    """The drug's effect is the sum of four covariates, and a fifth moves the score alone."""
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(2000, 5)), columns=[*"abcde"])
    drug, frame["truth"] = rng.random(2000) < 0.5, frame[[*"abcd"]] @ [0.8, 0.5, 0.5, 0.5]
    score = frame.e + drug * frame.truth + rng.normal(size=2000)
    return frame.assign(arm=np.where(drug, "Drug", "None"), score=score)


@pytest.fixture(scope="module")
def learned(run, spread):
    return run(spread, covariates=[*"abcde"], subsidiary=[], covariate_names={"a": "age"})


def test_a_learned_model_adds_a_test_and_the_two_share_the_level(learned):
    found = learned.to_dict()["heterogeneity"]
    assert found["p_value"] == 2 * min(found["tests"]["subgroups"], found["tests"]["forecasts"])
    assert found["tests"]["forecasts"] < 1e-6
    assert next(iter(found["importance"])) == "a" and found["importance"].get("e", 0) < 0.02


def test_a_learned_rules_leaves_hold_their_true_effects(learned, spread, run):
    options = {"covariates": [*"abcde"], "subsidiary": [], "policies": "tree", "depth": 3}
    for result in (learned, run(spread, **options)):
        leaves, leaf_of = result.to_dict()["policy"]["leaves"], result.policy.leaf_of(spread)
        for place, leaf in [each for each in enumerate(leaves) if each[1]["rows"] > 150]:
            truth = spread.truth[leaf_of == place].mean() * (1 if leaf["arm"] == "Drug" else -1)
            low, high = leaf["effects"]["score"]["interval"]
            assert abs(truth - (low + high) / 2) < 0.75 * (high - low)  # three standard errors
    # A tree's leaves rest on a fifth of their rows, each of variance 4 at the least.
    assert high - low > 0.6 * 2 * 1.96 * (4 * 5 / leaf["rows"]) ** 0.5


def test_a_complex_rule_is_shown_beside_a_small_tree(learned, spread, tmp_path):
    found = learned.to_dict()
    rule, tree = found["recommendation"], found["nearest_tree"]
    assert rule["form"] == "scorecard" and "each unit of age" in str(list(rule["points"]))

    def arm(person, node=tree["outline"]):
        if "action" in node:
            return node["action"]
        name, _, cut = node["question"].replace("age", "a").split()
        return arm(person, node["yes" if person[name] > float(cut) else "no"])

    ours, theirs = learned.recommendation.predict(spread), spread.apply(arm, axis=1)
    assert tree["agreement"] == pytest.approx((ours == theirs).mean())
    change = (spread.truth * ((theirs == "Drug") * 1 - (ours == "Drug"))).mean()
    low, high = tree["changes"]["score"]["interval"]
    assert low < change < min(high, 0)
    learned.save_report(tmp_path / "report.html")
    for text in (str(learned), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "small tree that comes nearest" in text and "best stump" in text
    assert set(learned.to_frame().query("policy == 'recommended'").method) == {"staged"}
