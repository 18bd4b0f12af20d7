"""What every learner and every stopping rule must do, the manual's plug-ins included."""

import re
from dataclasses import replace

import numpy as np
import pytest

from optpolicy.bandits import generators
from optpolicy.bandits.digits import digits
from optpolicy.bandits.environment import Population
from optpolicy.bandits.instances import Instance, Noise
from optpolicy.bandits.learners.registry import LEARNERS
from optpolicy.bandits.loop import run as run_to_the_end
from optpolicy.bandits.proposals import ArmProposal
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping.listed import ListedRule
from optpolicy.bandits.stopping.nominees import NomineeRule
from optpolicy.common.errors import InputError
from optpolicy.common.registry import resolve
from optpolicy.pricing.confidence import EllipsoidRule
from optpolicy.pricing.instances import parse_pricing
from optpolicy.pricing.ladder import simulate as price_tests
from optpolicy.pricing.ladder.instances import parse_price_test
from optpolicy.pricing.ladder.registry import LEARNERS as LADDER_LEARNERS
from optpolicy.pricing.learners.registry import LEARNERS as PRICING_LEARNERS
from optpolicy.pricing.menu import Offer
from optpolicy.pricing.simulate import prepare
from optpolicy.simulation import runs
from optpolicy.simulation.runs import simulate_run

GREEDY, ANCHORED = "my_learner:Greedy", "my_pricing:Anchored"
BANDIT = pytest.mark.parametrize("name", [*LEARNERS, GREEDY])
CASES = [
    *[("listed", name) for name in [*LEARNERS, GREEDY]],
    *[("unlisted", name) for name in ["tracking", "uniform", "oracle", GREEDY]],
    *[("prices", name) for name in [*PRICING_LEARNERS, ANCHORED]],
    *[("price_test", name) for name in LADDER_LEARNERS],
]
CLICKS = Noise(kind="bernoulli")
SMALL = Instance(
    np.array([0.7, 0.3]),
    np.array([[0.2, 0.8, 0.5], [0.9, 0.1, 0.4]]),
    np.array([[0, 0], [1, 1], [1, 0], [2, 0], [1, 2]]),
    Noise(kind="gaussian", sd=0.5),
)


PRICES = {
    "kind": "pricing",
    "prices": [1.0, 2.0, 3.0, 4.0],
    "basis": {"kind": "polynomial", "powers": [0, 1, 2]},
    "theta": [0.0, 1.0, -0.25],
    "noise": {"kind": "gaussian", "sd": 0.5},
}
DIGITS = digits("stump", 1)


@pytest.fixture(autouse=True)
def manual(root, tmp_path, monkeypatch):
    """The manual's plug-ins, as modules."""
    for page in ("guide/extending.md", "methods/pricing.md"):
        text = (root / "docs" / page).read_text(encoding="utf-8")
        for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", text, re.DOTALL):
            (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)


def start(kind, name, seed=0):
    """Return a learner, its world, a random stream, and the gap of its recommendation."""
    rng = np.random.default_rng(seed)
    goal = {"delta": 0.01, "epsilon": 0.06, "rng": rng}
    if kind == "prices":
        instance = parse_pricing(PRICES)
        return *prepare(instance, name, **goal), rng, instance.gap
    if kind == "price_test":
        demand = {"kind": "logit", "midpoint": 2, "width": 1}
        market = parse_price_test({"kind": kind, "prices": PRICES["prices"], "demand": demand})
        return price_tests.prepare(market, name, delta=0.01, epsilon=0.06), market, rng, market.gap
    build = resolve(name, LEARNERS, "algorithm")
    if kind == "unlisted":
        return build(DIGITS.problem, **goal), DIGITS.population, rng, DIGITS.gap
    learner = build(listed_problem(SMALL), **goal)
    return learner, Population.of(SMALL), rng, lambda policy: SMALL.gap(policy.index)


@pytest.mark.parametrize(("kind", "name"), CASES)
@pytest.mark.parametrize("outstanding", [0, 2])
def test_proposes_distributions_until_it_certifies_a_good_choice(kind, name, outstanding):
    learner, world, rng, gap = start(kind, name)
    assert gap(learner.recommend()) >= 0
    waiting = [learner.propose() for _ in range(outstanding)]
    while not learner.stopped:
        waiting.append(learner.propose())
        proposal = waiting.pop(0)
        assert 1 <= proposal.size < 10**9
        batch = world.sample(proposal, proposal.size, rng)
        probabilities = proposal.probabilities(batch.contexts)
        assert probabilities.min() >= 0
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        learner.observe(batch)
    assert gap(learner.recommend()) <= 0.06


@BANDIT
def test_a_late_batch_is_weighed_by_the_design_that_drew_it(name):
    """Among rare clicks, weights from a later design would make a poor arm look best."""
    instance = generators.arms([0.05] * 9 + [0.07], CLICKS)
    world, rng = Population.of(instance), np.random.default_rng(0)
    for _ in range(3):
        build = resolve(name, LEARNERS, "algorithm")
        learner = build(listed_problem(instance), delta=0.01, epsilon=0.01, rng=rng)
        waiting = [learner.propose()]
        while not learner.stopped:
            waiting.append(learner.propose())
            proposal = waiting.pop(0)
            learner.observe(world.sample(proposal, proposal.size, rng))
        assert learner.recommend().index == 9


