import re
from base64 import b64decode
from xml.etree import ElementTree

from optpolicy import Experiment


def page(experiment, folder):
    """Return the page, and the text in each of its figures."""
    experiment.status(report=folder / "status.html")
    text = (folder / "status.html").read_text(encoding="utf-8")
    figures = map(ElementTree.fromstring, map(b64decode, re.findall('base64,([^"]*)', text)))
    return text, [list(figure.itertext()) for figure in figures]


def test_outstanding_batches_and_an_amendment_reach_the_page(shop, tmp_path):
    experiment = shop.start(outcomes={"cost": (0, 10)})
    first, second = (shop.play(experiment, 1000).assign(cost=2.0) for _ in range(2))
    experiment.record(second)
    text, figures = page(experiment, tmp_path)
    assert "0 of 2,000" in text and not figures

    experiment.record(first.assign(cost=8.0))
    assert experiment.status().to_dict()["best_rule"]["cost"][0] > 3
    experiment.record(first, amend=True)
    status = experiment.status()
    low, high = status.policy.outcomes["cost"].interval
    assert low < 2 < high < 4  # the mistaken mean was 5
    text, (intervals, certificate) = page(experiment, tmp_path)
    assert all(cell in text for row in status.rows() for cell in row)
    assert "Everyone: long" in intervals and "the goal, 0.1" in certificate


def test_no_rule_can_comply_and_labels_stay_text(tmp_path, shop):
    arms, harm = ["<script>a</script>", r"$\frac$"], "<b>$x^$"
    options = {"outcomes": {harm: (0, 1)}, "at_most": {harm: 0.1}, "epsilon": 0.1, "seed": 0}
    experiment = Experiment.new(tmp_path / "a.db", actions=arms, reward_range=(0, 1), **options)
    units = experiment.assign(shop.customers(500)[["id"]])
    experiment.record(units[["id"]].assign(reward=1, **{harm: 0.5}))
    status = experiment.status().to_dict()
    assert status["stopped"] and status["infeasible"] and status["policy"] is None
    text, figures = page(experiment, tmp_path)
    assert "No rule keeps the mean of &lt;b&gt;" in text
    assert "<script" not in text and "<b>" not in text
    assert {harm, *(f"Everyone: {arm}" for arm in arms)} <= set(figures[0])
