"""Whether a study's rules are learned or listed. That rests on its sizes, and on no outcome."""

import numpy as np

from optpolicy.common.errors import InputError
from optpolicy.policies.grid import QUANTILES
from optpolicy.policies.registry import policy_class
from optpolicy.policies.restrictions import Filling
from optpolicy.study.options.rules import AUTO, SCORE, TREE
from optpolicy.study.spec import Study
from optpolicy.study.trial import Trial

# What `auto` wants before it learns. With less, a fifth is too small, and the stumps are as good.
AUTO_ROWS, AUTO_ARM_ROWS, AUTO_CLUSTERS = 1_500, 250, 100
# What any learned rule needs of each arm.
LEAST_ARM_ROWS, LEAST_ARM_CLUSTERS = 20, 10


def is_learned(trial: Trial, study: Study, filling: Filling) -> bool:
    """Return whether the rules are learned in stages. Refuse a trial that is too small for that."""
    if study.policies == AUTO:
        return _is_worth_learning(trial, study)
    if study.policies == TREE and study.depth != 3:
        if study.cut_points is not None or _too_small(trial):
            return False
        covariates, arms = filling.fill(trial.covariates), len(trial.labels)
        trees = policy_class(TREE, covariates, arms, QUANTILES, study.as_typed)
        return trees.size > trees.most_listed
    if study.policies in (TREE, SCORE) and (label := _too_small(trial)):
        raise InputError(
            f"Arm {label!r} is too small for a learned rule, which needs {LEAST_ARM_ROWS} rows of "
            f"each arm, in {LEAST_ARM_CLUSTERS} clusters or more. Merge arms, or use stumps."
        )
    return study.policies in (TREE, SCORE)


def _is_worth_learning(trial: Trial, study: Study) -> bool:
    """Cut points and a tolerance speak of a listed class, and one yes-or-no needs no other."""
    if study.cut_points is not None or study.tolerance is not None or _too_small(trial):
        return False
    weights, covariates = trial.unit_weights, trial.covariates
    if covariates.shape[1] == 1 and covariates.nunique(dropna=False).item() == 2:
        return False
    by_arm = np.bincount(trial.arms, weights) ** 2 / np.bincount(trial.arms, weights**2)
    totals = weights if trial.clusters is None else np.bincount(trial.clusters, weights)
    return bool(
        len(weights) ** 2 / (weights @ weights) >= AUTO_ROWS
        and by_arm.min() >= AUTO_ARM_ROWS
        and len(weights) ** 2 / (totals @ totals) >= AUTO_CLUSTERS
    )


def _too_small(trial: Trial) -> str | None:
    """Return the first arm that has too few rows or clusters, if any."""
    for arm, label in enumerate(trial.labels):
        rows = np.flatnonzero(trial.arms == arm)
        units = rows if trial.clusters is None else np.unique(trial.clusters[rows])
        if len(rows) < LEAST_ARM_ROWS or len(units) < LEAST_ARM_CLUSTERS:
            return label
    return None
