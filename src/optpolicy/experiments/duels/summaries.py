"""Mean samples and errors, beside the lower bounds."""

import pandas as pd

from optpolicy.experiments.duels.arms import CASES
from optpolicy.experiments.duels.drift import TESTS
from optpolicy.experiments.statistics import with_limits


def plain_arms(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each case."""
    table = _summed(runs, ["case"])
    cases = [CASES[name] for name in table.case]
    return table.assign(
        epsilon=[float(case.epsilon) for case in cases],
        delta=[case.delta for case in cases],
        lower_bound=[case.lower_bound() for case in cases],
    )


def drift(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each test and drift."""
    table, delta = _summed(runs, ["test", "drift"]), runs.delta.iloc[0]
    bounds = {name: test.lower_bound(delta) for name, test in TESTS.items()}
    return table.assign(delta=delta, lower_bound=table.test.map(bounds))


def _summed(runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    table = runs.groupby(keys, sort=False, as_index=False).agg(
        repetitions=("wrong", "size"),
        samples=("samples", "mean"),
        standard_error=("samples", "sem"),
        wrong=("wrong", "sum"),
        error_rate=("wrong", "mean"),
    )
    return with_limits(table, "error_rate")
