"""Run a live experiment to its stop, and judge both kinds of interval after every batch.

There are twenty age bands and an idle covariate. The arms harm 1%, 2% and 6%, and the control pays
10%. In `clear` the other two pay 20% in one half of the ages each, and 12% in the other half. In
`tie` both pay 18% everywhere, so the best rules' harm runs from 2% to 6%.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Units
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.results import Ends
from optpolicy.live.monitoring.monitor import Monitor
from optpolicy.live.monitoring.summary import Summary
from optpolicy.policies.registry import policy_class

_PEOPLE = pd.DataFrame({"age": np.repeat(np.arange(20), 2), "idle": np.tile([0, 1], 20)})
_ARMS, _OUTCOMES = ["control", "mild", "strong"], {"reward": (0.0, 1.0), "harm": (0.0, 1.0)}
_HARMS = np.tile([0.01, 0.02, 0.06], (len(_PEOPLE), 1))
_REWARDS = {
    "clear": np.where(_PEOPLE[["age"]] < 10, [0.1, 0.2, 0.12], [0.1, 0.12, 0.2]),
    "tie": np.tile([0.1, 0.18, 0.18], (len(_PEOPLE), 1)),
}
_BEST_HARM = {"clear": (0.04, 0.04), "tie": (0.02, 0.06)}
_FIRST_LOOK = 1_000  # before this, Wald's intervals would fail for want of events alone
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Claim:
    """A quantity's anytime interval, the units' scores for it, and the least and largest truth."""

    name: str
    anytime: Ends
    scores: FloatArray
    truth: tuple[float, float]

    def wald(self, alpha: float) -> list[float]:
        margin = -ndtri(alpha / 2) * self.scores.std(ddof=1) / np.sqrt(len(self.scores))
        return [self.scores.mean() - margin, self.scores.mean() + margin]


def looks(
    scenario: str, epsilon: float, delta: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return whether each interval held at all looks and at the stop, and its last width."""
    rules = policy_class("stump", _PEOPLE, len(_ARMS), {"age": np.arange(19)})
    contexts, means = rules.grid.encode(_PEOPLE), np.dstack([_REWARDS[scenario], _HARMS])
    learner = ResumableTracking(rules, contexts, (0.0, 1.0), delta=delta, epsilon=epsilon)
    monitor = Monitor(rules, _ARMS, _OUTCOMES, epsilon=epsilon, delta=delta)
    log: list[tuple[Any, ...]] = []
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    while not learner.stopped:
        proposal = learner.propose()
        people = rng.integers(len(contexts), size=proposal.size if log else _FIRST_LOOK)
        chances = proposal.probabilities(contexts)[people]
        played = rng.multinomial(1, chances)
        actions = played.argmax(axis=1)
        outcomes = rng.binomial(1, means[people, actions]).astype(float)
        units = Units(contexts[people], chances, proposal.floor, actions, outcomes)
        learner.count(units, rng)
        monitor.count(units, rng)
        log.append((people, played / chances, outcomes))
        rule: Any = learner.recommend()
        for claim in _claims(scenario, monitor.summary(rule), rule.predict(contexts), log):
            for method, (low, high) in (("anytime", claim.anytime), ("wald", claim.wald(delta))):
                right = low - _ROUNDING <= claim.truth[0] and claim.truth[1] <= high + _ROUNDING
                row = rows.setdefault((claim.name, method), {"always": True})
                row.update(always=row["always"] and right, at_stop=right, width=high - low)
    samples = learner.rule.samples
    return [{"quantity": q, "method": m, "samples": samples, **row} for (q, m), row in rows.items()]


def _scores(weights: FloatArray, outcomes: FloatArray) -> FloatArray:
    centre = outcomes.mean()
    return centre + weights * (outcomes - centre)


def _claims(
    scenario: str, found: Summary, choices: IntArray, log: list[tuple[Any, ...]]
) -> Iterator[_Claim]:
    people, weights, outcomes = map(np.concatenate, zip(*log, strict=True))
    followed = weights[np.arange(len(people)), choices[people]]
    reward, harm = (_scores(followed, each) for each in outcomes.T)
    control, treated = (_scores(weights[:, arm], outcomes[:, 0]) for arm in (0, 1))
    value, risk = (
        each[range(len(choices)), choices].mean() for each in (_REWARDS[scenario], _HARMS)
    )
    mild, lift = _REWARDS[scenario][:, 1].mean(), value - _REWARDS[scenario][:, 0].mean()
    own, arm = found.outcomes, found.arms["mild"]["reward"]
    yield _Claim("An arm's reward", arm.interval, treated, (mild, mild))
    yield _Claim("The rule's reward", own["reward"].interval, reward, (value, value))
    yield _Claim("Its lift", own["reward"].lift["control"], reward - control, (lift, lift))
    yield _Claim("Its harm", own["harm"].interval, harm, (risk, risk))
    yield _Claim("The best rule's harm", found.best_rule["harm"], harm, _BEST_HARM[scenario])
