"""What each stage predicts, from the raw rows that it may see and from no others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.evidence.evidence import Progress
from optpolicy.inference.scores.crossfit import CrossFit
from optpolicy.inference.scores.estimators import seeded_copy
from optpolicy.inference.scores.folds import canonical_order, draw_folds
from optpolicy.inference.staged.stages import PARTS
from optpolicy.policies.learning.members import FOLDS, Design
from optpolicy.policies.learning.stack import as_scorecard, scales_of, stacked_gains
from optpolicy.policies.learning.sums import Sum, score_of
from optpolicy.policies.learning.terms import label_groups, terms_over
from optpolicy.policies.restrictions import Filling
from optpolicy.rules.score import MAX_TERMS, Score, Term, features
from optpolicy.study.demands import Demands
from optpolicy.study.options.rules import SCORE
from optpolicy.study.scores import estimator_of, fit_scores
from optpolicy.study.spec import Study
from optpolicy.study.trial import Trial
from optpolicy.tables.labels import fold

_MOST_CELLS = 20_000_000  # rows × terms that a stage learns from: about a gigabyte in all
_SOME = 10_000  # rows that show well enough what a model predicts


@dataclass(frozen=True, eq=False)
class Forecast:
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
    ) -> Iterator[Forecast | None]:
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

    def forecast(self, rows: IntArray, base: int | None = None, last: bool = True) -> Forecast:
        """Learn from these rows, which are in random order. The `last` score is deployed."""
        rows = rows[: _MOST_CELLS // len(self.terms)]
        fit = fit_scores(self.trial.subset(rows), self.study, rough=True)
        base = self._base(fit) if base is None else base
        scores, terms = fit.scores, self.terms
        inputs = features(terms, self.people.iloc[rows])
        arms = tuple(name for arm, name in enumerate(self.trial.spoken) if arm != base)
        weights, sums = scores.weighted(np.ones(len(rows))), {}
        gains = np.delete(scores.rewards(0, base), base, axis=1)
        if (model := estimator_of(self.study.score_model, "score model")) is not None:
            from optpolicy.policies.learning.estimators import estimated  # slow to import

            copies = [seeded_copy(model, self.rng) for _ in arms]
            by_outcome = {
                0: Score(arms, terms, estimated(copies, inputs, gains, weights, self.rng))
            }
        else:
            design = self._design(fit, inputs)
            for outcome in (0, *self.priced):
                own = stacked_gains(design, scores.rewards(outcome), base)
                sums[outcome] = self._plainest(own, arms, design) if last else own
            by_outcome = {k: score_of(own, arms, terms) for k, own in sums.items()}
        tables = {k: np.insert(own.gains(self.people), base, 0, 1) for k, own in by_outcome.items()}
        if not np.isfinite(tables[0]).all():
            raise InputError("The score model predicts NaN or infinity.")
        error = float(gains.std(axis=0).mean() / np.sqrt(len(rows)))
        return Forecast(base, tables, by_outcome[0], error, terms, sums)

    def _design(self, fit: CrossFit, inputs: FloatArray) -> Design:
        """Rows count less where some arm is unlikely, since their scores are noisier."""
        scores, chances = fit.scores, fit.probabilities
        precision = np.ones(scores.rows) if np.isnan(chances).any() else 1 / (1 / chances).sum(1)
        order, arms, units = canonical_order(
            [np.arange(float(scores.rows))], fit.arms, scores.clusters
        )
        folds = draw_folds(arms, units, FOLDS, self.rng)[np.argsort(order)]
        if folds.max() < FOLDS - 1:
            raise InputError(f"A rule cannot be learned from fewer than {FOLDS} clusters.")
        return Design(inputs, scales_of(inputs, self.terms), scores.weighted(precision), folds)

    def _plainest(self, sums: list[Sum], arms: tuple[str, ...], design: Design) -> list[Sum]:
        """Return a scorecard if it predicts nearly the same."""
        inputs, score = design.inputs[:_SOME], score_of(sums, arms, self.terms)
        used = [self.terms.index(term) for term in score.terms]
        predicted = score.model.predict(inputs[:, used])
        return as_scorecard(inputs, design.scales, design.weights[:_SOME], predicted) or sums


def base_arm(costs: FloatArray | None, usual: int | None, means: FloatArray) -> int:
    """Return the cheapest arm; of equals, usual care; failing that, the first that did worst."""
    unusual = np.arange(len(means)) != usual
    return int(np.lexsort((means, unusual, 0 * means if costs is None else costs))[0])
