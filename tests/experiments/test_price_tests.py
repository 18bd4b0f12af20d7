import re

import numpy as np
import pandas as pd
import pytest

from optpolicy.experiments.price_tests.curves import instance_of, retail_curve
from optpolicy.experiments.price_tests.runs import outcome
from optpolicy.experiments.price_tests.summaries import costs, postings


def test_the_curves_have_their_known_best_profits():
    names = ["logit, 40% buy", "logit, 4% buy", "exponential", "two peaks"]
    profits = [instance_of(curve).best_profit for curve in names]
    assert profits == pytest.approx([3.973, 0.4113, 5 / np.e, 3.944], rel=2e-4)


def test_a_retail_curve_falls_and_drops_most_at_a_round_price():
    cents = np.arange(1200, 4000)
    for seed in range(5):
        drops = -np.diff(np.log(retail_curve(np.random.default_rng(seed))(cents / 100)))
        assert drops.min() > 0 and cents[1:][drops.argmax()] % 100 == 0


def test_a_learner_of_revenue_is_judged_on_profit_at_its_price():
    goal = {"epsilon": 0.05, "delta": 0.05, "budget": 10**6, "rng": np.random.default_rng(0)}
    cases = [("logit, 40% buy", "posterior"), ("two peaks", "posterior"), ("exponential", "shape")]
    runs = pd.DataFrame(
        {"curve": curve, "method": method, **outcome(curve, method, **goal)[0]}
        for curve, method in cases
    )
    assert costs(runs)[["wrong", "censored"]].to_numpy().tolist() == [[0, 0], [1, 0], [0, 0]]
    assert postings(runs).groupby(lambda row: row // 10).share.first().sum() == pytest.approx(1)


def test_the_results_quote_the_table(root):
    results = (root / "docs" / "results.md").read_text(encoding="utf-8")
    section = results.partition("# Price tests")[2]
    table = pd.read_csv(root / "figures" / "price_tests.csv")
    for curve, rows in table.groupby("curve"):
        cells = re.search(rf"^\| {curve} \|(.*)\|$", section, re.MULTILINE)[1].split("|")
        quoted = [float(cell.split()[0].replace(",", "")) for cell in cells if cell.strip()]
        assert quoted == pytest.approx([*rows["customers"], rows["lower_bound"].iloc[0]], rel=0.05)
