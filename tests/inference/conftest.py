from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.registry import policy_class


@dataclass
class Dense:
    """The manual's formulas, on the evidence's own draws, with every policy held row by row."""

    evidence: Evidence

    def __post_init__(self):
        evidence, scores = self.evidence, self.evidence.scores
        self.count, self.n, self.draws = len(evidence), scores.rows, evidence.primary.count
        self.picks = np.array([evidence.catalogue.picks(row) for row in range(self.count)])
        self.chosen = scores.values[np.arange(self.n), self.picks].transpose(2, 0, 1)
        self.means, self.errors = self.chosen.mean(axis=2), stats.sem(self.chosen, axis=2)
        outcomes = map(evidence.draws, range(scores.outcomes))
        self.copies = np.array([o.rows(slice(None)).astype(float) * o.unit for o in outcomes])
        self.standardised = self.copies / self.errors[:, :, None]
        self.best = self.means[0].argmax()

    def z(self, level, degrees=None):
        return stats.t.isf(level, degrees or self.n - 1)

    def quantile(self, copies, level):
        return np.sort(copies)[..., -int(level * (self.draws + 1))]

    def sup(self, standardised, level):
        """The critical value of a supremum, moved to Student's law."""
        bounds = stats.norm.isf([level, level / self.count])
        return self.z(stats.norm.sf(self.quantile(standardised.max(axis=0), level).clip(*bounds)))

    def upper(self, chosen, multiplier, errors=None):
        """Each policy's upper limit, with the Cornish–Fisher term."""
        skewness = np.nan_to_num(stats.skew(chosen, axis=-1)) / self.n**0.5
        errors = stats.sem(chosen, axis=-1) if errors is None else errors
        allowance = skewness.clip(0) * (2 * multiplier**2 + 1) / 6
        return chosen.mean(axis=-1) + (multiplier + allowance) * errors

    def lower(self, chosen, multiplier, errors=None):
        return -self.upper(-chosen, multiplier, errors)

    def pooled(self, rewards):
        own = stats.sem(rewards[np.arange(self.n), self.picks], axis=1)
        return np.maximum(own, np.sqrt(rewards.var(axis=0)[self.picks].mean(axis=1) / self.n))

    def safeguards(self, outcome=0):
        """The least error of a difference, and the skewness that is allowed for."""
        rewards = self.evidence.scores.rewards(outcome)
        contrasts = rewards - rewards.mean(axis=1, keepdims=True)
        kurtosis = max(stats.kurtosis(contrasts).max() / self.n, 0)
        skewness = np.abs(stats.skew(contrasts)).max() / self.n**0.5
        between = 2 * self.copies[outcome, : rewards.shape[1]].var(axis=0, ddof=1).mean()
        floor = between * (1 / self.n + 4 * kurtosis) ** 0.5
        return floor**0.5, 2 * min(skewness, kurtosis**0.5)

    def paired(self, level):
        """Return s(π′, π), the factor on gaps that allows for skew, and the degrees of freedom."""
        least, skewness = self.safeguards()
        differences = self.copies[0][:, None] - self.copies[0]
        z = self.z(level)
        return (
            np.sqrt((differences**2).mean(axis=2)).clip(least),
            1 + skewness * (2 * z**2 + 1) / (6 * z),
            1 / (1 / (self.n - 1) + 1 / self.draws),
        )


@pytest.fixture(scope="session")
def dense():
    """Return a maker of small skewed trials, in which the last arm's effect grows with x."""

    def make(seed, policies="stump", arms=2, effect=1.0, outcomes=2, cuts=9, repeated=False):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"x": rng.uniform(-1, 1, 300)})
        values = rng.gamma(2, 0.7, (300, arms, outcomes)) * rng.choice([-1, 1], (arms, outcomes))
        values -= values.mean(axis=0) * 0.97
        values[:, :, 1:] += 0.5 * values[:, :, :1]
        values[:, -1, 0] += effect * frame.x
        values[:, -1, 1:] += 1
        rules = policy_class(policies, frame, arms, cuts)
        contexts = rules.grid.encode(frame)
        return Dense(
            listed_evidence(Scores(values), contexts, rules, rng=rng, draws=1999, repeated=repeated)
        )

    return make
