"""Fixed trials of any size, from one set of bootstrap draws.

In a large trial the rules' errors are Gaussian, and shrink as 1/√n. So the evidence of one trial of
pure noise serves every size and every truth: add a rescaled draw to the true values, and pass the
result to the bound and the intervals that `infer` reports.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.inference.decisions.regret import Regret
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.paired import Standings
from optpolicy.inference.intervals import contrast
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.covariates import Categorical
from optpolicy.policies.grid import QUANTILES, Grid
from optpolicy.policies.listing import Listing
from optpolicy.policies.restrictions import LargeLeaves
from optpolicy.policies.rule_class import RuleClass
from optpolicy.simulation.planning.posterior import Truths
from optpolicy.simulation.planning.recruitment import MANY_CLUSTERS, Recruitment

_ROWS = 20_000  # of the trial of noise: its variances are then right to about 2%
_MOST_ROWS = 400_000  # of that trial, however large its clusters
_DRAWS = 500  # a dozen lie beyond a 2.5% quantile, and each trial needs one for its noise
_MOST_RULES = 400_000  # the size grows only with the logarithm of their number
_LEAST_UNITS, _LEAST_EVENTS = 50, 10  # in each arm; with fewer, the normal limit says little
_LEAST_CLUSTERS = 15  # for each arm; with fewer, the allowances for few clusters set the size
_MORE_CLUSTERS = 5  # z²/2 more make up for Student's law (Guenther 1981), and z is about 3
_PRECISION = 1.05  # of each size
_TRIALS, _TRIALS_IF_LARGE, _LARGE = 200, 20, 3_000  # so that either takes a few seconds
_TRIALS_PER_WIDTH = 20  # a width takes a test of every rule, so only one trial in so many gives one


class FixedTrials:
    """Trials of `people`, who enter by a `design` or else get each arm with the same chance.

    `outcomes` holds the truths about the primary outcome, on the unit scale, and then about each
    subsidiary one. Each leaf of a rule holds at least `leaf_share` of the people.
    """

    def __init__(
        self,
        rules: RuleClass,
        people: pd.DataFrame,
        outcomes: Sequence[Truths],
        rng: np.random.Generator,
        design: Recruitment | None = None,
        leaf_share: float = 0.0,
    ) -> None:
        rules = _coarsened(rules, people)
        self._design = design = design or Recruitment.even(len(people), rules.actions)
        self._contexts, self._subsidiary = rules.grid.encode(people), outcomes[1:]
        listed: Listing = rules
        if leaf_share:
            listed = LargeLeaves(rules, self._contexts, design.shares, leaf_share)
        size = int(np.clip(MANY_CLUSTERS * design.cluster_size, _ROWS, _MOST_ROWS))
        cohort = design.draw(size, len(outcomes), rng)
        self._rows = len(cohort.people)
        sds = np.sqrt([each.variances()[cohort.people, cohort.arms] for each in outcomes]).T
        scores = np.zeros((self._rows, rules.actions, len(outcomes)))
        scores[np.arange(self._rows), cohort.arms] = sds * cohort.shocks / cohort.chance[:, None]
        self._noise = listed_evidence(
            Scores(scores, cohort.clusters, cohort.weights),
            self._contexts[cohort.people],
            listed,
            rng=rng,
            draws=_DRAWS,
            repeated=rules.size > _LARGE,
        )
        self._least = least_size(outcomes[0], design)
        self._trials = _TRIALS if len(self._noise) <= _LARGE else _TRIALS_IF_LARGE

    def sizes(self, primary: Truths, epsilon: float, alpha: float) -> list[float]:
        """Return, for each of some trials, the size at which its regret bound falls to ε."""
        truths = [self._values(means) for means in primary.means[: self._trials]]
        sds = primary.leading_sds()
        variances = np.ones(len(truths)) if sds is None else sds**2
        noisier = variances / (variances.mean() or 1)
        return [
            noisier[trial % len(truths)]
            * self._size(truths[trial % len(truths)], trial, epsilon, alpha)
            + _MORE_CLUSTERS * self._design.cluster_size
            for trial in range(self._trials)
        ]

    def widths(self, primary: Truths, size: int, alpha: float) -> list[float]:
        """Return the median width of each subsidiary outcome's interval under the best rule."""
        widths, outcomes = [], [primary, *self._subsidiary]
        for trial in range(self._trials // _TRIALS_PER_WIDTH):
            standings = self._standings(
                [self._values(each.means[trial % len(each.means)]) for each in outcomes],
                size,
                trial,
            )
            passed = contrast.plausible(standings, alpha)
            others = range(1, len(outcomes))
            widths.append([contrast.interval(standings, k, passed, alpha).width for k in others])
        return np.median(widths, axis=0).tolist()

    def _size(self, values: FloatArray, trial: int, epsilon: float, alpha: float) -> float:
        """Bisect, below the size at which even twenty standard errors are within ε."""
        low = self._least
        high = max(self._rows * (20 * self._noise.estimates[0].errors.max() / epsilon) ** 2, low)
        while high > _PRECISION * low:
            size = math.sqrt(low * high)
            standings = self._standings([values], size, trial)
            regret = Regret(standings, alpha).of(standings.best)
            low, high = (low, size) if regret <= epsilon else (size, high)
        return math.sqrt(low * high)

    def _values(self, means: FloatArray) -> FloatArray:
        """Return each rule's true value."""
        return self._noise.catalogue.totals(self._contexts, means * self._design.shares[:, None])

    def _standings(self, values: Sequence[FloatArray], size: float, trial: int) -> Standings:
        """Return what a trial of this size would show, if the rules had these values."""
        noise, shrink = self._noise, math.sqrt(self._rows / size)
        drawn = noise.unit * noise.primary.rows(slice(None), trial)
        errors = [drawn, *(each.means for each in noise.estimates[1:])]
        estimates = [
            Estimates(true + shrink * error, shrink * each.errors, each.skewness)
            for each, true, error in zip(noise.estimates, values, errors, strict=False)
        ]
        return Standings(estimates, noise.errors, shrink)


def least_size(primary: Truths, design: Recruitment) -> float:
    """Return the size at which each arm has enough units, events and clusters for a normal law.

    An outcome whose mean is m from an end of its range has an event in about σ²/m² units.
    """
    mean = float(primary.means.mean())
    rarity = float(primary.variances().mean()) / (min(mean, 1 - mean) or 1) ** 2
    shares = design.arm_shares
    rows = max(_LEAST_UNITS, _LEAST_EVENTS * rarity) / shares.min()
    return float(max(rows, _LEAST_CLUSTERS * len(shares) * design.cluster_size))


def _coarsened(rules: RuleClass, people: pd.DataFrame) -> RuleClass:
    """Return the class with as many of its cuts as can be tried hundreds of times."""
    as_typed = [
        each.name
        for each in rules.grid.covariates
        if isinstance(each, Categorical) and each.as_typed
    ]
    for cuts in range(QUANTILES, 0, -1):
        if rules.size > min(rules.most_listed, _MOST_RULES):
            rules = type(rules)(Grid.fit(people, cuts, as_typed), rules.actions)
    return rules
