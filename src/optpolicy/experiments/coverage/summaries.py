"""Count how often each interval covers the truth."""

import numpy as np
import pandas as pd

from optpolicy.experiments.statistics import with_limits

# The coverage in Zhaoqi Li's talk "Estimation and Inference of Optimal Policies".
_TALK_SETTING = {"rows": 8000, "alpha": 0.05}
_TALK = {
    "non_unique": {"two_stage": 1.0, "joint": 1.0, "one_step": 0.0},
    "no_margin": {"two_stage": 0.98, "joint": 0.98, "one_step": 0.812},
    "margin": {"two_stage": 0.978, "joint": 0.981, "one_step": 0.949},
}


def summarise(runs: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """Return coverage with its 95% Monte Carlo interval, and mean width with its standard error."""
    cases = [column for column in ("scenario", "order", "rows", "method") if column in runs]
    runs = runs.assign(width=runs.high - runs.low, silent=~runs.covered & ~runs.warned)
    table = runs.groupby(cases, sort=False, as_index=False).agg(
        repetitions=("covered", "size"),
        coverage=("covered", "mean"),
        width=("width", "mean"),
        width_error=("width", "sem"),
        target_width=("target_width", "first"),
        warned=("warned", "mean"),
        missed_unwarned=("silent", "mean"),
        refused=("refused", "mean"),
    )
    table = with_limits(table, "coverage").assign(nominal=1 - alpha)
    table["talk_coverage"] = [
        _TALK.get(row.scenario, {}).get(row.method, np.nan)
        if {"rows": row.rows, "alpha": alpha} == _TALK_SETTING
        else np.nan
        for row in table.itertuples()
    ]
    return table.round(6)
