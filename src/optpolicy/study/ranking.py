"""Rules on a learned score: learn it on half of a trial, freeze it, and judge it on the rest.

Given the first half, the class is fixed, so every interval and cap holds on the second.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.common.errors import InputError
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.scores.estimators import seeded_copy
from optpolicy.inference.scores.folds import canonical_order, draw_folds
from optpolicy.policies.chain import MAX_STEPS, STEPS, Chain
from optpolicy.policies.given import Gives
from optpolicy.rules.score import Picked, Score
from optpolicy.study.options.rules import SCORE
from optpolicy.study.outcomes import MIN_ARM_ROWS
from optpolicy.study.scores import estimator_of, fit_scores
from optpolicy.study.search import Search, filling_of, grid_search, weights_of, with_large_leaves
from optpolicy.study.spec import SCORE_STREAM, Study
from optpolicy.study.trial import Trial
from optpolicy.tables.labels import fold

_LEAST_CLUSTERS = 2  # of each arm in each half: one to fit its model on, and one to score


@dataclass(frozen=True, eq=False)
class Ranking(Search):
    """The search along a `chain` of rules on a frozen `score`. `costs` are the arms', if given."""

    score: Score
    chain: Chain
    costs: FloatArray | None

    def gain_curve(self, evidence: Evidence) -> dict[str, Any]:
        """Return each rule's gain over the base arm, with a band that holds for all at once."""
        chain, trial, alpha = self.chain, self.trial, self.study.alpha
        everyone = chain.listed(chain.size - 1).predict(self.contexts)
        last = np.unique(everyone).tolist() if np.ptp(everyone) == 0 else []
        rows = [chain.base, *range(chain.actions, len(evidence)), *last]
        picks = np.array([evidence.catalogue.picks(row).astype(np.int8) for row in rows])
        weights = weights_of(trial.subset(self.rows)) / len(self.contexts)
        gains = evidence.band(0, chain.base).floored[rows]
        critical = evidence.critical(alpha / 2, 0, chain.base)
        moved = (picks != chain.base).any(axis=1)
        return {
            "base": trial.labels[chain.base],
            "rows_learned_from": int((~self.rows).sum()),
            "rows_judged_on": len(self.contexts),
            "shares": ((picks != chain.base) @ weights).tolist(),
            "costs": None if self.costs is None else (self.costs[picks] @ weights).tolist(),
            "gain": (gains.means * moved).tolist(),
            "low": (gains.lower(critical) * moved).tolist(),
            "high": (gains.upper(critical) * moved).tolist(),
        }


def search_for(
    trial: Trial, study: Study, costs: FloatArray | None = None, usual: int | None = None
) -> Search:
    """Return the rules that the study asks for. `costs` and `usual` care order a score's."""
    if study.policies != SCORE:
        return grid_search(trial, study)
    return _ranking(trial, study, costs if costs is not None and np.ptp(costs) else None, usual)


def _ranking(trial: Trial, study: Study, costs: FloatArray | None, usual: int | None) -> Ranking:
    rng = np.random.default_rng([study.seed, SCORE_STREAM])
    rows = _judged_rows(trial, rng)
    score, base = _learn(trial, ~rows, study, partial(_base_arm, costs, usual), rng)
    judged = trial.subset(rows)
    gains, weights = score.gains(judged.covariates), weights_of(judged)
    if not np.isfinite(gains).all():
        raise InputError("The score model predicts NaN or infinity.")
    extra = np.ones(len(score.arms)) if costs is None else np.delete(costs - costs[base], base)
    steps = min(study.cut_points, MAX_STEPS) if isinstance(study.cut_points, int) else STEPS
    chain = Chain(gains, extra, base, weights, steps)

    def question(condition: Gives) -> Picked:
        share = np.average(condition.holds(chain.contexts), weights=weights)
        return Picked(score, *chain.meaning(condition), round(float(share), 3))

    note = (
        f"The score was learned from {(~rows).sum():,} rows drawn at random, and every estimate "
        f"is from the other {rows.sum():,}. They hold for this score, not for one fitted again."
    )
    rules = with_large_leaves(chain, chain.contexts, weights, study)
    splits = {"learned score": f"{len(chain.hurdles)} cuts, against {trial.spoken[base]}"}
    return Ranking(
        trial, study, rows, rules, chain.contexts, question, splits, [note], score, chain, costs
    )


def _judged_rows(trial: Trial, rng: np.random.Generator) -> BoolArray:
    """Draw half of each arm's clusters, in a way that does not depend on the order of the rows."""
    columns = [*trial.regressors().T, *(own.values for own in trial.outcomes)]
    order, arms, units = canonical_order(columns, trial.arms, trial.clusters)
    rows = np.empty(len(order), bool)
    rows[order] = draw_folds(arms, units, 2, rng) == 0
    for half in (rows, ~rows):
        for arm, label in enumerate(trial.labels):
            own = units[(half & (trial.arms == arm))[order]]
            if len(own) < MIN_ARM_ROWS or len(np.unique(own)) < _LEAST_CLUSTERS:
                raise InputError(
                    f"Arm {label!r} is too small for a learned score: each half of the trial "
                    f"needs {MIN_ARM_ROWS} of its rows, in {_LEAST_CLUSTERS} clusters or more. "
                    "Merge arms, or use another class."
                )
    return rows


def _learn(
    trial: Trial,
    rows: BoolArray,
    study: Study,
    base_of: Callable[[FloatArray], int],
    rng: np.random.Generator,
) -> tuple[Score, int]:
    """Return the score and its base arm. The rows are cross-fitted alone, so no others leak in."""
    from optpolicy.policies import learning  # scikit-learn takes seconds to import

    model, training = estimator_of(study.score_model, "score model"), trial.subset(rows)
    filling, weights = filling_of(trial, study), weights_of(training)
    typed = [name for name in study.covariates if study.key(name) is not fold]
    terms = list(map(filling.answer, learning.terms_over(filling.fill(training.covariates), typed)))
    values = fit_scores(training, study).scores.values[:, :, 0]
    base = base_of(np.average(values, 0, weights))
    gains = np.delete(values - values[:, [base]], base, axis=1)
    arms = tuple(name for arm, name in enumerate(trial.spoken) if arm != base)
    sample = learning.Sample(training.covariates, gains, arms, weights)
    if model is None:
        return learning.scorecard(terms, sample), base
    return learning.estimated(terms, sample, [seeded_copy(model, rng) for _ in arms], rng), base


def _base_arm(costs: FloatArray | None, usual: int | None, means: FloatArray) -> int:
    """Return the cheapest arm; of equals, usual care; failing that, the one that did worst."""
    unusual = np.arange(len(means)) != usual
    return int(np.lexsort((means, unusual, 0 * means if costs is None else costs))[0])
