"""The outcomes of a trial's usable rows, and the refusal of those that too few rows show."""

from decimal import ROUND_FLOOR, Context

import numpy as np
import pandas as pd

from optpolicy.common.arrays import IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.scores.folds import FOLDS
from optpolicy.inference.scores.outcomes.base import Outcome
from optpolicy.inference.scores.outcomes.censored import LEAST_FOLLOWED, Censored
from optpolicy.inference.scores.outcomes.missing import measured
from optpolicy.study.follow_up import censored_outcome
from optpolicy.study.spec import Study
from optpolicy.study.variables import EVENT, OUTCOME

MIN_ARM_ROWS = 2 * FOLDS  # two rows of every arm in every fold


def read_outcomes(
    rows: pd.DataFrame, study: Study, labels: list[str], arms: IntArray
) -> list[Outcome]:
    """Return each of the study's outcomes, as the kind that it is."""
    outcomes: list[Outcome] = []
    for name in study.outcomes:
        column = rows[OUTCOME + name].to_numpy(dtype=float)
        _check_seen(np.bincount(arms[~np.isnan(column)], minlength=len(labels)), name, labels)
        if survival := study.survival_of(name):
            censored = censored_outcome(column, rows[EVENT + name].to_numpy(dtype=float), survival)
            _check_horizon(censored, name, labels, arms)
            outcomes.append(censored)
        else:
            outcomes.append(measured(column))
    return outcomes


def _check_seen(counts: IntArray, name: str, labels: list[str]) -> None:
    if counts.min() < MIN_ARM_ROWS:
        raise InputError(
            f"The outcome {name!r} is seen in {counts.min()} rows of arm "
            f"{labels[counts.argmin()]!r}, and needs {MIN_ARM_ROWS} in every arm. If a missing "
            "value there means that nothing happened, fill it with 0. Otherwise leave the outcome "
            "out, or select the other arms with --arms."
        )


def _check_horizon(follow_up: Censored, name: str, labels: list[str], arms: IntArray) -> None:
    limits = [follow_up.take(arms == arm).longest_horizon() for arm in range(len(labels))]
    if min(limits) == np.inf:
        return
    shown = Context(prec=4, rounding=ROUND_FLOOR).create_decimal(repr(min(limits))).normalize()
    advice = f"The longest that it supports is {shown:f}, and a shorter one is more precise."
    raise InputError(
        f"The follow-up cannot support a horizon of {follow_up.horizon:g} for {name!r}: in arm "
        f"{labels[int(np.argmin(limits))]!r}, the chance of being followed that long is under "
        f"{LEAST_FOLLOWED:.0%}. {advice if shown else 'Nearly all its times are missing or 0.'}"
    )
