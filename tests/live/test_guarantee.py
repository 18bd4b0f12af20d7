"""Whole experiments through the public interface, with rewards that arrive in a misleading order.

A flash sale's purchases come at once. A letter's come two weeks later, and that a customer bought
nothing may be known later still. The letter is the better of the two for group 1, by just enough
that every rule but the best is more than ε worse.
"""

import numpy as np
import pandas as pd
from scipy.stats import binom

from optpolicy import Experiment

EPSILON, DELTA, RUNS = 0.12, 0.1, 25
MEANS = pd.DataFrame({"flash": [0.4, 0.15], "letter": [0.15, 0.4]})


def regret(outline):
    branches = outline.get("no", outline), outline.get("yes", outline)
    value = np.mean([MEANS[each["action"]][group] for group, each in enumerate(branches)])
    return MEANS.max(axis=1).mean() - value


def play(path, seed, patient=True):
    """Return the status of each week, up to the stop."""
    rng = np.random.default_rng(seed)
    experiment = Experiment.new(
        path,
        actions=list(MEANS),
        contexts=pd.DataFrame({"group": [0, 1]}),
        reward_range=(0, 1),
        epsilon=EPSILON,
        delta=DELTA,
        seed=seed,
    )
    statuses, sent = [experiment.status()], []
    while not statuses[-1].stopped:
        week, status = len(statuses), statuses[-1]
        size = min(status.remaining_samples // 2 + 30, 500)
        groups = np.sort(rng.integers(0, 2, size))
        units = experiment.assign(
            pd.DataFrame({"id": status.assigned + np.arange(size), "group": groups})
        )
        letter = (units["action"] == "letter").to_numpy()
        bought = rng.random(size) < MEANS.to_numpy()[groups, letter.astype(int)]
        delays = np.where(bought, 2 * letter, rng.choice([0, 3]))
        sent.append(units.assign(reward=bought, due=week + delays))
        arrived = pd.concat(sent).query(f"due <= {week}")
        experiment.record(arrived, **({} if patient else {"close": week, "default": 0}))
        statuses.append(experiment.status())
    return statuses


def wrong(statuses):
    return any(regret(each.policy.outline) > each.certified_epsilon for each in statuses)


def test_no_more_than_delta_of_experiments_ever_show_a_false_certificate(tmp_path):
    runs = [play(tmp_path / f"{seed}.db", seed) for seed in range(RUNS)]
    assert sum(map(wrong, runs)) <= binom.ppf(0.95, RUNS, DELTA)
    assert all(run[-1].samples < run[0].worst_case_samples for run in runs)


def test_the_arrivals_do_mislead_one_who_does_not_wait(tmp_path):
    for seed in range(3):
        assert wrong(play(tmp_path / f"{seed}.db", seed, patient=False))