@pytest.mark.parametrize(("kind", "name"), CASES)
@pytest.mark.parametrize("budget", [1, 30])
def test_a_budget_is_respected_and_a_seed_fixes_the_run(kind, name, budget):
    def once():
        learner, world, rng, _ = start(kind, name)
        return run_to_the_end(learner, world, budget, rng), rng.random()

    (run, draw), again = once(), once()
    assert (run.samples, run.stopped) == (budget, False)
    assert (run, draw) == again


@pytest.mark.parametrize("kind", [ListedRule, NomineeRule, EllipsoidRule])
def test_a_stopping_rule_sizes_batches_and_certifies_under_uniform_play(kind):
    rng, goal = np.random.default_rng(0), {"delta": 0.01, "epsilon": 0.06}
    if kind is EllipsoidRule:
        learner, world = prepare(parse_pricing(PRICES), "uniform", **goal, rng=rng)
        rule, best = kind(learner.menu, **goal, growth=0.1), 2.0
        proposal = Offer(np.array(PRICES["prices"]), np.full(4, 1 / 4), 0)
    else:
        clicks = replace(SMALL, noise=CLICKS)
        problem, world = listed_problem(clicks), Population.of(clicks)
        rule, best, proposal = (
            kind(problem, **goal),
            problem.policies.policy(2),
            ArmProposal.uniform(0, 3),
        )
    size = 50
    while not rule.stopped:
        batch = world.sample(proposal, size, rng)
        size = rule.batch_size(proposal.probabilities(batch.contexts))
        assert size == rule.batch_size() >= 1
        rule.observe(batch)
    assert rule.recommend() == best


def test_a_plug_in_meets_the_instances_of_its_family(root):
    linear = root / "examples" / "instances" / "soare_2.json"
    for name in (GREEDY, ANCHORED):
        assert runs.simulate(linear, name, runs=1).runs[0]["policy"] == 0
    with pytest.raises(InputError, match="needs a tabular or a linear instance"):
        runs.simulate(PRICES, GREEDY)


def simulate(instance, name, seed=0, delta=0.01, epsilon=0.0, budget=10**9):
    rng = np.random.default_rng(seed)
    return simulate_run(instance, name, delta=delta, epsilon=epsilon, budget=budget, rng=rng)


@pytest.mark.parametrize(
    "instance",
    [SMALL, replace(SMALL, noise=CLICKS), generators.soare(2, 0.6)],
    ids=["gaussian", "bernoulli", "linear"],
)
@BANDIT
def test_finds_the_best_policy(name, instance):
    for seed in range(3):
        run = simulate(instance, name, seed)
        assert run.stopped and run.guaranteed
        assert run.recommendation == instance.values.argmax()


@BANDIT
def test_a_single_policy_is_certified_at_once(name):
    run = simulate(replace(SMALL, policies=SMALL.policies[:1]), name)
    assert run.stopped and run.samples <= 1


@BANDIT
def test_policies_that_differ_only_where_nobody_comes_are_one(name):
    instance = replace(SMALL, context_probabilities=np.array([1.0, 0.0]))
    instance = replace(instance, policies=np.repeat(SMALL.policies, 2, axis=0))
    instance = replace(instance, mean_rewards=SMALL.mean_rewards * [[1], [1e9]])
    run = simulate(instance, name)
    assert run.stopped
    assert instance.gaps[run.recommendation] == 0


@BANDIT
def test_a_tie_is_censored_without_a_tolerance_and_settled_with_one(name):
    tie = generators.arms([0.5, 0.5, 0.1], CLICKS)
    endless = simulate(tie, name, delta=1e-4, budget=200_000)
    assert (endless.samples, endless.stopped) == (200_000, False)
    settled = simulate(tie, name, epsilon=0.1)
    assert settled.stopped and settled.recommendation in (0, 1)


@pytest.mark.parametrize("scale", [2.0**-14, 2.0**10])
@BANDIT
def test_the_unit_of_rewards_does_not_matter(name, scale):
    noise = Noise(kind="gaussian", sd=0.5 * scale)
    scaled = replace(SMALL, mean_rewards=SMALL.mean_rewards * scale, noise=noise)
    run, plain = simulate(scaled, name, epsilon=0.05 * scale), simulate(SMALL, name, epsilon=0.05)
    assert run.recommendation == plain.recommendation
    assert run.samples == pytest.approx(plain.samples, rel=0.01)


@pytest.mark.parametrize(
    "goal", [{"delta": 0}, {"delta": 1}, {"epsilon": -1}, {"epsilon": np.nan}, {"budget": 0}]
)
@BANDIT
def test_a_meaningless_goal_is_refused(name, goal):
    with pytest.raises(InputError, match=next(iter(goal))):
        simulate(SMALL, name, **goal)
