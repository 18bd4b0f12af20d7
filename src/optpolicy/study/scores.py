"""A study's scores, and the checks of their weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.registry import resolve
from optpolicy.inference.checks.balance import Balance
from optpolicy.inference.checks.cautions import cautions
from optpolicy.inference.checks.refusals import refuse_bias
from optpolicy.inference.scores.crossfit import CrossFit, cross_fit
from optpolicy.study.spec import Study
from optpolicy.study.trial import MAX_COLUMNS, Trial
from optpolicy.tables.labels import name_key

REGRESSORS = {
    "linear": "sklearn.linear_model:LinearRegression",
    "boosting": "sklearn.ensemble:HistGradientBoostingRegressor",
}
CLUSTERS_MATTER = 0.05  # the level of the test; a false lead costs only some precision


def fit_scores(trial: Trial, study: Study, *, rough: bool = False) -> CrossFit:
    """Return the scores, in which more of the primary outcome is better.

    A `rough` fit is quicker: it takes one split, and no boosted trees.
    """
    return cross_fit(
        trial.regressors(),
        trial.arms,
        trial.outcomes,
        probabilities=trial.probabilities,
        clusters=trial.clusters,
        weights=trial.weights,
        lower_is_better=study.lower_is_better,
        model=estimator_of(study.outcome_model, "outcome model"),
        propensity_model=estimator_of(study.propensity_model, "propensity model", {}),
        frame=trial.predictors,
        seed=study.seed,
        arm_names=trial.labels,
        rough=rough,
    )


def checked_scores(trial: Trial, study: Study) -> tuple[CrossFit, Trial]:
    """Return the scores, and the trial with what was learned in checking them.

    Clusters that confound the arms join the predictors. Any other bias that shows is refused.
    """
    balance, cluster = _balance(trial, study), study.cluster
    if (
        cluster
        and balance.fit.overlap.estimated
        and name_key(cluster) not in map(name_key, trial.predictors)
        and balance.confounded_by_clusters(CLUSTERS_MATTER)
    ):
        trial = trial.adjusted_for_clusters(cluster)
        finding = (
            f"The clusters of {cluster!r} differ both in whom they treat and in their outcomes"
        )
        if len(trial.regressor_names()) > MAX_COLUMNS:
            raise InputError(
                f"{finding}, and are too many to adjust for. Give --adjust a column with each "
                "cluster's share of people in each arm, or state the probabilities."
            )
        note = f"{finding}, so the estimates are adjusted for them."
        balance, trial = _balance(trial, study), replace(trial, warnings=[*trial.warnings, note])
    refuse_bias(balance, trial.labels, study.outcomes)
    warnings = [*trial.warnings, *cautions(balance, trial.labels, study.outcomes)]
    return balance.fit, replace(trial, warnings=warnings)


def _balance(trial: Trial, study: Study) -> Balance:
    return Balance(fit_scores(trial, study), trial.regressor_names())


def estimator_of(model: Any, role: str, known: Mapping[str, str] = REGRESSORS) -> Any:
    """Return the scikit-learn estimator that a name, a class or an estimator stands for, if any."""
    if model is None:
        return None
    estimator = resolve(model, known, role) if isinstance(model, str) else model
    if isinstance(estimator, type):
        try:
            estimator = estimator()
        except TypeError as error:
            raise InputError(f"The {role} {model!r} needs arguments: {error}.") from None
    # A stack shows `predict` only once it is fitted, so its class is asked too.
    if not {"fit", "predict", "get_params"} <= {*dir(estimator), *dir(type(estimator))}:
        raise InputError(f"The {role} {model!r} is not a scikit-learn estimator.")
    return estimator
