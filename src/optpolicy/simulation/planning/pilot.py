"""From a pilot, read and fitted as `infer` would, to the populations that a plan is tried on.

The planned trial is taken to be like the pilot: in its people, its clusters and weights, and in
how many outcomes are censored or missing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.scores.crossfit import CrossFit
from optpolicy.inference.scores.outcomes.base import Outcome
from optpolicy.policies.grid import Grid
from optpolicy.policies.rule_class import RuleClass
from optpolicy.simulation.planning.options import PilotPlan
from optpolicy.simulation.planning.posterior import PilotRows, Truths, draw_truths
from optpolicy.simulation.planning.prospects import (
    FIXED_PEOPLE,
    LIVE_PEOPLE,
    LiveProspects,
    Prospects,
    UnitScale,
    live_class,
    no_live,
    or_constant,
    runs_for,
)
from optpolicy.simulation.planning.recruitment import Recruitment, Replication, some_rows
from optpolicy.study.scores import checked_scores
from optpolicy.study.search import filling_of
from optpolicy.study.trial import Trial, prepare
from optpolicy.study.variables import read_variables, settled, used_columns
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader, Source

_MOST_ROWS = 200_000  # a fit to so many takes a few seconds
_FEW_EVENTS = 25  # with fewer, the variance is uncertain by more than a fifth
_FEW_CLUSTERS, _LEAST_CLUSTERS = 50, 10  # it is uncertain by a fifth, and by a factor of two
_PLAIN = ("stump", "threshold")  # the classes that ask one question


def from_pilot(source: Source, study: PilotPlan, rng: np.random.Generator) -> Prospects:
    """Return a truth for each run, drawn from what the pilot allows."""
    trial, study = _read(source, study)
    primary, arms = trial.outcomes[0], len(trial.labels)
    doubts = list(_doubts(trial, study))
    scale = UnitScale.of(primary.values[primary.seen], _range(primary), study)
    trial = trial.subset(some_rows(len(trial.arms), trial.clusters, _MOST_ROWS, rng))
    pilot = _Pilot(*checked_scores(trial, study), study, rng)
    covariates = or_constant(filling_of(trial, study).fill(trial.covariates))
    live = no_live(study) or live_class(or_constant(trial.covariates), arms, study)
    people = some_rows(len(trial.arms), trial.clusters, FIXED_PEOPLE, rng)
    rows, runs = pilot.rows(covariates, study.policies not in _PLAIN), runs_for(live, study)
    first, *others = pilot.adjusted.T
    truths = [pilot.truths(rows, each, people, runs) for each in [scale(first), *others]]
    return Prospects(
        covariates.iloc[people],
        pilot.design(people),
        truths[0],
        scale.width,
        live if isinstance(live, str) else pilot.live(live, rows, scale, runs),
        [*pilot.trial.warnings, *doubts],
        dict(zip(study.outcomes[1:], truths[1:], strict=True)),
    )


def _read(source: Source, study: PilotPlan) -> tuple[Trial, PilotPlan]:
    """Unless the arms are listed, `NA` and the like are no arm."""
    table = Reader.open(source, study, used_columns(study)).table
    study = cast(PilotPlan, settled(study, table))
    if not (study.arms or study.arm_probabilities):
        words = {name: sorted(study.missing_words(name)) for name in study.treatments}
        study = study.adding(ColumnOptions(missing=words, format=study.format))
    return prepare(read_variables(table, study), study), study


@dataclass(frozen=True, eq=False)
class _Pilot:
    fit: CrossFit
    trial: Trial
    study: PilotPlan
    rng: np.random.Generator

    @cached_property
    def _completed(self) -> FloatArray:
        """The outcomes [rows, outcomes], with the noise that making up for lost ones adds."""
        return np.column_stack([own.values for own in self.fit.completed])

    @cached_property
    def adjusted(self) -> FloatArray:
        """Those, less what the models foresee under all arms alike, which adds no noise."""
        alike = self.fit.predictions.mean(axis=1)
        return np.asarray(self._completed - alike + alike.mean(axis=0))

    @cached_property
    def _weights(self) -> FloatArray:
        """Sampling weights times stabilised inverse probabilities of the arms."""
        arms = self.trial.arms
        return self.trial.unit_weights * np.bincount(arms)[arms] / len(arms) / self.fit.received

    @cached_property
    def _shocks(self) -> FloatArray:
        """The models' residuals [rows, outcomes], scaled to a variance of 1 in each arm."""
        arms, squares = self.trial.arms, self._weights**2
        residuals = self._completed - self.fit.predictions[np.arange(len(arms)), arms]
        variances = np.array([np.bincount(arms, squares * own**2) for own in residuals.T]).T
        sds = np.sqrt(variances / np.bincount(arms, squares)[:, None])
        return np.asarray(residuals / np.where(sds > 0, sds, 1)[arms])

    def rows(self, covariates: pd.DataFrame, rich: bool) -> PilotRows:
        """Return the rows, which count for Kish's effective size over the clusters' effect."""
        arms, weights, effect = self.trial.arms, self._weights, 1.0
        if (clusters := self.trial.clusters) is not None:
            given = np.eye(len(self.trial.labels))[arms]
            terms = (given - given.mean(axis=0)).T * weights * self._shocks[:, 0]
            totals = np.array([np.bincount(clusters, own) for own in terms])
            effect = max(np.sum(totals**2) / (np.sum(terms**2) or 1), 1.0)
        grid = Grid.fit(covariates, as_typed=self.study.as_typed)
        weights = weights * weights.sum() / (weights @ weights) / effect
        return PilotRows(grid, grid.encode(covariates), arms, weights, rich)

    def truths(self, rows: PilotRows, outcome: FloatArray, people: IntArray, runs: int) -> Truths:
        """Return the truths about an outcome. Few clusters leave its variance in doubt."""
        truths = draw_truths(rows, outcome, people, runs, self.rng)
        if self.trial.clusters is None or truths.sds is None:
            return truths
        degrees = len(np.unique(self.trial.clusters)) - 1
        doubt = np.sqrt(degrees / self.rng.chisquare(degrees, (runs, 1)))
        return replace(truths, sds=truths.sds * doubt)

    def design(self, people: IntArray) -> Recruitment:
        """Return the pilot's own design if it is stated or has clusters, and else an even split."""
        trial, chances = self.trial, self.fit.probabilities[people]
        weights = None if trial.weights is None else trial.weights[people]
        if trial.clusters is not None or self.study.probability_column:
            clusters = people if trial.clusters is None else trial.clusters[people]
            return Replication(chances, weights, trial.arms[people], self._shocks[people], clusters)
        if trial.probabilities is None:
            chances = np.full_like(chances, 1 / len(trial.labels))
        return Recruitment(chances, weights)

    def live(self, rules: RuleClass, rows: PilotRows, scale: UnitScale, runs: int) -> LiveProspects:
        """Return the truths about the primary outcome as it is recorded."""
        primary, covariates = self.trial.outcomes[0], or_constant(self.trial.covariates)
        most = LIVE_PEOPLE if self.study.covariates else 1
        people = some_rows(len(covariates), None, most, self.rng)
        rewards = scale(np.where(primary.seen, primary.values, scale.worst))
        weights = rows.weights * self.fit.completed[0].weights
        weights *= weights.sum() / (weights @ weights)
        truths = draw_truths(replace(rows, weights=weights), rewards, people, runs, self.rng)
        return LiveProspects(rules, covariates.iloc[people], truths)


