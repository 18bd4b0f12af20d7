"""Actions that get few units, against docs/methods/learners.md."""

import numpy as np
import pandas as pd
import pytest

from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Units
from optpolicy.bandits.stopping.advantages import PLAIN
from optpolicy.bandits.stopping.minimax import minimax_samples
from optpolicy.bandits.stopping.sidelines import beaten_everywhere, sidelined
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over

GRID = Grid.fit(pd.DataFrame({"band": range(4)}))
BANDS = np.arange(4)[:, None]


def build(kind="stump", grid=GRID, epsilon=0.01):
    contexts = BANDS[:, : len(grid.covariates)]
    return ResumableTracking(
        class_over(kind, grid, 3), contexts, (0, 1), delta=0.05, epsilon=epsilon
    )


def play(learner, rates, rng, size=1000):
    proposal, bands = learner.propose(), rng.integers(4, size=size)
    contexts = learner.problem.contexts[bands]
    chances = proposal.probabilities(contexts)
    actions = rng.multinomial(1, chances).argmax(axis=1)
    clicks = rng.binomial(1, np.broadcast_to(rates, (4, 3))[bands, actions])[:, None].astype(float)
    units = Units(contexts, chances, proposal.floor, actions, clicks, proposal)
    return units, learner.count(units, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("gaps", "free", "held"),
    [
        ([0.031, 0.031], [2], []),
        ([0.029, 0.029], [], []),
        ([0.079, 0.081], [2], [2]),
        ([0.081] * 2, [1, 2], [1, 2]),
    ],
)
def test_an_action_trails_by_three_errors_or_is_shown_to_be_under_half(gaps, free, held):
    given = np.array([0.1]), np.array([[0, *gaps]]), np.full((1, 3), 0.01)
    assert np.flatnonzero(sidelined(*given, held=False)).tolist() == free
    assert np.flatnonzero(sidelined(*given, held=True)).tolist() == held


def test_an_action_is_dropped_when_both_sides_of_every_question_reach_two_over_delta():
    level = np.log(2 / 0.0025)
    logs = np.array([[1.001, -1, 1, 1.001], [0.999, 9, 9, 9], [9, 9, 9, 0.999]]).T * level
    found = beaten_everywhere(class_over("stump", GRID, 3), BANDS, logs, 0.0025)
    assert found.tolist() == [False, False, False]
    logs[1, 0] = 0
    assert beaten_everywhere(class_over("stump", GRID, 3), BANDS, logs, 0.0025).tolist() == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("kind", "spared"), [("stump", 0.0025), ("tree", 0.005), ("threshold", 0.005)]
)
def test_only_stumps_spend_half_of_the_spared_delta_on_dropping(kind, spared):
    rule = build(kind).rule
    assert rule.worst_case_samples == minimax_samples(rule.problem, spared, 0.01, 1 / 12)
    assert rule.drops == (kind == "stump")


@pytest.mark.parametrize("grid", [GRID, Grid(())])
def test_a_loser_keeps_a_thirty_second_and_its_batches_do_not_count_to_the_worst_case(grid):
    learner, rng, thin = build(grid=grid), np.random.default_rng(0), 0
    first = learner.rule.worst_case_samples

    def plain():
        totals = learner.state()[1]["totals"]
        return totals[:, PLAIN].sum() if grid.covariates else totals[4].sum()

    for _ in range(7):
        before, (units, _) = plain(), play(learner, [0.3, 0.3, 0.03], rng)
        thin += len(units) * (units.floor < 1 / 12)
        assert (plain() == pytest.approx(before)) == (units.floor < 1 / 12)
    assert not learner.stopped and learner.propose().floor == pytest.approx(1 / 96)
    assert units.probabilities[:, 2].max() < 0.02
    assert learner.rule.worst_case_samples == first + thin > first
    learner.rule.minimax_size = learner.rule.samples
    assert learner.propose().floor >= 1 / 12


def test_an_action_that_is_best_for_one_band_is_kept_and_found():
    learner, rng = build(epsilon=0.02), np.random.default_rng(0)
    while not learner.stopped:
        play(learner, [[0.3, 0.3, 0.03]] * 3 + [[0.3, 0.3, 0.45]], rng)
    assert not learner.rule.evidence.dropped and learner.recommend().predict(BANDS)[3] == 2


def test_an_amendment_that_clears_a_dropped_action_withdraws_the_stop():
    learner, rng, log = build(), np.random.default_rng(0), []
    while not learner.stopped:
        log.append(play(learner, [0.3, 0.31, 0.03], rng, 2000))
    amended = build()
    for units, journal in log:
        units.outcomes[units.actions == 2] = 1
        amended.count(units, np.random.default_rng(0), journal)
    assert learner.rule.evidence.dropped == (2,)
    assert 2 not in amended.rule.evidence.dropped and not amended.stopped
