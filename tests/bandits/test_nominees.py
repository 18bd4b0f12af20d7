import numpy as np
import pytest

from optpolicy.bandits.customers import customers
from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.loop import run
from optpolicy.bandits.scoring import score
from optpolicy.experiments.learners.digits import play
from optpolicy.policies.leaders import best_of_each, priced_leader
from optpolicy.rules.tree import Leaf


def test_the_customers_are_as_described():
    stumps, trees = customers("stump"), customers("tree")
    assert (stumps.problem.policies.size, trees.problem.policies.size) == (273, 3_354_078)
    values = stumps.population.value(Leaf(1)), stumps.best_value, trees.best_value
    assert values == pytest.approx([0.180, 0.186, 0.186], abs=5e-4)


@pytest.mark.parametrize("kind", ["stump", "tree"])
def test_the_leader_is_the_best_policy_if_size_is_free_and_a_constant_if_it_is_dear(kind):
    problem, world = customers(kind)
    given = problem.policies, world.contexts, world.mean_rewards
    free, priced, dear = (priced_leader(*given, price) for price in (0, 0.5, 100))
    assert world.value(free) == pytest.approx(world.value(problem.policies.argmax(*given[1:])))
    assert priced.conditions[0].covariate.name == "mens"
    assert dear == Leaf(1)


@pytest.mark.parametrize("kind", ["stump", "tree"])
def test_queries_that_share_a_search_each_get_the_best_of_the_listed_class(kind):
    problem, _ = customers(kind)
    rules, contexts = problem.policies, problem.contexts[:200]
    rewards = np.random.default_rng(0).normal(size=(len(contexts), rules.actions, 5))
    pairs, answers = rules.pairs(), best_of_each(rules, contexts, rewards)
    for answer, own in zip(answers, np.moveaxis(rewards, 2, 0), strict=True):
        best = rules.pieces(rules.histogram(contexts, own))[pairs].sum(axis=1).max()
        assert own[range(len(own)), answer.predict(contexts)].sum() == pytest.approx(best)


def test_a_good_tree_takes_a_fraction_of_the_worst_case_size():
    instance = problem, world = customers("tree")
    learner = ResumableTracking(
        problem.policies, problem.contexts, (0, 1), delta=0.05, epsilon=0.02
    )
    row = score(run(learner, world, 10**7, np.random.default_rng(0)), instance, 0.02)
    assert row["stopped"] and not row["wrong"]
    assert row["samples"] < learner.rule.worst_case_samples / 10


def test_rivals_that_are_noisier_than_the_average_do_not_stall_the_run():
    (row,) = play("uniform", "tree", 3, 0.05, 0.08, 10**6, np.random.default_rng(1))
    assert row["samples"] < row["minimax"]