def _range(primary: Outcome) -> tuple[float, float]:
    seen = primary.values[primary.seen]
    return primary.span if np.isfinite(primary.span).all() else (seen.min(), seen.max())


def _doubts(trial: Trial, study: PilotPlan) -> Iterator[str]:
    primary = trial.outcomes[0]
    values, counts = np.unique(primary.values[primary.seen], return_counts=True)
    if len(values) == 1:
        raise InputError(
            f"{study.primary!r} is {values[0]:g} in every row, so the pilot says nothing of its "
            "noise. Guess --rates in its place."
        )
    if left_out := trial.exclusions.no_treatment:
        yield f"{left_out:,} rows lack the treatment, and were left out."
    if (events := counts.sum() - counts.max()) < _FEW_EVENTS:
        yield (
            f"Only {events} rows differ from the usual value of {study.primary!r}, so these "
            "sizes are rough."
        )
    if trial.clusters is not None:
        yield _of_clusters(len(np.unique(trial.clusters)), len(trial.arms))
    if no_live(study):
        return
    if len(values) > 2 and not study.reward_range:
        yield (
            "A live experiment needs the outcome's range in advance. This plan takes the pilot's, "
            f"{values[0]:g} to {values[-1]:g}. If more is possible, give --reward-range."
        )
    if lost := int(np.sum(~primary.seen)):
        yield (
            f"{lost:,} rows lack {study.primary!r}. The fixed trial's size allows for as large a "
            "share. The live one holds only if every unit's outcome is recorded."
        )
    if study.adjust:
        yield "Only the fixed trial's size takes credit for --adjust, so the live one may be high."


def _of_clusters(clusters: int, rows: int) -> str:
    if clusters < _LEAST_CLUSTERS:
        raise InputError(
            f"The pilot has {clusters} clusters, and a plan needs {_LEAST_CLUSTERS} to tell how "
            "much they differ."
        )
    rough = f" With only {clusters} clusters to learn from, the sizes are rough."
    return (
        f"Units are rows, in clusters of {rows / clusters:.3g} on average, as in the pilot. Grow "
        f"the trial by more clusters, not larger ones.{rough * (clusters < _FEW_CLUSTERS)}"
    )
