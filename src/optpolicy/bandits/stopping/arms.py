"""The stopping rule for plain arms with bounded rewards: a duel between every two of them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from optpolicy.bandits.betting.duels import LEVEL_RATIO, Bets, Draws, Duels, SingleDraws
from optpolicy.bandits.betting.steering import Forecast, steer, within_batch
from optpolicy.bandits.learner import MAX_SIZE, Batch, StoppingRule
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.resumable import Arrays, Document, State
from optpolicy.bandits.stopping.minimax import EXPLORATION, FALLBACK_SHARE, minimax_samples
from optpolicy.bandits.stopping.rewards import Moments
from optpolicy.bandits.stopping.sidelines import LEAST_SHARE, is_thin, sidelined
from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.policies.base import Policy
from optpolicy.policies.grid import Grid
from optpolicy.policies.rule_class import RuleClass

_FIRST_SAMPLES_PER_ARM = 20  # enough for a first mean and variance
_SHRINKAGE = 20  # units by which each mean is drawn to that of all arms
_LEVEL_UNITS = 50  # a batch's own level counts as known from so many units
_LISTED_EXPLORATION = 0.05  # a simulation promises no worst-case size, so it needs no real floor
_SHARE_OF_REMAINDER, _GROWTH = 0.2, (0.03, 0.25)  # a batch, and its limits over the samples so far
_SWING = 3  # standard deviations of the shifts; few are then cut
_EXTREME = 1e-9
# The rows of the totals. Rewards are less their shifts, but for those of plain IPW.
_COUNTS, _SUMS, _SQUARES, _UNKNOWN, _PLAIN, _WITHIN, _SHIFTS = _TOTALS = range(7)


def asks_anything(grid: Grid) -> bool:
    """Whether a rule over this grid can tell two units apart."""
    return any(covariate.splits for covariate in grid.covariates)


def has_plain_arms(problem: Problem) -> bool:
    """Whether all units are alike, and nothing is known of the rewards but their range."""
    if problem.table is None:
        rules = problem.policies
        return problem.bounded and isinstance(rules, RuleClass) and not asks_anything(rules.grid)
    return problem.bounded and problem.features is None and len(problem.weights) == 1


class ArmRule(StoppingRule):
    """Stops once one arm has refuted, for every other, that it is more than ε behind.

    It is valid for any probabilities that are fixed before their batch. `table` lists the arms. As
    a class of rules they also have a `minimax_size`, of samples with the `least_floor`.
    """

    def __init__(self, problem: Problem, *, delta: float, epsilon: float) -> None:
        self.problem, self.tolerance = problem, epsilon / problem.width
        listed = problem.table is not None
        self._arms = (
            np.arange(problem.actions) if problem.table is None else np.unique(problem.table)
        )
        self.table, count = self._arms[:, None], len(self._arms)
        self.least_floor = (_LISTED_EXPLORATION if listed else EXPLORATION) / count
        self.minimax_size: int | None = None
        if not listed:
            spared, delta = FALLBACK_SHARE * delta, (1 - FALLBACK_SHARE) * delta
            self.minimax_size = minimax_samples(problem, spared, epsilon, self.least_floor)
        steps = math.ceil(math.log(1 / self.tolerance, LEVEL_RATIO)) if epsilon else 1
        levels = self.tolerance * LEVEL_RATIO ** np.arange(max(steps, 1))
        self.duels = Duels(np.ones(count), levels, delta, relative=False)
        self._totals = np.zeros((len(_TOTALS), count))
        self._precision = np.zeros((count, count))
        self._fallback: int | None = None
        self._thin, self._held = 0, False
        self._refresh()

    @property
    def stopped(self) -> bool:
        """Whether the recommendation is certified to be within ε of the best."""
        return self._certified <= self.tolerance

    @property
    def samples(self) -> int:
        """The number of samples observed."""
        return round(self._totals[[_COUNTS, _UNKNOWN]].sum())

    @property
    def worst_case_samples(self) -> int | None:
        """The rule is sure to stop by this many samples, if it sidelines no arm from now on."""
        return self.minimax_size and self.minimax_size + self._thin

    @property
    def certified_epsilon(self) -> float:
        """A bound on the recommendation's gap that holds at all looks at once, and never grows."""
        return self._certified * self.problem.width

    def recommend(self) -> Policy:
        """Return the arm with the best certificate, and of those the one that looks best."""
        rewards = np.eye(self.problem.actions)[self._arms[[self._choice]]]
        return self.problem.policies.argmax(self.problem.contexts[:1], rewards)

    def needs(self) -> FloatArray:
        """Return the samples that each action is expected still to need, up to a factor."""
        own = np.eye(len(self._arms))[self._choice] if self.stopped else self._course.needs
        weights = own * ~(self._held & self._trailing) if self.samples else None
        return np.bincount(self._arms, weights, self.problem.actions).astype(float)

    def floors(self) -> FloatArray:
        """Return each action's least probability in the next batch."""
        free = self.minimax_size and (self.stopped or self.samples < self.minimax_size)
        own = np.where(self._trailing & bool(free), LEAST_SHARE / len(self._arms), self.least_floor)
        return np.bincount(self._arms, own, self.problem.actions).astype(float)

    def remaining_samples(self) -> int:
        """Return an estimate, with no guarantee, of the samples still needed."""
        return 0 if self.stopped else math.ceil(min(self._course.needs.sum(), self._most_remaining))

    def batch_size(self, probabilities: FloatArray | None = None) -> int:
        """Return how many samples to draw before the next look, whatever the probabilities."""
        least, most = (share * self.samples for share in _GROWTH)
        size = np.clip(_SHARE_OF_REMAINDER * (self.remaining_samples() or np.inf), least, most)
        size = max(size, _FIRST_SAMPLES_PER_ARM * len(self._arms))
        return int(size if self.stopped or self._held else min(size, self._most_remaining))

    def choose(self, floors: FloatArray | float) -> Bets:
        """Return the choices for the next batch, which suit any floors."""
        return self._course.bets

    def read_choices(self, document: Mapping[str, Any]) -> Bets:
        """Return the choices that their `to_dict` wrote."""
        return Bets.from_dict(document)

    def observe(self, batch: Batch, choices: Bets | None = None) -> None:
        """Add a batch's evidence. A row of one unit may have a reward of NaN, which is unknown."""
        if not batch.counts.any():
            return
        chances = batch.proposal.probabilities(batch.contexts)[0, self._arms]
        thin = bool(self.minimax_size) and is_thin(chances.min(), len(chances))
        seen = Moments.of(batch, self.problem)
        shifts = np.zeros((1, 1)) if batch.shifts is None else batch.shifts[:, None]
        unknown, net = np.isnan(seen.sums), seen.less(shifts)
        known = seen.counts * ~unknown
        cells = known, seen.sums, seen.squares, unknown, net.sums, net.squares, known * shifts**2
        counts, sums, squares, lost, *moments, swings = np.nansum(cells, axis=1)[:, self._arms]
        draws: Draws | SingleDraws = Draws(chances, counts, sums, squares, lost)
        if batch.shifts is not None and (shifts.any() or (sums != squares).any()):
            options = seen.counts[:, self._arms].argmax(axis=1)
            draws = SingleDraws(chances, options, seen.sums.sum(axis=1), batch.shifts)
        self.duels.observe(draws, choices or self._course.bets, held=batch.held)
        plain = np.divide(sums - counts / 2, chances, out=np.zeros(len(sums)), where=chances > 0)
        within = moments[0] - counts * self._level(counts.sum(), moments[0].sum())
        self._totals += [counts, *moments, lost, plain * (not thin), within, swings]
        self._precision += within_batch(counts, _LEVEL_UNITS)
        self._thin, self._held = self._thin + thin * int(batch.counts.sum()), batch.held
        self._refresh()
        due = self.samples >= (self.worst_case_samples or math.inf) and not batch.held
        if due and not self.stopped and not self._totals[_UNKNOWN].any():
            self._fallback = int(self._totals[_PLAIN].argmax())
            self._refresh()

    def state(self) -> State:
        """Return all that has been learnt, as JSON values and numeric arrays."""
        arrays = {"totals": self._totals, "precision": self._precision, **self.duels.state()}
        return {"fallback": self._fallback, "thin": self._thin, "held": self._held}, arrays

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from a `state`."""
        self._totals, self._precision = arrays["totals"].copy(), arrays["precision"].copy()
        self._fallback, self._thin = document["fallback"], document["thin"]
        self._held = document["held"]
        self.duels.restore(arrays)
        self._refresh()

    @property
    def _most_remaining(self) -> float:
        if self.worst_case_samples is None or self._totals[_UNKNOWN].any():
            return self.worst_case_samples or MAX_SIZE
        return max(self.worst_case_samples - self.samples, 1)

    def _level(self, count: float, total: float) -> float:
        """Return a batch's mean reward, drawn to that of all the units."""
        known, overall = self._totals[[_COUNTS, _SUMS]].sum(axis=1) + np.array([count, total])
        return float((total + _LEVEL_UNITS * overall / max(known, 1)) / (count + _LEVEL_UNITS))

    def _refresh(self) -> None:
        forecast, losses = self._forecast(), self.duels.losses()
        if self._fallback is not None:
            losses[self._fallback] = self.tolerance
        self._course = steer(self.duels, forecast)
        self._choice = int(np.lexsort([-forecast.means, losses])[0])
        self._certified = float(losses[self._choice])
        self._trailing = self._sidelined(forecast)

    def _sidelined(self, forecast: Forecast) -> BoolArray:
        means, covariance, best = forecast.means, forecast.covariance, forecast.means.argmax()
        errors = np.sqrt(abs(covariance.diagonal() + covariance[best, best] - 2 * covariance[best]))
        behind = sidelined(means[[best]], means[best] - means[None], errors[None], held=self._held)
        behind[self._choice if self.stopped else self._course.leader] = False
        return behind

    def _forecast(self) -> Forecast:
        """Compare the arms within batches, so that a good week flatters none of them."""
        seen, count = Moments(*self._totals[:_UNKNOWN]), len(self._arms)
        shrinkage = within_batch(np.full(count, _SHRINKAGE), 1)
        inverse = np.linalg.inv(self._precision + shrinkage)
        effects = inverse @ self._totals[_WITHIN]
        level = (seen.sums.sum() - seen.counts @ effects + 0.5) / (seen.counts.sum() + 1)
        means = (level + effects).clip(_EXTREME, 1 - _EXTREME)
        own = seen.means().clip(_EXTREME, 1 - _EXTREME)
        widest = seen.counts * own * (1 - own) + 0.25
        dispersions = ((seen.scatter(own) + 0.25) / widest).clip(max=1)
        sds = np.sqrt(dispersions * means * (1 - means))
        swing = _SWING * math.sqrt(self._totals[_SHIFTS].sum() / max(seen.counts.sum(), 1))
        return Forecast(means, inverse * np.outer(sds, sds), dispersions, swing)
