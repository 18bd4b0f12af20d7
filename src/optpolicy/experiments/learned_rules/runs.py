"""Simulate a trial, give it to each method, and judge its rule and intervals by the truth."""

from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.experiments.learned_rules.designs import DESIGNS
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.policies.restrictions import Filling
from optpolicy.study.demands import Demands
from optpolicy.study.fit import fit_study
from optpolicy.study.learning.forecasts import Forecaster
from optpolicy.study.options.goal import ARM_COST
from optpolicy.study.scores import fit_scores
from optpolicy.study.spec import Study, make_study
from optpolicy.study.trial import Trial, prepare
from optpolicy.study.variables import read_variables
from optpolicy.tables.columns import Table

_PEOPLE = 50_000  # on whom the truth is taken; its error is then a tenth of a trial's

Truth = dict[str, FloatArray]
Intervals = dict[tuple[str, int | None], tuple[float, float]]
"""By outcome, and by the arm that it is told against, if any."""


def search(
    design: str, methods: list[str], rows: int, draws: int, alpha: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return a row for each method: `half_split`, or the name of a class of policies."""
    known = DESIGNS[design]
    table, options = known.draw(rows, rng)
    people = known.people(_PEOPLE // 2, rng)
    people = pd.concat([people, -people], ignore_index=True)  # mirrored, which steadies the means
    options |= {"alpha": alpha, "draws": draws, "seed": int(rng.integers(2**31))}
    truth = known.means(people)
    return [
        {"method": method}
        | (
            _half_split(table, options, people, truth, rng)
            if method == "half_split"
            else _inferred(table, {"policies": method} | options, people, truth)
        )
        for method in methods
    ]


def prepared(table: pd.DataFrame, options: dict[str, Any]) -> tuple[Trial, Study]:
    """Return the trial and the study that `infer` would make of these."""
    study = make_study(options, {})
    return prepare(read_variables(Table(table), study), study), study


def share_lost(means: FloatArray, picks: IntArray) -> float:
    """Return a rule's regret over that of the best single arm, given true means [people, arms]."""
    best = means.max(axis=1).mean()
    at_stake = best - means.mean(axis=0).max()
    return float((best - _value(means, picks)) / at_stake) if at_stake > 1e-9 else np.nan


def _inferred(
    table: pd.DataFrame, options: dict[str, Any], people: pd.DataFrame, truth: Truth
) -> dict[str, Any]:
    """Under a cap the rule is the best certified one, and otherwise the fitted one."""
    document, rules = fit_study(table, make_study(options, {}))  # `infer`, without its plots
    found = document.summary.to_dict()
    role = "best_certified" if "best_certified" in rules else "policy"
    picks, own = rules[role].predict(people).to_numpy(int), found[role]
    intervals: Intervals = {(name, None): own["outcomes"][name]["interval"] for name in truth}
    for arm, differences in own["against"].items():
        intervals |= {(name, int(arm)): differences[name]["interval"] for name in truth}
    claimed = found["decision"]["verdict"] == "personalised"
    if not found["decision"]["caps"]:
        return _judged(picks, intervals, claimed, truth)
    (cap,), costs = found["decision"]["caps"], [*options.get("costs", {}).values()]
    spent = np.tile(costs, (len(picks), 1)) if cap["outcome"] == ARM_COST else truth["harm"]
    broken = role == "best_certified" and _value(spent, picks) > cap["limit"]
    judged = _judged(picks, intervals, claimed, truth, spent.mean(axis=0) <= cap["limit"])
    return judged | {"lost": np.nan, "cap_broken": broken}


def _half_split(
    table: pd.DataFrame,
    options: dict[str, Any],
    people: pd.DataFrame,
    truth: Truth,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """The same learner on the first half of the rows, and plain intervals from the second."""
    trial, study = prepared(table, options)
    first, second = np.array_split(np.arange(len(table)), 2)
    learner = Forecaster(trial, study, Demands.of(study, trial), Filling({}), [], rng)
    forecast = learner.forecast(first, base=0)
    scores = fit_scores(trial, study).scores.take(second)
    rule = OnePolicy(scores, forecast.tables[0][second].argmax(axis=1))
    z, arms = rule.student.pointwise(study.alpha / 2), range(scores.arms)
    limits = {
        (name, arm): rule.estimate(outcome, arm).limits(z)
        for outcome, name in enumerate(study.outcomes)
        for arm in (None, *arms)
    }
    picks = np.insert(forecast.gain.gains(people), 0, 0, axis=1).argmax(axis=1)
    claimed = all(limits["y", arm].low > 0 for arm in arms)
    return _judged(picks, {key: (own.low, own.high) for key, own in limits.items()}, claimed, truth)


def _judged(
    picks: IntArray, intervals: Intervals, claimed: bool, truth: Truth, allowed: Any = slice(None)
) -> dict[str, Any]:
    """`covered` is the share of the rule's intervals that hold, but for an arm's against itself.

    The `gain` is over the best of the `allowed` arms.
    """
    held: dict[str, list[bool]] = {name: [] for name in truth}
    for (name, arm), (low, high) in intervals.items():
        if arm is None or (picks != arm).any():
            other = 0 if arm is None else truth[name][:, arm].mean()
            held[name].append(low <= _value(truth[name], picks) - other <= high)
    gain = _value(truth["y"], picks) - truth["y"].mean(axis=0)[allowed].max()
    return {
        "lost": share_lost(truth["y"], picks),
        "gain": gain,
        "claimed": claimed,
        "falsely_claimed": claimed and gain <= 1e-9,
        "covered": np.mean(held["y"]),
        "harm_covered": np.mean(held["harm"]),
        "width": float(np.ptp(intervals["y", 0])),
        "cap_broken": False,
    }


def _value(means: FloatArray, picks: IntArray) -> float:
    return float(means[np.arange(len(picks)), picks].mean())
