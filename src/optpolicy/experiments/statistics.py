"""Monte Carlo error of the numbers that summaries report."""

import pandas as pd
from scipy.special import betaincinv


def binomial_interval(successes: int, trials: int) -> tuple[float, float]:
    """Return the 95% Clopper-Pearson interval for a proportion."""
    failures = trials - successes
    low = betaincinv(successes, failures + 1, 0.025) if successes else 0
    high = betaincinv(successes + 1, failures, 0.975) if failures else 1
    return float(low), float(high)


def with_limits(table: pd.DataFrame, rate: str) -> pd.DataFrame:
    """Add `<rate>_low` and `<rate>_high`, for a rate among each row's `repetitions`."""
    counts = zip(table[rate] * table.repetitions, table.repetitions, strict=True)
    low, high = zip(*(binomial_interval(round(k), n) for k, n in counts), strict=True)
    return table.assign(**{f"{rate}_low": low, f"{rate}_high": high})
