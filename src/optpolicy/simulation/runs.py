"""`optpolicy.simulate`: seeded runs of one learner on an instance."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from optpolicy.bandits import simulate as bandits
from optpolicy.bandits.instances import Instance
from optpolicy.bandits.learners.registry import LEARNERS as BANDIT_LEARNERS
from optpolicy.bandits.scoring import score
from optpolicy.common.errors import InputError
from optpolicy.common.registry import resolve
from optpolicy.pricing import simulate as pricing
from optpolicy.pricing.instances import PricingInstance
from optpolicy.pricing.ladder import simulate as price_tests
from optpolicy.pricing.ladder.instances import PriceTestInstance
from optpolicy.pricing.ladder.registry import LEARNERS as LADDER_LEARNERS
from optpolicy.pricing.ladder.rungs import PriceLadder
from optpolicy.pricing.learners.registry import LEARNERS as PRICING_LEARNERS
from optpolicy.simulation.instance_files import AnyInstance, InstanceSource, load_instance

MAX_RUNS = 1_000_000  # each run's row is kept in memory


@dataclass(frozen=True)
class SimulatedRuns:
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
    prices: list[float] | None = None
    ladder_errors: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return what `optpolicy simulate --json` prints."""
        return asdict(self)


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

    `instance` is the path of an instance file, or a dictionary laid out like one. A run's result
    depends on the seed and on its position, not on how many runs there are.
    """
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"runs must be from 1 to {MAX_RUNS:,} (got {runs}).")
    if seed < 0:
        raise InputError(f"seed must not be negative (got {seed}).")
    loaded = load_instance(instance)
    play = _player(loaded, algorithm)
    label, rows = "policy" if isinstance(loaded, Instance) else "price", []
    for index in range(runs):
        rng = np.random.default_rng([seed, index])
        run = play(loaded, algorithm, delta=delta, epsilon=epsilon, budget=budget, rng=rng)
        rows.append({**score(run, loaded, epsilon), label: run.recommendation})
        if isinstance(loaded, PriceTestInstance):
            rows[-1] |= price_tests.against_ladder(run, loaded, epsilon)
        if progress:
            progress("Simulating", (index + 1) / runs)
    censored = sum(not row["stopped"] for row in rows)
    errors = sum(row.pop("wrong") for row in rows)
    mean = None if censored else sum(row["samples"] for row in rows) / runs
    warnings = _warnings(loaded, algorithm, censored, budget)
    found = SimulatedRuns(
        algorithm, delta, epsilon, seed, budget, mean, censored, errors, warnings, rows
    )
    if not isinstance(loaded, PriceTestInstance):
        return found
    return replace(
        found,
        warnings=[*warnings, *price_tests.warnings(loaded, epsilon)],
        prices=PriceLadder.of(loaded, epsilon).prices.tolist(),
        ladder_errors=sum(row.pop("wrong_on_ladder") for row in rows),
    )


def _player(instance: AnyInstance, algorithm: str) -> Callable[..., Any]:
    """A linear instance suits both families of learners, so there the learner's class decides."""
    if isinstance(instance, PriceTestInstance):
        return price_tests.simulate_run
    if algorithm in LADDER_LEARNERS:
        raise InputError(f"The algorithm {algorithm!r} needs an instance of the kind 'price_test'.")
    if isinstance(instance, PricingInstance):
        return pricing.simulate_run
    kind = resolve(algorithm, PRICING_LEARNERS | BANDIT_LEARNERS, "algorithm")
    return pricing.simulate_run if getattr(kind, "takes_menu", False) else bandits.simulate_run


def _warnings(instance: AnyInstance, algorithm: str, censored: int, budget: int) -> list[str]:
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
    return warnings
