"""Simulate trials, compute every interval, and say whether each covers the truth."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import IntArray
from optpolicy.common.errors import InputError
from optpolicy.experiments.coverage import baselines
from optpolicy.experiments.scenarios.registry import load_scenario
from optpolicy.inference import analysis
from optpolicy.inference.checks.balance import Balance
from optpolicy.inference.checks.cautions import cautions
from optpolicy.inference.checks.refusals import refuse_bias
from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.decisions.recommend import Decision, decide
from optpolicy.inference.evidence.paired import ROUNDING
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.results import Analysis, Interval
from optpolicy.inference.scenarios.base import Scenario, SimulatedTrial, Truth
from optpolicy.inference.scores.crossfit import CrossFit
from optpolicy.policies.registry import policy_class
from optpolicy.policies.rule_class import RuleClass


@dataclass(frozen=True)
class DrawnTrial:
    """One drawn trial, ready for analysis, and the truth behind it."""

    trial: SimulatedTrial
    truth: Truth
    fit: CrossFit
    policies: RuleClass
    contexts: IntArray


def simulate(
    scenario: str, rows: int, rng: np.random.Generator, order: float | None = None
) -> DrawnTrial:
    """Draw a trial and cross-fit its scores, as a user's would be."""
    population, truth = _population(scenario, order)
    trial = population.draw(rows, rng)
    fit = trial.fit(seed=int(rng.integers(2**32)))
    frame = pd.DataFrame({f"x{j + 1}": column for j, column in enumerate(trial.covariates.T)})
    cuts = dict.fromkeys(frame, population.cuts)
    policies = policy_class(population.policies, frame, fit.scores.arms, cuts)
    return DrawnTrial(trial, trial.truth or truth, fit, policies, policies.grid.encode(frame))


def intervals(
    scenario: str,
    rows: int,
    draws: int,
    alpha: float,
    rng: np.random.Generator,
    order: float | None = None,
    deciding: bool = False,
) -> list[dict[str, Any]]:
    """Return a row for each method's interval on one trial, and one for the primary outcome's.

    `deciding` gives the other intervals that `infer` prints, in place of the baselines. `warned`
    says whether a user would be cautioned: about the data, or against `one_step`. `refused` says
    whether the data would be.
    """
    run = simulate(scenario, rows, rng, order)
    scores, truth = run.fit.scores, run.truth
    evidence = listed_evidence(
        scores, run.contexts, run.policies, rng=rng, draws=draws, repeated=True
    )
    result = analysis.intervals(evidence, alpha, gains=deciding)
    others = {} if deciding else _baselines(run, result.policy.predict(run.contexts), alpha, rng)
    subsidiary = {**result.subsidiary[0].intervals, **others}
    claims = {method: (interval, truth.target) for method, interval in subsidiary.items()}
    claims["primary"] = result.primary.interval, (truth.best_value,) * 2
    distrusted = not result.subsidiary[0].one_step_trusted
    if deciding:
        found = _decided(run, result, decide(Assessor(evidence, alpha)))
        claims |= {method: (interval, (true, true)) for method, (interval, true) in found.items()}
        claims |= {} if distrusted else {"one_step_shown": claims["one_step"]}
    warned, refused = _checked(run.fit)
    return [
        {
            "method": method,
            "low": interval.low,
            "high": interval.high,
            "covered": interval.covers(*target),
            "target_width": target[1] - target[0],
            "warned": warned or (method == "one_step" and distrusted),
            "refused": refused,
        }
        for method, (interval, target) in claims.items()
    ]


def _decided(
    run: DrawnTrial, result: Analysis, decision: Decision
) -> dict[str, tuple[Interval, float]]:
    """Return intervals for rules and the last arm, with their truths. Gains are over arm 0."""
    fitted, arm, advised = decision.fitted, decision.arms[-1], decision.recommended
    picks = [each.picks for each in (decision.arms[0], arm, fitted, advised or fitted)]
    first, last, own, deployed = run.truth.means_of(picks, run.trial.covariates)
    found = {
        "gain": (result.primary.gains[0], run.truth.best_value - first[0]),
        "fitted_gain": (fitted.against[0][0].interval, own[0] - first[0]),
        "fitted_rule": (fitted.outcomes[1].interval, own[1]),
        "regret": (Interval(-ROUNDING, fitted.regret + ROUNDING), run.truth.best_value - own[0]),
    }
    for k, role in enumerate(("primary", "subsidiary")):
        found[f"arm_{role}"] = arm.outcomes[k].interval, last[k]
        found[f"difference_{role}"] = arm.against[0][k].interval, last[k] - first[k]
    if advised:
        other = len(decision.arms) - 1 if advised.policy == 0 else 0
        change = deployed[1] - (last if other else first)[1]
        found["recommended"] = advised.outcomes[1].interval, deployed[1]
        found["recommended_difference"] = advised.against[other][1].interval, change
    return found


def _checked(fit: CrossFit) -> tuple[bool, bool]:
    """Return whether the data draw a caution, and whether they are refused."""
    arms, outcomes, columns = (
        list(map(str, range(count)))
        for count in (*fit.predictions.shape[1:], fit.covariates.shape[1])
    )
    balance = Balance(fit, columns)
    warned = any(cautions(balance, arms, outcomes))
    try:
        refuse_bias(balance, arms, outcomes)
    except InputError:
        return warned, True
    return warned, False


@cache
def _population(scenario: str, order: float | None) -> tuple[Scenario, Truth]:
    population = load_scenario(scenario, **({} if order is None else {"order": order}))
    return population, population.truth()


def _baselines(
    run: DrawnTrial, fitted: IntArray, alpha: float, rng: np.random.Generator
) -> dict[str, Interval]:
    scores = run.fit.scores
    least, most = (run.truth.rule(end)(run.trial.covariates) for end in run.truth.optimal[[0, -1]])
    return {
        "known_optimum": baselines.known_optimum(scores, least, most, alpha),
        "sample_split": baselines.fit_on_half(scores, run.contexts, run.policies, alpha, rng)[1],
        "anytime": baselines.anytime(scores, fitted, alpha),
        "robust_mean": baselines.robust_mean(scores, fitted, alpha),
    }
