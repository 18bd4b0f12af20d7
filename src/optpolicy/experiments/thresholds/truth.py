"""The true curves of the scenarios whose policies are thresholds."""

import numpy as np
import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.experiments.scenarios.registry import load_scenario


def curves(scenarios: list[str]) -> pd.DataFrame:
    """Return Φ and Ψ at each threshold, and whether it is optimal."""
    tables = []
    for name in scenarios:
        scenario = load_scenario(name)
        truth, cuts = scenario.truth(), scenario.cuts
        if scenario.policies != "threshold" or len(truth.values) != len(cuts):
            raise InputError(f"The policies of scenario {name!r} are not thresholds on one line.")
        columns = {
            "scenario": name,
            "threshold": cuts,
            "primary": truth.values[:, 0],
            "subsidiary": truth.values[:, 1],
            "optimal": np.isin(np.arange(len(cuts)), truth.optimal),
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True).round(6)
