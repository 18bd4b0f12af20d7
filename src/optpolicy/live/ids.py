"""Find a unit in the log, though its id may have gained or lost a decimal point on the way."""

import re

import pandas as pd

from optpolicy.live.inputs import refuse
from optpolicy.live.store.log import Log
from optpolicy.tables.columns import Table

_WHOLE = re.compile(r"(-?\d+)(\.0+)?")


def spellings(id_: str) -> list[str]:
    """Return how the log may hold an id, in the order to look. The last is how it takes a new one.

    1.0 is 1 that has been through a float. A log of an earlier release may hold either, or both.
    """
    found = _WHOLE.fullmatch(id_)
    return [id_, f"{found[1]}.0", found[1]] if found else [id_]


def logged_ids(log: Log, table: Table, ids: pd.Series) -> pd.Series:
    """Return each id as the log holds it, or will."""
    distinct = ids.unique().tolist()
    tried = {id_: own for id_ in distinct if len(own := spellings(id_)) > 1}
    asked = list({each for own in tried.values() for each in own})
    held = set(log.find(asked, ["units.id"])["id"])
    chosen = {id_: next((e for e in own if e in held), own[-1]) for id_, own in tried.items()}
    logged = pd.Series([chosen.get(id_, id_) for id_ in ids.tolist()], dtype=ids.dtype)
    if logged.nunique() < len(distinct):
        twins = (ids.groupby(logged).transform("nunique") > 1).to_numpy()
        refuse(table, (twins, "The id is listed both with and without a decimal point"))
    return logged
