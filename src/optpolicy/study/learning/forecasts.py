"""What each stage predicts, from the raw rows that it may see and from no others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.evidence.evidence import Progress
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.scores.crossfit import CrossFit
from optpolicy.inference.scores.estimators import seeded_copy
from optpolicy.inference.scores.folds import draw_folds
from optpolicy.inference.staged.stages import PARTS
from optpolicy.policies.learning.design import FOLDS, SPLITS, TrainingRows
from optpolicy.policies.learning.stack import as_scorecard, stacked_gains
from optpolicy.policies.learning.sums import Sum, score_of
from optpolicy.policies.learning.terms import label_groups, terms_over
from optpolicy.policies.restrictions import Filling
from optpolicy.rules.score import MAX_TERMS, Estimators, Score, Term, features
from optpolicy.study.demands import Demands
from optpolicy.study.options.rules import SCORE
from optpolicy.study.scores import estimator_of, fit_scores
from optpolicy.study.spec import Study
from optpolicy.study.trial import Trial
from optpolicy.tables.labels import fold

_MOST_CELLS = 20_000_000  # rows × terms that a stage learns from: about a gigabyte in all


@dataclass(frozen=True, eq=False)
class StageForecast:
    """Predicted differences from the `base` arm [rows, arms], for the whole trial, by outcome.

    `gain` predicts the primary outcome's, and `error` is the standard error of their mean. The
    built-in learner also gives its `sums` over the `terms`, by outcome and arm.
    """

    base: int
    tables: dict[int, FloatArray]
    gain: Score
    error: float
    terms: tuple[Term, ...]
    sums: dict[int, list[Sum]]

    def net_of(self, loads: Mapping[int, float]) -> Score:
        """Return the score of the gain less these multiples of other outcomes."""
        sums = self.sums.get(0, [])
        for outcome, load in loads.items():
            sums = [a + b * -load for a, b in zip(sums, self.sums[outcome], strict=True)]
        return score_of(sums, self.gain.arms, self.terms) if loads else self.gain


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Learns the primary outcome's gains, and what the arms do to the `priced` outcomes."""

    trial: Trial
    study: Study
    demands: Demands
    filling: Filling
    priced: list[int]
    rng: np.random.Generator

    @cached_property
    def people(self) -> pd.DataFrame:
        """The covariates as a rule may know them."""
        return self.filling.fill(self.trial.covariates)

    @cached_property
    def as_typed(self) -> list[str]:
        """The covariates whose labels' letter case counts."""
        return [name for name in self.study.covariates if self.study.key(name) is not fold]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """What the learner sees. A user's model gets one column for each label, and no groups."""
        terms = terms_over(self.people, self.as_typed)
        if self.study.score_model is None:
            terms = [*terms, *label_groups(self.people, self.as_typed)][:MAX_TERMS]
        return tuple(map(self.filling.answer, terms))

    def stages(
        self, order: IntArray, stage: IntArray, progress: Progress
    ) -> Iterator[StageForecast | None]:
        """Yield each stage's forecast, or None while it has too few rows to make one."""
        base = None
        for parts in range(1, PARTS):
            progress("Learning the rule", (parts - 1) * parts / (PARTS * (PARTS - 1)))
            try:
                forecast = self.forecast(order[stage[order] < parts], base, parts == PARTS - 1)
                base = forecast.base  # fixed at once, as no stage may lean on what later ones see
            except InputError:
                if parts == PARTS - 1:
                    raise
                forecast = None
            yield forecast

    def _base(self, fit: CrossFit) -> int:
        means = fit.scores.weighted(fit.scores.rewards(0)).mean(axis=0)
        ranked = self.study.policies == SCORE
        return base_arm(self.demands.costs, self.demands.usual, means * ranked)

    def forecast(self, rows: IntArray, base: int | None = None, last: bool = True) -> StageForecast:
        """Learn from these rows, which are in random order. The `last` score is deployed."""
        rows = rows[: _MOST_CELLS // len(self.terms)]
        fit = fit_scores(self.trial.subset(rows), self.study, rough=not last)
        base = self._base(fit) if base is None else base
        inputs = features(self.terms, self._taught(rows))
        arms = tuple(name for arm, name in enumerate(self.trial.spoken) if arm != base)
        gains = np.delete(fit.scores.rewards(0, base), base, axis=1)
        sums: dict[int, list[Sum]] = {}
        if self.study.score_model is None:
            design, tables = self._design(fit, inputs), {}
            for k in (0, *self.priced):
                sums[k] = stacked_gains(design, fit.scores.rewards(k), base)
                tables[k] = score_of(sums[k], arms, self.terms).gains(self.people)
                if last and (lines := as_scorecard(design, tables[k][rows], _error(fit, k))):
                    sums[k], tables[k] = lines, score_of(lines, arms, self.terms).gains(self.people)
            score = score_of(sums[0], arms, self.terms)
        else:
            score = Score(arms, self.terms, self._users(inputs, gains, fit.scores))
            tables = {0: score.gains(self.people)}
        if not np.isfinite(tables[0]).all():
            raise InputError("The score model predicts NaN or infinity.")
        tables = {k: np.insert(own, base, 0, axis=1) for k, own in tables.items()}
        return StageForecast(base, tables, score, _error(fit, 0), self.terms, sums)

    def _taught(self, rows: IntArray) -> pd.DataFrame:
        """Where no rule may ask what is missing, the row before lends its value, to hide it."""
        taught = self.trial.covariates.iloc[rows]
        borrowed = {name: taught[name].ffill() for name in self.filling.values}
        return self.filling.fill(taught.assign(**borrowed))

    def _users(self, inputs: FloatArray, gains: FloatArray, scores: Scores) -> Estimators:
        from optpolicy.policies.learning.estimators import estimated  # which is slow to import

        model = estimator_of(self.study.score_model, "score model")
        copies = [seeded_copy(model, self.rng) for _ in gains.T]
        return estimated(copies, inputs, gains, scores.weighted(np.ones(len(gains))), self.rng)

    def _design(self, fit: CrossFit, inputs: FloatArray) -> TrainingRows:
        """Rows count less where some arm is unlikely, since their scores are noisier."""
        scores, chances = fit.scores, fit.probabilities
        precision = np.ones(scores.rows) if np.isnan(chances).any() else 1 / (1 / chances).sum(1)
        units = np.arange(scores.rows) if scores.clusters is None else scores.clusters
        arms, units = (pd.factorize(own)[0] for own in (fit.arms, units))  # whatever their labels
        folds = draw_folds(arms, units, FOLDS, self.rng)
        if folds.max() < SPLITS - 1:
            raise InputError(f"A rule cannot be learned from fewer than {SPLITS} clusters.")
        return TrainingRows(inputs, self.terms, scores.weighted(precision), folds)


def _error(fit: CrossFit, outcome: int) -> float:
    """Return about the standard error of a difference between two arms."""
    rewards = fit.scores.rewards(outcome)
    contrasts = rewards - rewards.mean(axis=1, keepdims=True)
    return float(np.sqrt(2 * contrasts.var(axis=0).sum() / (fit.scores.arms - 1) / len(rewards)))


def base_arm(costs: FloatArray | None, usual: int | None, means: FloatArray) -> int:
    """Return the cheapest arm; of equals, usual care; failing that, the first that did worst."""
    unusual = np.arange(len(means)) != usual
    return int(np.lexsort((means, unusual, 0 * means if costs is None else costs))[0])
