"""The whole log as one table."""

from typing import Any

import pandas as pd

from optpolicy.live.assigning import given
from optpolicy.live.store.log import Log
from optpolicy.tables.labels import name_key


def export_log(log: Log) -> pd.DataFrame:
    """Return one row for each unit, by batch and then by id, or by arrival in a served batch."""
    units = log.units(1, log.size).set_index("unit")
    columns: dict[str, Any] = {"id": units["id"], "batch": units["batch"], **given(log, units)}
    defaults, numbers = log.defaults(units), units.index.to_series()
    so_far = pd.DataFrame(log.layout.capped(log.totals(numbers)), units.index, defaults.columns)
    for name, column in zip(log.layout.outcomes, log.columns.outcomes, strict=True):
        columns[name] = units[column].fillna(units[f"late_{column}"]).fillna(so_far[column])
        columns[f"default_{name}"] = defaults[column].where(units[column].isna())
    columns["counted"] = units["batch"] <= log.counts.last
    for label, column in zip(log.layout.labels or (), log.columns.probabilities, strict=False):
        columns[f"probability:{label}"] = units[column]
    if log.events.exist:
        totals = log.totals(numbers, late=True).set_axis(list(log.layout.outcomes), axis=1)
        columns |= dict(totals.add_prefix("total:").items())
    for name, changes in log.amendments().groupby("outcome"):
        columns[f"amended_from:{name}"] = changes.groupby("unit")["old"].first()
        columns[f"amended_at:{name}"] = changes.groupby("unit")["amended_at"].last()
    taken = set(map(name_key, columns))
    for name, values in log.covariates(units).items():
        columns[f"covariate:{name}" if name_key(name) in taken else str(name)] = values
    return pd.DataFrame(columns, units.index).reset_index(drop=True)
