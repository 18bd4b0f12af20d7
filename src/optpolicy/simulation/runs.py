"""`optpolicy.simulate`: seeded runs of one learner on an instance."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from optpolicy.bandits import simulate as bandits
from optpolicy.bandits.instances import Instance
from optpolicy.bandits.learners.registry import LEARNERS as BANDIT_LEARNERS
from optpolicy.bandits.loop import Run, run
from optpolicy.bandits.scoring import score
from optpolicy.common.errors import InputError
from optpolicy.common.registry import resolve
from optpolicy.common.results import Result
from optpolicy.pricing import simulate as pricing
from optpolicy.pricing.instances import PricingInstance
from optpolicy.pricing.ladder import simulate as price_tests
from optpolicy.pricing.ladder.instances import PriceTestInstance
from optpolicy.pricing.ladder.registry import LEARNERS as LADDER_LEARNERS
from optpolicy.pricing.ladder.rungs import PriceLadder
from optpolicy.pricing.learners.registry import LEARNERS as PRICING_LEARNERS
from optpolicy.simulation.instance_files import AnyInstance, InstanceSource, load_instance

MAX_RUNS = 1_000_000  # each run's row is kept in memory


class SimulatedRuns(Result):
    """Each run's `samples`, `stopped`, `policy` (its index) or `price`, and that choice's `gap`.

    A run that did not stop is `censored`: it spent the budget, and certifies nothing. The
    `mean_samples` is then unknown, and `None`. `errors` counts runs that stopped with a gap over ε.
    In a price test, gaps and ε are shares of the best profit, and segments have a price each.
    There `gap` is against all allowed prices. The certificate is about the ladder, `prices`, so
    each run also has a `ladder_gap`, and `ladder_errors` counts the false certificates.
    """

    algorithm: str
    delta: float
    epsilon: float
    seed: int
    budget: int
    mean_samples: float | None
    censored: int
    errors: int
    warnings: list[str]
    runs: list[dict[str, Any]]
    prices: list[float] | None
    ladder_errors: int | None


def simulate(
    instance: InstanceSource,
    algorithm: str,
    *,
    delta: float = 0.05,
    epsilon: float = 0.0,
    runs: int = 20,
    seed: int = 0,
    budget: int = 10**10,
    progress: Callable[[str, float], None] | None = None,
) -> SimulatedRuns:
    """Run a learner until it certifies an ε-good choice at confidence 1 − δ, `runs` times.

    Parameters
    ----------
    instance
        The path of an instance file, or a dictionary laid out like one.
    algorithm
        A learner that suits the instance, such as "tracking", or your own as "module:Name".
    delta
        The chance of an error that is allowed.
    epsilon
        How far below the best is good enough.
    runs
        The number of independent runs.
    seed
        Fixes every run. A run depends on it and on its position, not on how many runs there are.
    budget
        The samples after which a run gives up.
    progress
        Is called with a stage's name and the fraction of it that is done.

    Examples
    --------
    >>> import optpolicy
    >>> two_arms = {
    ...     "kind": "tabular", "context_probabilities": [1], "mean_rewards": [[0, 1]],
    ...     "policies": [[0], [1]], "noise": {"kind": "gaussian", "sd": 1},
    ... }
    >>> [run["policy"] for run in optpolicy.simulate(two_arms, "tracking", runs=2).runs]
    [1, 1]

    References
    ----------
    Li, Ratliff, Nassif, Jamieson and Jain (2022), arXiv 2207.02357: the problem and its learners.
    """
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"runs must be from 1 to {MAX_RUNS:,} (got {runs}).")
    if seed < 0:
        raise InputError(f"seed must not be negative (got {seed}).")
    loaded = load_instance(instance)
    label, rows = "policy" if isinstance(loaded, Instance) else "price", []
    ladder = loaded if isinstance(loaded, PriceTestInstance) else None
    for index in range(runs):
        rng = np.random.default_rng([seed, index])
        ended = simulate_run(
            loaded, algorithm, delta=delta, epsilon=epsilon, budget=budget, rng=rng
        )
        rows.append({**score(ended, loaded, epsilon), label: ended.recommendation})
        if ladder:
            rows[-1] |= price_tests.against_ladder(ended, ladder, epsilon)
        if progress:
            progress("Simulating", (index + 1) / runs)
    censored = sum(not row["stopped"] for row in rows)
    return SimulatedRuns(
        algorithm=algorithm,
        delta=delta,
        epsilon=epsilon,
        seed=seed,
        budget=budget,
        mean_samples=None if censored else sum(row["samples"] for row in rows) / runs,
        censored=censored,
        errors=sum(row.pop("wrong") for row in rows),
        ladder_errors=sum(row.pop("wrong_on_ladder") for row in rows) if ladder else None,
        warnings=_warnings(loaded, algorithm, epsilon, censored, budget),
        runs=rows,
        prices=PriceLadder.of(ladder, epsilon).prices.tolist() if ladder else None,
    )


def simulate_run(
    instance: AnyInstance,
    algorithm: str,
    *,
    delta: float,
    epsilon: float,
    budget: int,
    rng: np.random.Generator,
) -> Run:
    """Return one run. It recommends a policy's index, a price, or a price for each segment."""
    goal = {"delta": delta, "epsilon": epsilon}
    if isinstance(instance, PriceTestInstance):
        return run(price_tests.prepare(instance, algorithm, **goal), instance, budget, rng)
    if algorithm in LADDER_LEARNERS:
        raise InputError(f"The algorithm {algorithm!r} needs an instance of the kind 'price_test'.")
    if isinstance(instance, PricingInstance) or _takes_menu(algorithm):
        return run(*pricing.prepare(instance, algorithm, **goal, rng=rng), budget, rng)
    ended = run(*bandits.prepare(instance, algorithm, **goal, rng=rng), budget, rng)
    return replace(ended, recommendation=bandits.index_of(ended.recommendation, instance))


def _takes_menu(algorithm: str) -> bool:
    """A linear instance suits both families of learners, so there the learner's class decides."""
    learner = resolve(algorithm, PRICING_LEARNERS | BANDIT_LEARNERS, "algorithm")
    return getattr(learner, "takes_menu", False)


def _warnings(
    instance: AnyInstance, algorithm: str, epsilon: float, censored: int, budget: int
) -> list[str]:
    warnings = []
    if censored:
        warnings.append(
            f"{censored} of the runs spent the budget of {budget:,} samples without stopping, so "
            "their choices are not certified. Raise the budget or epsilon; a tie for the best "
            "never stops at epsilon 0."
        )
    if isinstance(instance, PricingInstance):
        if algorithm != "discretised" and not instance.in_model:
            warnings.append("This demand curve lies outside the basis, so no guarantee holds.")
        if algorithm == "discretised" and instance.prices.listed is None:
            warnings.append("This learner certifies its price only against those of its own grid.")
    if isinstance(instance, PriceTestInstance):
        warnings += price_tests.warnings(instance, epsilon)
    return warnings
