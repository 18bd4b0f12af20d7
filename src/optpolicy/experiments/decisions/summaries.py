"""Rates with their Monte Carlo intervals."""

import pandas as pd

from optpolicy.experiments.statistics import with_limits


def deployed(runs: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Return each method's coverage, and its mean width over that of Wald's interval."""
    table = _rates(runs, "covered", "width", 1 - alpha)
    wald = table[table.method == "wald"].set_index("design").width
    return table.assign(width_over_wald=table.width / table.design.map(wald)).round(5)


def caps(runs: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Return how often each method breaks the cap or treats anyone, and the gain that it loses."""
    treats = runs.groupby(["design", "method"], sort=False).treats.mean().to_numpy()
    table = _rates(runs, "broken", "lost", alpha).assign(treats=treats)
    return with_limits(table, "treats").round(5)


def _rates(runs: pd.DataFrame, event: str, number: str, nominal: float) -> pd.DataFrame:
    table = runs.groupby(["design", "method"], sort=False, as_index=False).agg(
        repetitions=(event, "size"),
        **{event: (event, "mean"), number: (number, "mean"), f"{number}_error": (number, "sem")},
    )
    return with_limits(table, event).assign(nominal=nominal)
