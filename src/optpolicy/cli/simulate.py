"""`optpolicy simulate`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from optpolicy.bandits.learners.registry import LEARNERS as BANDIT_LEARNERS
from optpolicy.cli.options import Epsilon, InstanceFile, Json, show
from optpolicy.pricing.ladder.registry import LEARNERS as LADDER_LEARNERS
from optpolicy.pricing.learners.registry import LEARNERS as PRICING_LEARNERS

if TYPE_CHECKING:
    from optpolicy.simulation.runs import SimulatedRuns

_NAMES = BANDIT_LEARNERS | PRICING_LEARNERS | LADDER_LEARNERS
_ALGORITHMS = f"{', '.join(_NAMES)}, or your own as module:Name."


def simulate(
    instance: InstanceFile,
    algorithm: Annotated[str, typer.Option(help=_ALGORITHMS)],
    delta: Annotated[float, typer.Option(help="The chance of an error that is allowed.")] = 0.05,
    epsilon: Epsilon = 0.0,
    runs: Annotated[int, typer.Option(help="The number of independent runs.")] = 20,
    seed: Annotated[int, typer.Option(help="Fixes every run.")] = 0,
    budget: Annotated[int, typer.Option(help="The samples after which a run gives up.")] = 10**10,
    as_json: Json = False,
) -> None:
    """Count the samples that a learner needs to certify a near-best policy or price."""
    from optpolicy.cli.progress import progress_line
    from optpolicy.simulation import runs as simulation

    with progress_line() as progress:
        result = simulation.simulate(
            instance,
            algorithm,
            delta=delta,
            epsilon=epsilon,
            runs=runs,
            seed=seed,
            budget=budget,
            progress=progress,
        )
    show(result, _lines(result), as_json)


def _lines(result: "SimulatedRuns") -> Iterator[str]:
    runs = result.runs
    stopped = [run for run in runs if run["stopped"]]
    goal = f"delta {result.delta:g}, epsilon {result.epsilon:g}"
    yield f"{result.algorithm} at {goal}: {len(stopped)} of {len(runs)} runs stopped."
    samples = [run["samples"] for run in runs]
    if result.mean_samples is None:
        yield f"Samples: more than {sum(samples) / len(runs):,.0f} on average."
    else:
        spread = f"{min(samples):,} to {max(samples):,}"
        yield f"Samples: {result.mean_samples:,.0f} on average, from {spread}."
    if not stopped:
        return
    if "price" in stopped[0]:
        yield from _prices([run["price"] for run in stopped])
    else:
        counts = Counter(run["policy"] for run in stopped).most_common(5)
        yield f"Most often chosen: {', '.join(f'policy {p} in {n} runs' for p, n in counts)}."
    if result.prices:
        best = f"the best of the ladder's {len(result.prices)} prices"
        yield f"Errors (more than epsilon below {best}): {result.ladder_errors}."
        yield f"Runs more than epsilon below the best of all allowed prices: {result.errors}."
    else:
        yield f"Errors (more than epsilon below the best): {result.errors}."


def _prices(chosen: list[Any]) -> Iterator[str]:
    for segment in chosen[0] if isinstance(chosen[0], dict) else [None]:
        prices = [each[segment] for each in chosen] if segment else chosen
        where = f" for {segment!r}" if segment else ""
        yield f"Prices chosen{where}: {min(prices):.6g} to {max(prices):.6g}."
