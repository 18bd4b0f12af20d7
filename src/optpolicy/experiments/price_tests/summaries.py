"""Mean customers, errors, and where the prices were posted."""

import numpy as np
import pandas as pd

from optpolicy.experiments.duels.bounds import fewest_customers
from optpolicy.experiments.price_tests.curves import instance_of
from optpolicy.experiments.price_tests.runs import BINS

_POINTS_PER_BIN = 10  # for drawing the profit, step and all


def costs(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each curve and method. The lower bound is for the default ladder."""
    epsilon, delta = runs.epsilon.iloc[0], runs.delta.iloc[0]
    bounds = {name: fewest_customers(instance_of(name), epsilon, delta) for name in set(runs.curve)}
    return (
        runs.assign(censored=~runs.stopped)
        .groupby(["curve", "method"], sort=False, as_index=False)
        .agg(
            runs=("samples", "size"),
            customers=("samples", "mean"),
            standard_error=("samples", "sem"),
            censored=("censored", "sum"),
            wrong=("wrong", "sum"),
            wrong_on_ladder=("wrong_on_ladder", "sum"),
            largest_loss=("gap", "max"),
            delta=("delta", "first"),
        )
        .assign(lower_bound=lambda table: table.curve.map(bounds))
    )


def retail(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each random curve."""
    kept = ["samples", "lower_bound", "stopped", "gap", "ladder_gap", "wrong", "wrong_on_ladder"]
    return runs[[*kept, "epsilon"]].rename(columns={"samples": "customers"})


def postings(runs: pd.DataFrame) -> pd.DataFrame:
    """Return, along each curve, the profit and the mean share of customers in the price's bin."""
    tables = []
    for curve, own in runs[runs.method == "shape"].groupby("curve", sort=False):
        instance = instance_of(str(curve))
        low, high = instance.allowed[[0, -1]]
        prices = np.linspace(low, high, _POINTS_PER_BIN * BINS, endpoint=False).round(2)
        shares = (np.stack(own.posted.tolist()) / own.samples.to_numpy()[:, None]).mean(axis=0)
        profit = instance.profits(prices)[0] / instance.best_profit
        columns = {"price": prices, "share": shares.repeat(_POINTS_PER_BIN), "profit": profit}
        good = profit >= 1 - own.epsilon.iloc[0]
        tables.append(pd.DataFrame({"curve": curve, **columns, "good": good}))
    return pd.concat(tables, ignore_index=True)
