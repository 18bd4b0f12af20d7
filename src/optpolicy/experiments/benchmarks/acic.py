"""The average effect on the ten sets of the ACIC 2016 competition that `causallib` ships.

Dorie, Hill, Shalit, Scott and Cervone (2019) simulated their arms and outcomes on real covariates.
"""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.common.memory import peak_mib
from optpolicy.experiments.benchmarks.measure import Comparison, timed
from optpolicy.study.api import infer

_FOLDER, _SETS = "causallib/datasets/data/acic_challenge_2016", 10
_OPTIONS: dict[str, Any] = {"treatment": "arm", "primary": "y", "policies": "stump"}


def published() -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """Return the covariates, and each set's arms, potential outcomes and their means."""
    folder = Path(str(distribution("causallib").locate_file(_FOLDER)))
    sets = [pd.read_csv(folder / f"zymu_{number + 1}.csv") for number in range(_SETS)]
    return pd.read_csv(folder / "x.csv"), sets


def average_effect(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Count the sets whose true effect is covered. They have one size, so `scale` sets the seed."""
    people, sets = published()
    found, seconds = timed(lambda: np.array([_errors(people, own, scale - 1) for own in sets]))
    errors, lows, highs = found[~np.isnan(found[:, 0])].T
    note = (
        f"{np.sum((lows <= 0) & (highs >= 0))} of {_SETS} covered, and {_SETS - len(errors)} "
        f"refused. Root mean square error {np.sqrt(np.mean(errors**2)):.3f}; median half-width "
        f"{np.median(highs - lows) / 2:.3f}."
    )
    task, size = "The average effect on ACIC 2016", f"{_SETS} sets of {len(people):,} rows"
    return [Comparison(task, size, "seconds", seconds, peak_mib(), target="9 covered", note=note)]


def _errors(people: pd.DataFrame, drawn: pd.DataFrame, seed: int) -> list[float]:
    """Return the estimate and its interval's ends, less the truth, or NaN if the set is refused."""
    trial = people.assign(arm=drawn.z, y=drawn.y1.where(drawn.z == 1, drawn.y0))
    try:
        result = infer(trial, covariates=list(people), seed=seed, **_OPTIONS)
    except InputError:
        return [np.nan] * 3
    effect = result.to_dict()["arms"]["1"]["against"]["0"]["y"]
    truth = (drawn.mu1 - drawn.mu0).mean()
    return [own - truth for own in (effect["estimate"], *effect["interval"])]
