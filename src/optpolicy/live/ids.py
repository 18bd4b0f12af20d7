"""Find a unit in the log, though its id may have gained or lost a decimal point on the way."""

import re

import pandas as pd

from optpolicy.live.inputs import refuse
from optpolicy.live.store.log import Log
from optpolicy.tables.columns import Table
from optpolicy.tables.labels import listing

_WHOLE = re.compile(r"(-?[0-9]+)(?:\.0+)?")


def spellings(id_: str) -> list[str]:
    """Return how the log may hold an id, in the order to look. The last is how it takes a new one.

    1.0 is 1 that has been through a float. A log may hold either, or both.
    """
    found = _WHOLE.fullmatch(id_)
    return [id_, f"{found[1]}.0", found[1]] if found else [id_]


def logged_ids(log: Log, table: Table, ids: pd.Series) -> pd.Series:
    """Return each id as the log holds it, or will.

    A float writes all ids alike, so a table that brings in both 7 and 7.0 has two units.
    """
    whole = ids[ids.str.fullmatch(_WHOLE.pattern)]
    held_with_point = whole.iloc[log.find((whole + ".0").tolist(), ["unit"]).index]
    doubtful = [*whole[whole.str.contains(".", regex=False)], *held_with_point]
    if not (tried := {id_: spellings(id_) for id_ in doubtful}):
        return ids
    asked = list({each for own in tried.values() for each in own})
    held = set(log.find(asked, ["id"])["id"])
    chosen = {id_: next((e for e in own if e in held), own[-1]) for id_, own in tried.items()}
    logged = ids.map(chosen).fillna(ids).astype(str)
    if logged.nunique() == ids.nunique():
        return logged
    twins = ids.groupby(logged).transform("nunique") > 1
    fault = "A known id is listed both with and without a decimal point"
    refuse(table, ((twins & logged.isin(held)).to_numpy(), fault))
    table.warn(f"Ids such as {listing(ids[twins].unique().tolist(), 2)} are different units.")
    return logged.mask(twins, ids)
