"""Simulate trials, search each in three ways, and score the fitted rules against the truth."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.decisions.recommend import decide
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.rules.score import picks
from optpolicy.rules.tree import Branch
from optpolicy.study.ranking import Ranking, search_for
from optpolicy.study.scores import fit_scores
from optpolicy.study.search import Search
from optpolicy.study.spec import make_study
from optpolicy.study.trial import prepare
from optpolicy.study.variables import read_variables
from optpolicy.tables.columns import Table

_COVARIATES = [f"x{j}" for j in range(1, 13)]
_PEOPLE = 20_000  # on whom a rule's true gain is taken, with a twentieth of a trial's error

# Each real effect has a standard deviation of 0.3, where the noise has 1.
_EFFECTS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "none": lambda people: 0 * people.x1,
    "spread": lambda people: 0.3 * people[_COVARIATES].sum(axis=1) / len(_COVARIATES) ** 0.5,
    "single": lambda people: 0.3 * np.sign(people.x1),
}


def search(
    effect: str, rows: int, draws: int, alpha: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return a row for the score, the stumps, and thresholds of a score fitted on all rows."""
    frame, people = _people(rows, rng), _people(_PEOPLE, rng)
    frame["arm"] = rng.integers(2, size=rows)
    frame["y"] = frame.x2 + frame.arm * _EFFECTS[effect](frame) + rng.normal(size=rows)
    options = {"treatment": "arm", "primary": "y", "covariates": _COVARIATES, "alpha": alpha}
    options |= {"probabilities": {0: 0.5, 1: 0.5}, "outcome_model": "linear"}
    study = make_study(options, {"seed": rng.integers(2**31)})
    trial = prepare(read_variables(Table(frame), study), study)
    scores, truth = fit_scores(trial, study).scores, _EFFECTS[effect](people).to_numpy()

    design = frame[_COVARIATES].to_numpy()
    slopes = np.linalg.lstsq(design, np.diff(scores.values[:, :, 0])[:, 0])[0]
    people["fitted"] = people[_COVARIATES].to_numpy() @ slopes
    leaky = replace(trial, covariates=pd.DataFrame({"fitted": design @ slopes}))
    searches = {
        "score": search_for(trial, study.model_copy(update={"policies": "score"}), usual=0),
        "stump": search_for(trial, study),
        "same_rows": search_for(leaky, study.model_copy(update={"policies": "threshold"})),
    }
    return [
        {"method": method, **_judged(each, scores, people, truth, draws, rng)}
        for method, each in searches.items()
    ]


def _people(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, len(_COVARIATES))), columns=_COVARIATES)


def _judged(
    search: Search,
    scores: Scores,
    people: pd.DataFrame,
    truth: FloatArray,
    draws: int,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """A claim is an interval for a gain over treating no one, or a band, that is above zero."""
    evidence = listed_evidence(
        scores.take(search.rows), search.contexts, search.rules, rng=rng, draws=draws
    )
    decision = decide(Assessor(evidence, search.study.alpha))
    treated = search.rule(evidence.catalogue.policy(evidence.best)).choices(people)
    found = {
        "claimed": decision.fitted.beats(0),
        "personalised": decision.verdict == "personalised",
        "one_arm": decision.verdict == "best_arm",
        "gain": np.mean(truth * treated),
        "best_gain": truth.clip(0).mean(),
    }
    if not isinstance(search, Ranking):
        return found
    curve, predicted = search.gain_curve(evidence), search.score.gains(people)
    steps = (evidence.catalogue.policy(row) for row in range(2, len(evidence)))
    hurdles = [search.chain.meaning(s.conditions[0])[1] for s in steps if isinstance(s, Branch)]
    gains = [np.mean(truth * (picks(predicted, each) == 0)) for each in hurdles]
    true_curve = np.array([0, *gains, truth.mean()])
    return found | {
        "claimed": found["claimed"] or max(curve["low"]) > 0,
        "covered": ((curve["low"] <= true_curve) & (true_curve <= curve["high"])).all(),
    }
