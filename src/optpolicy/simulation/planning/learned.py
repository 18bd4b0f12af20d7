"""Fixed trials that learn their rule: what it truly loses at a few sizes, and where that is ε.

The learner of `infer` is run on each truth. A trial of over a few thousand rows is stood in for by
that many with less noise, so that its means are as precise. So every size costs the same.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.evidence.evidence import Progress
from optpolicy.inference.scores.outcomes.missing import measured
from optpolicy.inference.staged.stages import PARTS
from optpolicy.policies.restrictions import Filling
from optpolicy.rules.score import picks
from optpolicy.simulation.planning.fixed import least_size
from optpolicy.simulation.planning.options import RulePlan
from optpolicy.simulation.planning.prospects import Prospects
from optpolicy.simulation.planning.recruitment import Cohort, some_rows
from optpolicy.simulation.planning.result import POWER, LearningPoint, Size, rounded
from optpolicy.study.demands import Demands
from optpolicy.study.learning import eligibility
from optpolicy.study.learning.forecasts import Forecaster
from optpolicy.study.learning.learned import follower_of, simple_rule
from optpolicy.study.options.rules import AUTO, SCORE, TREE, RuleOptions
from optpolicy.study.spec import Study
from optpolicy.study.summary import Exclusions
from optpolicy.study.trial import Trial

_ROWS, _CLUSTERS = 6_000, 100  # that a learner is given at most, whichever is more
_MOST_ROWS = 30_000
_JUDGED = 2_000  # people on whom a rule's loss is measured
_STEP, _MOST_STEPS = 4, 3  # between sizes, and the most that are taken each way
_TRUTHS, _LEAST_TRUTHS, _WORK = 21, 7, 2e6  # rows × terms × gains at each size: about ten seconds


@dataclass(frozen=True, eq=False)
class LearnedTrials:
    """Trials of these `prospects`. Losses and gains are on the unit scale."""

    prospects: Prospects
    options: RulePlan
    rng: np.random.Generator

    def applies(self) -> bool:
        """Return whether `infer` would learn the rule of a large trial, and not list its class."""
        if not self.options.covariates or self.options.policies not in (AUTO, SCORE, TREE):
            return False
        size = max(len(self.prospects.people), int(2 * self._least))
        cohort = self.prospects.design.draw(size, 1, self.rng)
        return eligibility.is_learned(self._trial(cohort), self._study, Filling({}))

    def plan(self, progress: Progress) -> tuple[Size, list[LearningPoint]]:
        """Return the size that learns a rule within ε of the best, and the learning curve."""
        curve, width = self._curve(progress), self.prospects.width
        sizes, (losses, gains) = np.array(list(curve)), width * np.stack(list(curve.values()), 1)
        points = zip(sizes, np.quantile(losses, POWER, 1), np.median(gains, 1), strict=True)
        needed = crossings(sizes, losses, self.options.epsilon, self._least)
        learning = [LearningPoint(rounded(n), float(loss), float(gain)) for n, loss, gain in points]
        return Size.of(needed, share=POWER), learning

    def _curve(self, progress: Progress) -> dict[float, FloatArray]:
        """Return the losses and gains [2, truths] at sizes on both sides of what ε takes."""
        epsilon, primary = self.options.epsilon / self.prospects.width, self.prospects.primary
        first = max(self._arms * primary.variances().mean() / (2 * epsilon) ** 2, self._least)
        curve: dict[float, FloatArray] = {}

        def loss(size: float, share: float) -> float:
            if size not in curve:
                progress("Learning rules", min(len(curve) / _MOST_STEPS, 0.9))
                curve[size] = np.transpose([self._run(size, own) for own in range(self._truths)])
            return float(np.quantile(curve[size][0], share))

        sizes = first * _STEP ** np.arange(_MOST_STEPS + 1.0)
        if all(loss(size, POWER) > epsilon for size in sizes):
            raise InputError(
                f"Even with {rounded(sizes[-1]):,} units the learned rule would lose "
                f"{loss(sizes[-1], POWER) * self.prospects.width:.2g} in one trial of five. "
                "Choose a larger epsilon."
            )
        for size in np.maximum(first**2 / sizes, self._least):
            if loss(size, 0.5) > epsilon:
                break
        return dict(sorted(curve.items()))

    @cached_property
    def _least(self) -> float:
        """The least size at which a rule is learned and can be judged."""
        design = self.prospects.design
        least = least_size(self.prospects.primary, design)
        if self.options.policies != AUTO:
            return least
        rows = max(eligibility.AUTO_ROWS, eligibility.AUTO_ARM_ROWS / design.arm_shares.min())
        kish = len(design.shares) * float(design.shares @ design.shares)
        return float(max(least, kish * max(rows, eligibility.AUTO_CLUSTERS * design.cluster_size)))

    def _run(self, size: float, truth: int) -> tuple[float, float]:
        """Return what one trial's rule loses to the best, and gains over the best single arm."""
        design, primary = self.prospects.design, self.prospects.primary.only(truth)
        means = primary.means[0] - primary.means[0].mean(axis=1, keepdims=True)
        taught = size * (PARTS - 1) / PARTS
        cohort = design.draw(int(min(taught, self._rows)), 1, self.rng)
        own = cohort.people, cohort.arms
        sds = np.sqrt(primary.variances()[own] * len(cohort.people) / taught)
        judged = some_rows(len(means), None, _JUDGED, self.rng)
        rules = self._picks(cohort, means[own] + sds * cohort.shocks[:, 0], means, judged)
        values, shares = means[judged], design.shares[judged] / design.shares[judged].sum()
        learned, best = (float(shares @ values[np.arange(len(judged)), each]) for each in rules)
        return max(best - learned, 0), round(learned - float((shares @ values).max()), 12) + 0.0

    def _picks(
        self, cohort: Cohort, outcome: FloatArray, means: FloatArray, judged: IntArray
    ) -> tuple[IntArray, IntArray]:
        """Return the arms that the learned rule gives some people, and those that the best does."""
        study, trial = self._study, self._trial(cohort, outcome)
        learner = Forecaster(trial, study, Demands(None, None, []), Filling({}), [], self.rng)
        order, people = self.rng.permutation(len(outcome)), self.prospects.people.iloc[judged]
        forecast = learner.forecast(order, base=0)
        follower, best = follower_of(learner, forecast, order), means[judged].argmax(axis=1)
        if study.policies == TREE:
            best = follower.tree(means[cohort.people[order]], study.depth or 2).predict(people)
        if tree := simple_rule(follower, forecast.tables[0][order], study, forecast.error):
            return tree.predict(people), best
        return picks(forecast.gain.gains(people), 0) + 1, best

    def _trial(self, cohort: Cohort, outcome: FloatArray | None = None) -> Trial:
        people = self.prospects.people.iloc[cohort.people].reset_index(drop=True)
        return Trial(
            [str(arm) for arm in range(self._arms)],
            cohort.people,
            cohort.arms,
            [] if outcome is None else [measured(outcome)],
            covariates=people,
            predictors=people,
            probabilities=cohort.chance,
            clusters=cohort.clusters,
            weights=cohort.weights,
            exclusions=Exclusions(
                rows_read=0, no_treatment=0, other_arms=0, dropped={}, missing={}
            ),
            warnings=[],
        )

    @cached_property
    def _study(self) -> Study:
        own = {
            name: getattr(self.options, name) for name in [*RuleOptions.model_fields, "as_typed"]
        }
        return Study(treatment="arm", primary="outcome", **own)

    @property
    def _arms(self) -> int:
        return int(self.prospects.primary.means.shape[2])

    @property
    def _rows(self) -> float:
        return float(np.clip(_CLUSTERS * self.prospects.design.cluster_size, _ROWS, _MOST_ROWS))

    @cached_property
    def _truths(self) -> int:
        columns = [
            own.nunique() if own.dtype == "category" else 1
            for _, own in self.prospects.people.items()
        ]
        work = self._rows * sum(columns) * (self._arms if self._arms > 2 else 1)
        affordable = self.options.runs or int(np.clip(_WORK / work, _LEAST_TRUTHS, _TRUTHS))
        return min(affordable, len(self.prospects.primary.means))


def crossings(sizes: FloatArray, losses: FloatArray, epsilon: float, least: float) -> FloatArray:
    """Return where each quantile of the `losses` [sizes, trials] last falls to ε.

    A loss is a power of the size between the sizes, and beyond them falls as its square root.
    """
    logs, found = np.log(sizes), []
    for excess in np.log(np.sort(losses, axis=1).T.clip(epsilon / _STEP) / epsilon):
        excess = np.maximum.accumulate(excess[::-1])
        beyond = max(excess[0], 0) + min(excess[-1], 0)
        found.append(np.interp(0, excess, logs[::-1]) + 2 * beyond)
    return np.maximum(np.exp(found), least)
