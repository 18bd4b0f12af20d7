"""Carry out a study: from its variables to scores, to intervals, to a summary and a policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.columns import Table
from optpolicy.common.errors import InputError
from optpolicy.common.labels import name_key
from optpolicy.common.registry import resolve
from optpolicy.inference.analysis import analyse
from optpolicy.inference.cautions import cautions
from optpolicy.inference.crossfit import cross_fit
from optpolicy.policies.covariates import Categorical
from optpolicy.policies.grid import Cuts, Grid
from optpolicy.policies.registry import policy_class
from optpolicy.policies.rules import Rule
from optpolicy.study.spec import Study
from optpolicy.study.summary import Findings
from optpolicy.study.trial import prepare
from optpolicy.study.variables import Reader

Progress = Callable[[str, float], None]

OUTCOME_MODELS = {
    "linear": "sklearn.linear_model:LinearRegression",
    "boosting": "sklearn.ensemble:HistGradientBoostingRegressor",
}


@dataclass(frozen=True, repr=False)
class FittedPolicy:
    """The rule that did best in the trial. `rule` gives it in words."""

    rule: str
    _rule: Rule
    _grid: Grid
    _labels: list[str]
    _study: Study

    def predict(self, frame: pd.DataFrame) -> pd.Series:
        """Return the arm for each row of a frame that has the study's covariates."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError("The new rows must be a pandas data frame with the covariates.")
        if not len(frame):
            return pd.Series([], frame.index, dtype=object, name="arm")
        arms = self._rule.predict(self._grid.encode(self._covariates(frame)))
        return pd.Series(np.array(self._labels, object)[arms], frame.index, name="arm")

    def _covariates(self, frame: pd.DataFrame) -> pd.DataFrame:
        reader = Reader(Table(frame, "the new rows", self._study.format.decimal), self._study)
        columns = {}
        for covariate in self._grid.covariates:
            if isinstance(covariate, Categorical):
                columns[covariate.name] = reader.categories(covariate.name).array
            else:
                columns[covariate.name] = reader.numbers(covariate.name).array
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        return f"FittedPolicy({self.rule!r})"


def fit_study(
    variables: pd.DataFrame, study: Study, progress: Progress | None = None
) -> tuple[dict[str, Any], FittedPolicy]:
    """Return the document that all output is made from, and the fitted policy."""
    trial = prepare(variables, study)
    rules = policy_class(study.policies, trial.covariates, len(trial.labels), _cuts(study))
    if rules.size > rules.most_listed:  # before any time is spent on the models
        raise rules.too_large(f"inference (the limit is {rules.most_listed:,})")
    if progress:
        progress("Fitting the outcome models", 0.0)
    fit = cross_fit(
        trial.regressors(),
        trial.arms,
        trial.outcomes * study.signs + 0.0,
        probabilities=trial.probabilities,
        clusters=trial.clusters,
        model=_outcome_model(study.outcome_model),
        seed=study.seed,
        arm_names=trial.labels,
    )
    contexts = rules.grid.encode(trial.covariates)
    analysis = analyse(
        fit.scores,
        contexts,
        rules,
        rng=np.random.default_rng([study.seed, 1]),
        alpha=study.alpha,
        draws=study.draws,
        simultaneous=study.simultaneous,
        progress=progress,
    )
    remarks = [caution.message for caution in cautions(fit, trial.labels, study.outcomes)]
    findings = Findings(study, trial, rules, contexts, fit.overlap, analysis, remarks)
    rule = analysis.policy
    policy = FittedPolicy(rule.describe(trial.spoken), rule, rules.grid, trial.labels, study)
    return findings.document(), policy


def _cuts(study: Study) -> Cuts | None:
    if not isinstance(study.cut_points, dict):
        return study.cut_points
    spelling = {name_key(name): name for name in study.covariates}
    return {spelling.get(name_key(name), name): cuts for name, cuts in study.cut_points.items()}


def _outcome_model(model: Any) -> Any:
    if model is None:
        return None
    estimator = resolve(model, OUTCOME_MODELS, "outcome model") if isinstance(model, str) else model
    if isinstance(estimator, type):
        try:
            estimator = estimator()
        except TypeError as error:
            raise InputError(f"The outcome model {model!r} needs arguments: {error}.") from None
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise InputError(f"The outcome model {model!r} is not a scikit-learn estimator.")
    return estimator
