"""Trials whose effects are known for everyone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from optpolicy.common.arrays import FloatArray, IntArray

COVARIATES = [f"x{j}" for j in range(12)]
Effect = Callable[[FloatArray], Any]

_CLUSTER_ROWS, _HORIZON = 20, 2.0


def _nothing(x: FloatArray) -> FloatArray:
    return np.zeros(len(x))


def _spread(x: FloatArray) -> FloatArray:
    return np.asarray(0.3 * x.sum(axis=1) / x.shape[1] ** 0.5)


def _step(x: FloatArray) -> FloatArray:
    return 0.3 * np.sign(x[:, 0] - 0.3)


@dataclass(frozen=True)
class KnownTrial:
    """Twelve standard normal covariates, a benefit y = x₂/2 + effect + N(0, 1), and a harm.

    `effects` and `harms` are those of the arms after the first. `options` go to `infer`.
    """

    words: str
    effects: tuple[Effect, ...] = (_nothing,)
    harms: tuple[Effect, ...] | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def people(self, rows: int, rng: np.random.Generator) -> pd.DataFrame:
        """Return the covariates of people from the population."""
        return pd.DataFrame(rng.normal(size=(rows, len(COVARIATES))), columns=COVARIATES)

    def means(self, people: pd.DataFrame) -> dict[str, FloatArray]:
        """Return each outcome's true means [people, arms]."""
        x = people[COVARIATES].to_numpy()
        harms = self.harms or [lambda x: 0.2 + 0.2 * x[:, 0]] * len(self.effects)
        benefit, harm = (
            np.column_stack([_nothing(x), *(each(x) for each in own)])
            for own in (self.effects, harms)
        )
        return {"y": benefit + x[:, [2]] / 2, "harm": harm}

    def draw(self, rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, dict[str, Any]]:
        """Return a trial, and what `infer` must be told of it."""
        people, count = self.people(rows, rng), len(self.effects) + 1
        arms = rng.integers(count, size=rows)
        options = {"treatment": "arm", "primary": "y", "subsidiary": "harm"}
        known = {"covariates": COVARIATES, "probabilities": dict.fromkeys(range(count), 1 / count)}
        return self.observed(people, arms, rng), options | known | self.options

    def observed(
        self, people: pd.DataFrame, arms: IntArray, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Return the table of these people, once they are given these arms."""
        own, noise = self._received(people, arms), rng.normal(size=(2, len(arms)))
        harm = own["harm"] + 0.6 * noise[0] + 0.8 * noise[1]
        return people.assign(arm=arms, y=own["y"] + noise[0], harm=harm)

    def _received(self, people: pd.DataFrame, arms: IntArray) -> dict[str, FloatArray]:
        return {name: own[np.arange(len(arms)), arms] for name, own in self.means(people).items()}


class Clustered(KnownTrial):
    """Whole clusters are randomised. They share x₀, a level, and some of the effect."""

    def observed(
        self, people: pd.DataFrame, arms: IntArray, rng: np.random.Generator
    ) -> pd.DataFrame:
        first = np.arange(len(arms)) // _CLUSTER_ROWS * _CLUSTER_ROWS
        table = super().observed(people.assign(x0=people.x0.to_numpy()[first]), arms[first], rng)
        shared = 0.3 * rng.normal(size=len(arms))[first] * (1 + table.arm)
        return table.assign(site=first, y=table.y + shared, harm=table.harm + shared)


class Weighted(KnownTrial):
    """People with a high x₀ are sampled more often, and weighted down."""

    def observed(
        self, people: pd.DataFrame, arms: IntArray, rng: np.random.Generator
    ) -> pd.DataFrame:
        people = people.assign(x0=people.x0 + 0.6)
        return super().observed(people, arms, rng).assign(weight=np.exp(-0.6 * people.x0))


class Confounded(KnownTrial):
    """The arm follows x₀ and x₂, with probabilities that are not stated."""

    def observed(
        self, people: pd.DataFrame, arms: IntArray, rng: np.random.Generator
    ) -> pd.DataFrame:
        treated = rng.random(len(arms)) < expit((people.x0 + people.x2) / 2)
        return super().observed(people, treated.to_numpy(int), rng)


class RareEvents(KnownTrial):
    """Both outcomes are events: the benefit in about 5% of people, and the harm in 1%."""

    def means(self, people: pd.DataFrame) -> dict[str, FloatArray]:
        own = super().means(people)
        return {"y": expit(2 * own["y"] - 3.3), "harm": expit(3 * own["harm"] - 5)}

    def observed(
        self, people: pd.DataFrame, arms: IntArray, rng: np.random.Generator
    ) -> pd.DataFrame:
        own = self._received(people, arms)
        return people.assign(arm=arms, **{k: rng.binomial(1, p) for k, p in own.items()})


class LostToFollowUp(KnownTrial):
    """The benefit is the time that is survived up to a horizon. Loss to follow-up depends on x₁."""

    def means(self, people: pd.DataFrame) -> dict[str, FloatArray]:
        own = super().means(people)
        hazards = np.exp(-own["y"]) / 2
        return own | {"y": -np.expm1(-hazards * _HORIZON) / hazards}

    def observed(
        self, people: pd.DataFrame, arms: IntArray, rng: np.random.Generator
    ) -> pd.DataFrame:
        table = super().observed(people, arms, rng).drop(columns="y")
        logs = super().means(people)["y"][np.arange(len(arms)), arms]
        death, lost = rng.exponential(2 * np.exp(logs)), rng.exponential(4 * np.exp(people.x1 / 2))
        return table.assign(time=np.minimum(death, lost), died=(death <= lost).astype(int))


_SURVIVAL = {"y": {"time": "time", "event": "died", "horizon": _HORIZON}}
_HELPS = KnownTrial("", (lambda x: 0.3 + _spread(x),), (lambda x: 0.6 * expit(2 * x[:, 3]),))

DESIGNS = {
    "none": KnownTrial("no effect"),
    "spread": KnownTrial("spread over twelve", (_spread,)),
    "faint_spread": KnownTrial("a faint spread", (lambda x: 0.65 * _spread(x),)),
    "step": KnownTrial("a step in one", (_step,)),
    "faint_step": KnownTrial("a faint step", (lambda x: 0.65 * _step(x),)),
    "corner": KnownTrial(
        "a corner", (lambda x: 0.6 * ((x[:, 0] > -0.4) & (x[:, 1] > -0.5)) - 0.27,)
    ),
    "chequer": KnownTrial("a chequer", (lambda x: 0.3 * np.sign(x[:, 0] * x[:, 1]),)),
    "one_sided": KnownTrial("helps half, harms no one", (lambda x: 0.4 * (x[:, 0] > 0),)),
    "jumpy": KnownTrial("no effect, trees of depth 3", options={"policies": "tree", "depth": 3}),
    "four_arms": KnownTrial("four arms", (_step, _spread, _nothing)),
    "clusters": Clustered("clusters", (_step,), options={"cluster": "site"}),
    "weights": Weighted("sampling weights", (_step,), options={"weights": "weight"}),
    "confounded": Confounded("confounded arms", (_spread,), options={"probabilities": None}),
    "rare_events": RareEvents("rare events", (_step,)),
    "censored": LostToFollowUp("censored survival", (_step,), options={"survival": _SURVIVAL}),
    "cap": replace(_HELPS, words="a cap on the harm", options={"at_most": {"harm": 0.12}}),
    "budget": replace(_HELPS, words="a budget", options={"costs": {0: 0, 1: 1}, "budget": 0.3}),
}
