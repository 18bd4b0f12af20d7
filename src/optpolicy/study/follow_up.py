"""Read a censored time and how it ended, in the codings that trials use."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.inference.scores.outcomes.censored import Censored
from optpolicy.inference.scores.outcomes.competing import Competing
from optpolicy.study.options.trial import Survival
from optpolicy.study.spec import Study
from optpolicy.tables.labels import name_key
from optpolicy.tables.reader import Reader

_EVENT, _COMPETING = 1, 2  # how a time ended; 0 is censoring
_CENSORING_NAMES = {"cnsr", "censored", "is censored"}  # `cens` and `censor` often mean the event
_FLAG = (
    "An event must be 1 if it happened and 0 if not. For other codes, or for several kinds of "
    "event in one column, define each under 'events' in a study file."
)


def with_competing_events(study: Study) -> Study:
    """Return the study with each competing event as one more subsidiary outcome.

    An arm that kills prevents relapses, so the one figure must not be read without the other.
    """
    used = {name: own for name in study.outcomes if (own := study.survival_of(name))}
    added = {
        f"{name} (competing: {own.competing})": mirror
        for name, own in used.items()
        if own.competing
        and (mirror := own.model_copy(update={"of": "competing"})) not in used.values()
    }
    changes = {"survival": study.survival | added, "subsidiary": [*study.subsidiary, *added]}
    return study.model_copy(update=changes)


def read_follow_up(reader: Reader, survival: Survival) -> tuple[pd.Series, pd.Series]:
    """Return the times, and a code for how each ended. A time is missing where its code is."""
    time = checked(reader, survival.time, lambda t: t < 0, "A time cannot be negative.")
    ending = _events(reader, survival)
    if survival.competing:
        competing = checked(reader, survival.competing, _not_a_flag, _FLAG)
        other = (competing == 1).to_numpy()
        if other.any() and (ending[other] == 1).all():
            raise InputError(
                f"By {survival.event or survival.censored!r}, every row with the competing event "
                f"{survival.competing!r} has the event too. Give 'event' a column that marks the "
                "event alone."
            )
        ending = ending.mask(other & (ending != 1).to_numpy(), _COMPETING)
    return time.where(ending.notna().to_numpy()), ending


def censored_outcome(time: FloatArray, ending: FloatArray, survival: Survival) -> Censored:
    """Return the outcome of these times and codes. A row without them is censored at the start."""
    event, competing = (~np.isnan(time) & (ending == code) for code in (_EVENT, _COMPETING))
    if survival.of == "competing":
        event, competing = competing, event
    shared = np.nan_to_num(time), event, survival.horizon, survival.summary
    return Competing(*shared, competing) if survival.competing else Censored(*shared)


def _events(reader: Reader, survival: Survival) -> pd.Series:
    if survival.event is None:
        rule = "A 'censored' column must be 0 for an event, and 1 or more for a censored time."
        codes = checked(reader, str(survival.censored), lambda c: (c < 0) | (c % 1 > 0), rule)
        return 1 - codes.clip(upper=1)
    if name_key(survival.event) in _CENSORING_NAMES:
        raise InputError(
            f"In a column named {survival.event!r}, 1 means that the time is censored. Write "
            f"'censored: {survival.event}' in place of 'event: {survival.event}'. If 1 does mean "
            "the event, give it another name under 'events' in a study file."
        )
    return checked(reader, survival.event, _not_a_flag, _FLAG)


def _not_a_flag(column: pd.Series) -> pd.Series:
    return column.notna() & ~column.isin([0, 1])


def checked(
    reader: Reader, name: str, breaks: Callable[[pd.Series], pd.Series], rule: str
) -> pd.Series:
    """Return a column of numbers, or cite the first that breaks its rule."""
    column = reader.numbers(name)
    if (broken := breaks(column).to_numpy()).any():
        raise InputError(f"{reader.table.cite(column, broken)}. {rule}")
    return column
