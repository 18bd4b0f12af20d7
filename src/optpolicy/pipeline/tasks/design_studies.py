"""Tables on ρ, on its design, and on the solvers that find it."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.bandits.generators import UNIT_GAUSSIAN, hard
from optpolicy.bandits.hardness import SOLVERS, hardness, load_solver, policy_costs
from optpolicy.bandits.instances import Instance, parse_instance
from optpolicy.design.frank_wolfe import Landscape, frank_wolfe
from optpolicy.design.queries import Queries
from optpolicy.policies.finite import FiniteTable

_QUERY_BUDGET = 10_000
_MOST_POINTS = 400


def scattered(
    contexts: int, actions: int, policies: int, deviation: float, rng: np.random.Generator
) -> Instance:
    """Return uniform random rewards, and policies that play at random with chance `deviation`.

    Otherwise they play the best action, so a small `deviation` puts them all near the optimum.
    """
    means = rng.random((contexts, actions))
    table = rng.integers(actions, size=(policies, contexts), dtype=np.int32)
    np.copyto(table, means.argmax(axis=1), where=rng.random(table.shape) >= deviation)
    return Instance(np.full(contexts, 1 / contexts), means, table, UNIT_GAUSSIAN)


def hard_family(sizes: Sequence[int], gap: float) -> pd.DataFrame:
    """Return each solver's bounds on ρ(0) for the hard instance, beside the closed form."""
    designs = {(m, solver): hardness(hard(m, gap), 0, solver) for m in sizes for solver in SOLVERS}
    return pd.DataFrame(
        {
            "size": size,
            "solver": solver,
            "lower": design.lower,
            "upper": design.upper,
            "closed_form": 2 * size / gap**2,
        }
        for (size, solver), design in designs.items()
    )


def beside_uniform(instance: dict[str, Any], solution: dict[str, Any]) -> pd.DataFrame:
    """Return, for both designs, each action's share of samples and each competitor's cost.

    Of a large class, only evenly spaced ranks of cost are kept, the costliest among them.
    """
    parsed, optimal = parse_instance(instance), np.array(solution["design"])
    designs = {"optimal": optimal, "uniform": np.full(optimal.shape, 1 / optimal.shape[1])}
    parts = []
    for name, design in designs.items():
        shares = parsed.context_probabilities @ design
        parts.append(pd.DataFrame({"design": name, "action": range(len(shares)), "share": shares}))
        costs = policy_costs(parsed, solution["epsilon"], design)
        ranked = np.argsort(-costs, kind="stable")[: np.count_nonzero(costs)]
        shown = ranked[:: 1 + len(ranked) // _MOST_POINTS]
        columns = {"policy": shown, "gap": parsed.gaps[shown], "cost": costs[shown]}
        parts.append(pd.DataFrame({"design": name, **columns}))
    return pd.concat(parts, ignore_index=True).astype({"action": "Int64", "policy": "Int64"})


def frank_wolfe_steps(
    policies: int,
    contexts: int,
    actions: int,
    deviation: float,
    epsilon: float,
    tolerance: float,
    rng: np.random.Generator,
) -> list[dict[str, Any]]:
    """Return Frank-Wolfe's steps with each kind of oracle, and its last design's cost over ρ."""
    instance = scattered(contexts, actions, policies, deviation, rng)
    weights, table = instance.context_probabilities, FiniteTable(instance.policies)
    indices, rewards = np.arange(contexts)[:, None], weights[:, None] * instance.mean_rewards
    landscape = Landscape(indices, weights, rewards, table.argmax(indices, rewards), epsilon)
    rho, rows = hardness(instance, epsilon).lower, []
    for oracle in ("constrained", "plain"):
        queries = Queries(table, allowed=oracle == "constrained")
        solution = frank_wolfe(queries, landscape, tolerance=tolerance, budget=_QUERY_BUDGET)
        cost = policy_costs(instance, epsilon, solution.design.probabilities(indices)).max()
        rows += [
            {
                "oracle": oracle,
                "step": step,
                "gap": 1 - progress.lower / progress.upper if progress.upper else 0.0,
                "support": progress.support,
                "queries": progress.queries,
                "cost_over_rho": cost / rho if rho else 1.0,
            }
            for step, progress in enumerate(solution.history)
        ]
    return rows


def frank_wolfe_summary(steps: pd.DataFrame) -> pd.DataFrame:
    """Return the mean of each final figure with its standard error, and the mean gap by step.

    A run that has finished keeps its last gap at the later steps.
    """
    keys = ["oracle", "policies"]
    finals = steps.groupby([*keys, "replicate"]).tail(1)
    finals = finals.melt(keys, ["gap", "support", "queries", "cost_over_rho"], var_name="measure")
    parts = [finals.groupby([*keys, "measure"])["value"].agg(mean="mean", error="sem", most="max")]
    for (oracle, policies), runs in steps.groupby(keys):
        gaps = runs.pivot(index="step", columns="replicate", values="gap").ffill()
        trace = gaps.agg(["mean", "sem", "max"], axis=1).set_axis(parts[0].columns, axis=1)
        parts.append(trace.assign(oracle=oracle, policies=policies, measure="gap_by_step"))
    return pd.concat([part.reset_index() for part in parts]).astype({"step": "Int64"})


def solver_times(
    policies: Sequence[int],
    contexts: int,
    actions: int,
    deviations: Sequence[float],
    cvxpy_limit: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return each solver's CPU time for ρ(0), and the relative gap that it certifies."""
    rows = []
    for solver in SOLVERS:
        load_solver(solver)
    for deviation in deviations:
        for size in policies:
            instance = scattered(contexts, actions, size, deviation, rng)
            for solver in SOLVERS if size <= cvxpy_limit else ("dual",):
                start = time.process_time()
                gap = hardness(instance, 0, solver).relative_gap
                rows.append((deviation, size, solver, time.process_time() - start, gap))
    return pd.DataFrame(rows, columns=["deviation", "policies", "solver", "seconds", "gap"])
