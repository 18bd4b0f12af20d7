"""`tracking` beside uniform play, and batches of counts beside single samples."""

from dataclasses import dataclass

import numpy as np

from optpolicy.bandits.environment import Population
from optpolicy.bandits.generators import hard
from optpolicy.bandits.instances import parse_instance
from optpolicy.bandits.learner import Batch, Proposal
from optpolicy.bandits.learners.tracking import Tracking
from optpolicy.bandits.loop import MAX_BUDGET, run
from optpolicy.bandits.simulate import listed_problem
from optpolicy.common.memory import peak_mib
from optpolicy.experiments.benchmarks.measure import Comparison, example, timed
from optpolicy.simulation.runs import simulate_run

DELTA = 0.05
_CHUNK = 1_000_000


def against_uniform(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Compare mean samples on many_actions.json, under one stopping rule."""
    instance, count = parse_instance(example("many_actions")), 40 * scale
    means, notes = [], []
    for name in ("tracking", "uniform"):
        runs = [
            simulate_run(instance, name, delta=DELTA, epsilon=0, budget=MAX_BUDGET, rng=rng)
            for _ in range(count)
        ]
        samples = np.array([each.samples for each in runs])
        means.append(float(samples.mean()))
        error, censored = samples.std(ddof=1) / count**0.5, sum(not each.stopped for each in runs)
        notes.append(f"{name}: standard error {error:,.0f}, {censored} censored")
    task, size = "Design tracking with many actions", f"{count} runs"
    peer = ("uniform sampling", means[1], "at least 5× fewer", "; ".join(notes))
    return [Comparison(task, size, "samples", means[0], peak_mib(), *peer)]


def batched_simulation(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Time one run of millions of samples, and a run of that length with every sample drawn."""
    instance = hard(16, 0.015 / scale**0.5)
    problem, world = listed_problem(instance), Population.of(instance)
    result, ours = timed(
        lambda: run(Tracking(problem, delta=DELTA, epsilon=0), world, MAX_BUDGET, rng)
    )
    peak = peak_mib()
    # This δ is out of reach, so that the learner spends the whole budget.
    learner = Tracking(problem, delta=1e-300, epsilon=0)
    _, theirs = timed(lambda: run(learner, _SingleSamples(world), result.samples, rng))
    task, size = "One run of design tracking", f"{result.samples:,} samples"
    peer = ("every sample drawn, in NumPy", theirs, "well under a second")
    return [Comparison(task, size, "seconds", ours, peak, *peer)]


@dataclass(frozen=True)
class _SingleSamples:
    """A Gaussian population that draws each context, action and reward."""

    world: Population

    def sample(self, proposal: Proposal, size: int, rng: np.random.Generator) -> Batch:
        world = self.world
        shares = (world.weights[:, None] * proposal.probabilities(world.contexts)).ravel()
        totals = np.zeros((3, len(shares)))
        for start in range(0, size, _CHUNK):
            cells = rng.choice(len(shares), min(_CHUNK, size - start), p=shares)
            rewards = rng.normal(world.mean_rewards.ravel()[cells], world.noise.scale)
            totals += [np.bincount(cells, rewards**power, len(shares)) for power in range(3)]
        counts, sums, squares = totals.reshape(3, *world.mean_rewards.shape)
        return Batch(proposal, world.contexts, counts.astype(int), sums, squares)
