"""Finite populations, so that the true value of any rule is a mean over their people."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.experiments.scenarios import talk
from optpolicy.inference.listed.catalogue import ListedCatalogue
from optpolicy.inference.scenarios.line import NOISE, Line, effects, linked
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.scores.crossfit import cross_fit
from optpolicy.inference.scores.outcomes.base import Outcome
from optpolicy.inference.scores.outcomes.censored import Censored
from optpolicy.inference.scores.outcomes.missing import Missing
from optpolicy.inference.scores.outcomes.plain import Plain
from optpolicy.policies.base import Policy
from optpolicy.policies.registry import policy_class
from optpolicy.policies.rule_class import RuleClass

_PEOPLE = 20_000  # some forty between two of the talk's cut points
_SEEN = 0.4  # of the rare harms that go unrecorded for most


def _equal(x: FloatArray, arms: int = 2) -> FloatArray:
    return np.full((len(x), arms), 1 / arms)


@dataclass(frozen=True, eq=False)
class FinitePopulation:
    """People with covariates uniform on [−1, 1], whose `means` are [people, arms, 2].

    The two outcomes' noises have this `correlation`. The `cap` is on `sign` × the subsidiary
    outcome, and `recorded` says how that is seen, if not as it is.
    """

    means: Callable[[FloatArray], FloatArray]
    policies: str = "threshold"
    covariates: int = 1
    cuts: int = 99
    chances: Callable[[FloatArray], FloatArray] = _equal
    correlation: float = 0.0
    binary: bool = False
    cluster_size: int | None = None
    cap: float = np.inf
    sign: int = 1
    recorded: Callable[[FloatArray, np.random.Generator], Outcome] | None = None

    @cached_property
    def _people(self) -> FloatArray:
        rng, even = np.random.default_rng(0), np.linspace(-1, 1, 2 * _PEOPLE + 1)[1::2]
        return np.column_stack([rng.permutation(even) for _ in range(self.covariates)])

    @cached_property
    def _means(self) -> FloatArray:
        return self.means(self._people)

    @cached_property
    def rules(self) -> RuleClass:
        """The class, over even cut points."""
        frame = pd.DataFrame(self._people).rename(columns=str)
        cuts = dict.fromkeys(frame, np.linspace(-1, 1, self.cuts + 2)[1:-1])
        return policy_class(self.policies, frame, self._means.shape[1], cuts)

    @cached_property
    def _contexts(self) -> IntArray:
        return self.rules.grid.encode(pd.DataFrame(self._people).rename(columns=str))

    @cached_property
    def best(self) -> float:
        """The best primary value of a rule within the cap, or NaN if there is none."""
        catalogue = ListedCatalogue(self.rules, self._contexts, Scores(self._means))
        values, harms = (catalogue.means(self._means[:, :, k]) for k in range(2))
        return float(np.fmax.reduce(values[self.sign * harms <= self.cap], initial=np.nan))

    def value(self, rule: Policy) -> FloatArray:
        """Return a rule's true primary and subsidiary means."""
        cells = self._means.shape[1] * np.arange(_PEOPLE) + rule.predict(self._contexts)
        return np.ones(_PEOPLE) @ self._means.reshape(-1, 2).take(cells, axis=0) / _PEOPLE

    def trial(self, rows: int, rng: np.random.Generator) -> tuple[Scores, IntArray]:
        """Draw people with replacement, and return their cross-fitted scores and contexts."""
        who = rng.integers(_PEOPLE, size=rows)
        x, clusters, lots = self._people[who], None, rng.random(rows)
        normal, chances = rng.standard_normal((rows, 2)), self.chances(x[:, 0])
        if self.cluster_size:
            clusters = np.arange(rows) // self.cluster_size
            shared = rng.standard_normal((rows, 2))[clusters]
            lots, normal = lots[clusters], linked(normal, shared)
        normal[:, 1] = normal @ [self.correlation, (1 - self.correlation**2) ** 0.5]
        arms = (lots[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
        means = self._means[who, arms]
        outcomes = 1.0 * (ndtr(-normal) < means) if self.binary else means + NOISE * normal
        seed, (primary, harms) = int(rng.integers(2**32)), outcomes.T
        kinds = [Plain(primary), self.recorded(harms, rng) if self.recorded else Plain(harms)]
        fit = cross_fit(x, arms, kinds, probabilities=chances, clusters=clusters, seed=seed)
        return fit.scores, self._contexts[who]


def _from_the_talk(line: Line, cap: float = np.inf) -> FinitePopulation:
    return FinitePopulation(
        lambda x: line.means(x[:, 0]), cuts=line.points - 2, chances=line.chances, cap=cap
    )


def _nothing(x: FloatArray, arms: int = 2) -> FloatArray:
    return np.zeros((len(x), arms, 2))


def _rare(x: FloatArray) -> FloatArray:
    """A weak benefit, and the stroke trial's rates of bleeding."""
    return effects(0.02 + 0.03 * x[:, 0], np.full(len(x), 0.044)) + np.array([0.36, 0.013])


def _clear(x: FloatArray) -> FloatArray:
    """Treatment helps in two of the four boxes of a tree, more in one, and harms all alike."""
    gain = np.where(
        x[:, 0] > 0, np.where(x[:, 1] > -0.4, 0.3, -0.2), np.where(x[:, 1] > 0.4, 0.15, -0.2)
    )
    return effects(gain, np.full(len(x), 0.2))


def _mostly_missing(harms: FloatArray, rng: np.random.Generator) -> Outcome:
    return Missing(np.where(rng.random(len(harms)) < _SEEN, harms, np.nan))


def _mostly_censored(free: FloatArray, rng: np.random.Generator) -> Outcome:
    """Those who are not `free` of the event have it at a uniform time. Most are lost early."""
    event = np.where(free, 2, rng.random(len(free)))
    loss = np.where(rng.random(len(free)) < _SEEN, 2, rng.uniform(0, 0.05, len(free)))
    return Censored(np.minimum(event, loss), event < loss, 1.0, "alive")


def _log_normal(harms: FloatArray, rng: np.random.Generator) -> Outcome:
    """Turn normal noise around 1 into a log-normal cost of mean 1, of spread 2.5 in the log."""
    return Plain(np.exp(2.5 * (harms - 1) / NOISE - 2.5**2 / 2))


def _constant(*means: float) -> Callable[[FloatArray], FloatArray]:
    return lambda x: _nothing(x) + np.array(means)


@cache
def population(design: str) -> FinitePopulation:
    """Return the population of this name."""
    tie = FinitePopulation(_nothing, correlation=0.8)
    trees = partial(replace, policies="tree", covariates=2, cuts=9)
    rare = FinitePopulation(_rare, binary=True, cap=0.03)
    useless = FinitePopulation(
        lambda x: _constant(0.4, 0.02)(x) + effects(0 * x[:, 0], np.full(len(x), 0.06)),
        "stump",
        cuts=19,
        binary=True,
        cap=0.5,
    )
    return {
        "non_unique": _from_the_talk(talk.non_unique()),
        "no_margin": _from_the_talk(talk.no_margin(), cap=0.15),
        "margin": _from_the_talk(talk.margin()),
        "tie": tie,
        "binary_tie": replace(tie, means=_constant(0.4, 0.2), binary=True),
        "three_arms": replace(
            tie,
            means=partial(_nothing, arms=3),
            chances=partial(_equal, arms=3),
            policies="stump",
            cuts=19,
        ),
        "clusters": replace(tie, cluster_size=40),
        "rare": rare,
        "proportional": FinitePopulation(
            lambda x: effects(x[:, 0], np.full(len(x), 0.5)), cap=0.1525
        ),
        # Treating the top tenth brings all the harm, so most rules are just over the cap.
        "plateau": FinitePopulation(
            lambda x: effects(np.full(len(x), 0.2), np.where(x[:, 0] > 0.8, 0.5, 0.0)), cap=0.049
        ),
        "narrow_winner": FinitePopulation(
            lambda x: effects(np.full(len(x), 0.007), 0 * x[:, 0]), "stump", cuts=1, correlation=0.8
        ),
        "useless_drug": useless,
        "useless_capped": replace(useless, cap=0.06),
        # No rule meets these three caps. About two harms are seen in each arm.
        "unmet_missing": FinitePopulation(
            _constant(0.4, 0.00125), binary=True, cap=0.001125, recorded=_mostly_missing
        ),
        "unmet_censored": FinitePopulation(
            _constant(0.4, 0.99875), binary=True, cap=-0.998875, sign=-1, recorded=_mostly_censored
        ),
        "unmet_skewed": FinitePopulation(_constant(0, 1), cap=0.99, recorded=_log_normal),
        "trees_clear": trees(FinitePopulation(_clear, cap=0.085)),
        "trees_tie": trees(tie),
        "trees_rare": trees(rare),
        "million_trees": replace(tie, policies="tree", covariates=8, cuts=9),
    }[design]
