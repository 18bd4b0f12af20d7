"""The tables behind the figures of the learners.

Where a run was censored, `mean` is missing and `at_least` bounds it from below.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.bandits.hardness import (
    lower_bound,
    regret_minimiser_bound,
    sharp_lower_bound,
    yardstick,
)
from optpolicy.bandits.instances import Instance
from optpolicy.bandits.simulate import listed_problem
from optpolicy.bandits.stopping.minimax import minimax_samples
from optpolicy.experiments.learners.runs import CHECKPOINTS
from optpolicy.experiments.statistics import binomial_interval

_CASE = ["instance", "delta", "epsilon"]


def outcomes(runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the counts of runs, and the mean samples with its standard error, for each group."""
    table = runs.assign(censored=~runs.stopped).groupby(keys, sort=False, as_index=False)
    table = table.agg(
        runs=("samples", "size"),
        censored=("censored", "sum"),
        wrong=("wrong", "sum"),
        worst_gap=("gap", "max"),
        mean=("samples", "mean"),
        error=("samples", "sem"),
    )
    table["at_least"] = table["mean"].where(table.censored > 0)
    table.loc[table.censored > 0, ["mean", "error"]] = np.nan
    return table


def against_size(runs: pd.DataFrame, gap: float, delta: float) -> pd.DataFrame:
    """Return the outcomes on the hard instance, with both lower bounds and each learner's slope."""
    table = outcomes(runs, ["algorithm", "size"])
    rhos = 2 * table["size"] / gap**2
    table["lower_bound"] = [lower_bound(rho, 1, delta) for rho in rhos]
    table["regret_bound"] = [
        regret_minimiser_bound(size, gap, delta, 2 * np.log(size)) for size in table["size"]
    ]
    large = table[table["size"] >= table["size"].median()]
    slopes = [{"algorithm": name, **_slope(own)} for name, own in large.groupby("algorithm")]
    return table.merge(pd.DataFrame(slopes))


def _slope(table: pd.DataFrame) -> dict[str, float]:
    """Return the least-squares slope of log mean on log size: none, if any run was censored."""
    centred = np.log(table["size"]) - np.log(table["size"]).mean()
    weights = (centred / (centred**2).sum()).to_numpy()
    error = np.linalg.norm(weights * table.error / table["mean"])
    return {"slope": weights @ np.log(table["mean"]), "slope_error": float(error)}


def regret(runs: pd.DataFrame) -> pd.DataFrame:
    """Return mean regret on the largest instance, at the checkpoints that no run fell short of."""
    tables, size = [], runs["size"].max()
    for name, own in runs[runs["size"] == size].groupby("algorithm", sort=False):
        reached = own.regret.map(len).min()
        paths = pd.DataFrame([path[:reached] for path in own.regret])
        columns = {"samples": CHECKPOINTS[:reached], "regret": paths.mean()}
        columns |= {"regret_error": paths.sem(), "censored": (~own.stopped).sum()}
        columns |= {"stop": own.samples.mean(), "stop_error": own.samples.sem()}
        tables.append(pd.DataFrame({"algorithm": name, "size": size, **columns}))
    return pd.concat(tables, ignore_index=True)


def beside_bounds(
    runs: pd.DataFrame, instances: Mapping[str, Instance], designs: Iterable[Mapping[str, Any]]
) -> pd.DataFrame:
    """Return the outcomes beside N₀, the lower bounds and the minimax size."""
    rhos = {(design["label"], design["epsilon"]): design["rho"] for design in designs}
    bounds = [
        {"instance": name, "delta": delta, "epsilon": epsilon}
        | _bounds(instances[name], rhos[name, epsilon], delta, epsilon)
        for name, delta, epsilon in runs[_CASE].drop_duplicates().itertuples(index=False)
    ]
    table = outcomes(runs, ["algorithm", *_CASE]).merge(pd.DataFrame(bounds))
    return table.assign(ratio=table["mean"] / table.yardstick)


def _bounds(instance: Instance, rho: float, delta: float, epsilon: float) -> dict[str, float]:
    """The lower bounds are proven for Gaussian noise at ε = 0, and are missing otherwise."""
    sd, gaps, problem = instance.noise.scale, instance.gaps, listed_problem(instance)
    proven = instance.noise.kind == "gaussian" and epsilon == 0
    least = gaps[gaps > max(epsilon, 1e-9 * problem.width)].min(initial=problem.width)
    return {
        "yardstick": yardstick(rho, sd, len(gaps), delta),
        "lower_bound": lower_bound(rho, sd, delta) if proven else np.nan,
        "sharp_bound": sharp_lower_bound(rho, sd, delta) if proven else np.nan,
        "minimax": minimax_samples(problem, delta, epsilon or least),
    }


def error_rates(runs: pd.DataFrame) -> pd.DataFrame:
    """Return error rates with 95% intervals, whose upper end counts censored runs as errors."""
    table = outcomes(runs, ["algorithm", *_CASE])
    rows = list(table.itertuples())
    return table.assign(
        rate=table.wrong / table.runs,
        low=[binomial_interval(row.wrong, row.runs)[0] for row in rows],
        high=[binomial_interval(row.wrong + row.censored, row.runs)[1] for row in rows],
    )


def digits(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the outcomes for each learner and ε, with the facts of the class."""
    keys = ["algorithm", "epsilon", "guaranteed", "policies", "best", "minimax"]
    return outcomes(runs, keys)
