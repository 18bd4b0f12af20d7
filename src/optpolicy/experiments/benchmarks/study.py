"""What a user of `infer` waits for, from the table to the rule."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.common.memory import peak_mib
from optpolicy.experiments.benchmarks.measure import Comparison, timed
from optpolicy.study.api import infer

_COVARIATES = [f"x{j}" for j in range(10)]
_OPTIONS: dict[str, Any] = {
    "treatment": "arm",
    "primary": "benefit",
    "subsidiary": "harm",
    "covariates": _COVARIATES,
    "probabilities": {0: 0.5, 1: 0.5},
}
_JUDGED = 1_000_000  # new people on whom a rule's true gain is taken: its error is then 0.0002


def whole_job(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """From a table to a rule of depth 2, beside EconML's `DRPolicyTree`. Ours adds intervals."""
    from econml.policy import DRPolicyTree
    from sklearn.dummy import DummyClassifier
    from sklearn.linear_model import LinearRegression

    trial = _trial(20_000 * scale, rng)
    first = timed(lambda: infer(trial, **_OPTIONS, policies="tree"))[1]
    result, ours = timed(lambda: infer(trial, **_OPTIONS, policies="tree"))
    peak, people = peak_mib(), _people(_JUDGED, rng)
    effects = _effect(people)
    own = np.mean(effects * result.policy.predict(people).astype(int))

    def beside(peer: str, **models: Any) -> Comparison:
        tree = DRPolicyTree(max_depth=2, random_state=0, **models)
        seconds = timed(lambda: tree.fit(trial.benefit, trial.arm, X=trial[_COVARIATES]))[1]
        gain = np.mean(effects * tree.predict(people))
        note = (
            f"True gain over treating no one: ours {own:.4f}, theirs {gain:.4f}, and "
            f"{effects.clip(0).mean():.4f} at most. The peer gives no intervals. Our first call, "
            f"with its imports, took {first:.1f} s."
        )
        size = f"{len(trial):,} rows, 10 covariates"
        return Comparison("infer over trees", size, "seconds", ours, peak, peer, seconds, "", note)

    lean = {"model_regression": LinearRegression(), "model_propensity": DummyClassifier()}
    comparisons = [beside("DRPolicyTree, linear models", **lean)]
    return [beside("DRPolicyTree, its defaults"), *comparisons] if scale == 1 else comparisons


def default_rule(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """The default, with all intervals, on 20,000 rows or on a million. Imports are included."""
    trial = _trial(20_000 if scale == 1 else 1_000_000, rng)
    result, seconds = timed(lambda: infer(trial, **_OPTIONS))
    peak, people = peak_mib(), _people(_JUDGED, rng)
    effects = _effect(people)
    own = np.mean(effects * result.policy.predict(people).astype(int))
    note = f"True gain over treating no one: {own:.4f}, and {effects.clip(0).mean():.4f} at most."
    task, size = "infer with its defaults", f"{len(trial):,} rows, 10 covariates"
    target = "10 s" if scale == 1 else "90 s and 2.5 GB"
    return [Comparison(task, size, "seconds", seconds, peak, target=target, note=note)]


def first_infer(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """The whole command on a small trial, with nothing compiled yet, as after an install."""
    with TemporaryDirectory() as folder:
        table, rows = Path(folder, "trial.csv"), 500 * scale
        _trial(rows, rng).to_csv(table, index=False)
        command = [sys.executable, "-c", "from optpolicy.cli.main import main; main()", "infer"]
        options = "--treatment arm --primary benefit --subsidiary harm --covariates x0,x1,x2"
        environment = {**os.environ, "NUMBA_CACHE_DIR": folder}
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [*command, table, *options.split()], env=environment, check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    task, note = "The first infer after an install", "With Python's start-up and all imports."
    return [
        Comparison(task, f"{rows:,} rows", "seconds", seconds, after.ru_maxrss / 1024, note=note)
    ]


def _people(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, len(_COVARIATES))), columns=_COVARIATES)


def _effect(people: pd.DataFrame) -> FloatArray:
    """A corner in which treatment helps, on a slope, so that no tree of depth 2 is exactly best."""
    corner = (people.x0 > 0.2) & (people.x1 > -0.6)
    return (0.5 * corner + 0.1 * people.x2 - 0.2).to_numpy()


def _trial(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    people, arms = _people(rows, rng), rng.integers(2, size=rows)
    untreated = people.x3 + np.sin(2 * people.x0) + rng.normal(size=rows)
    harm = 0.2 * arms + rng.normal(size=rows)
    return people.assign(arm=arms, benefit=untreated + arms * _effect(people), harm=harm)
