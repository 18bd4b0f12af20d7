"""The rules that four fifths of a trial teach, with the weights that judge them on all of it."""

from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.inference.evidence.evidence import Progress
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.staged.catalogue import StagedCatalogue, StagedRule
from optpolicy.inference.staged.stages import PARTS, draw_stages, staged_weights, stepping_stones
from optpolicy.policies.learning.forms import Follower
from optpolicy.policies.learning.terms import label_groups, terms_over
from optpolicy.policies.restrictions import Filling
from optpolicy.rules.score import Picked, picks, rounded
from optpolicy.rules.tree import Branch, Leaf, Node
from optpolicy.study.demands import Demands
from optpolicy.study.learning.forecasts import Forecaster, StageForecast
from optpolicy.study.learning.pricing import Loads, PriceChains
from optpolicy.study.options.rules import SCORE, TREE
from optpolicy.study.spec import SCORE_STREAM, Study
from optpolicy.study.trial import Trial

_SOME = 10_000  # people on whom prices are set and simple rules are sought


class Learned:
    """What was learned. `stage` is each row's fifth, of which the rules have not seen the last.

    `gain` is the final score, over the `base` arm. `forecasts` [rows, arms] are each row's gains as
    predicted by the last stage that had not seen it, or zeros.
    """

    def __init__(
        self, trial: Trial, study: Study, demands: Demands, filling: Filling, progress: Progress
    ) -> None:
        rng, rows = np.random.default_rng([study.seed, SCORE_STREAM]), len(trial.arms)
        self._study, self._arms, self._weights = study, len(trial.labels), trial.unit_weights
        self._menu = menu = PriceChains(study, demands, rows, self._arms)
        order, self.stage = _stages(trial, study, rng)
        self._some = order if study.min_leaf_share else order[:_SOME]
        self._forecaster = Forecaster(trial, study, demands, filling, menu.measured, rng)
        *earlier, last = stages = list(self._forecaster.stages(order, self.stage, progress))
        assert last is not None
        self._last, self.gain, self.base = last, last.gain, last.base
        self.forecasts = np.zeros((rows, self._arms))
        for parts, forecast in enumerate(stages, 1):
            if forecast:
                self.forecasts[self.stage == parts] = forecast.tables[0][self.stage == parts]
        self.rules: list[StagedRule] = []
        self._loads: list[Loads] = []
        self._collect(earlier, progress)

    @property
    def rows_learned_from(self) -> int:
        """The number of rows before the last fifth."""
        return int((self.stage < PARTS - 1).sum())

    def catalogue(self, scores: Scores) -> StagedCatalogue:
        """Return the arms and the learned rules, as these scores estimate them."""
        gains, rows = scores.weighted(self._last.tables[0]), np.arange(scores.rows)
        promises = [
            gains[rows, own].mean()
            for own in (*range(self._arms), *(rule.picks for rule in self.rules))
        ]
        return StagedCatalogue(scores, self.stage, self.rules, self._chain(), np.array(promises))

    def nearest(self, row: int) -> Node:
        """Return the tree of depth 2 that comes nearest to one of the catalogue's learned rules."""
        return self.tree(2, self._loads[row - self._arms])

    def tree(self, depth: int, loads: Loads | None = None) -> Node:
        """Return the tree that best follows the predicted gains, less any charges."""
        return self._follower.tree(self._menu.net(self._last, loads or {})[self._some], depth)

    def _collect(self, earlier: list[StageForecast | None], progress: Progress) -> None:
        """Keep the rules that differ from each other and from the arms, the dearest first."""
        menu, known, kept = self._menu, set(), []
        loads = [menu.loads(own, self._some, self._weights) if own else [] for own in earlier]
        nothing = np.zeros_like(self.forecasts)
        for index, own in enumerate(final := menu.loads(self._last, self._some, self._weights)):
            progress("Pricing the rules", index / len(final))
            chosen, node = self._rule(own)
            if not np.ptp(chosen) or hash(chosen.tobytes()) in known or not self._is_large(chosen):
                continue
            known.add(hash(chosen.tobytes()))
            nets = [
                menu.net(forecast, each[index]) if forecast else nothing
                for forecast, each in zip(earlier, loads, strict=True)
            ]
            weights = staged_weights(self.stage, self._weights, stepping_stones(nets), chosen)
            kept.append((own, StagedRule(chosen, weights.astype(np.float32), cache(node))))
        if len(menu.chains) == 1:
            (cap,) = menu.chains[0]
            kept.sort(key=lambda each: -cap.sign * each[0].get(cap.outcome, 0.0))
        self._loads, self.rules = [own for own, _ in kept], [rule for _, rule in kept]

    def _rule(self, loads: Loads) -> tuple[IntArray, Callable[[], Node]]:
        """Return the arms that the rule at these charges picks, and what makes its tree."""
        net, study = self._menu.net(self._last, loads), self._study
        others = np.delete(np.arange(self._arms, dtype=np.int8), self.base)
        chosen = np.append(others, np.int8(self.base))[picks(net[:, others], 0)]
        tree = None
        if study.policies != SCORE:
            values, priced = net[self._some], bool(loads)
            tree = simple_rule(self._follower, values, study, self._last.error, priced)
            if tree is None and not self._is_large(chosen):
                tree = self.tree(2, loads)
        if tree is None:
            return chosen, partial(self._by_score, loads, chosen)
        return tree.predict(self._forecaster.people).astype(np.int8), lambda: tree

    def _by_score(self, loads: Loads, chosen: IntArray) -> Node:
        """Return the rule that asks the score about each arm that someone gets."""
        menu, others = self._menu, np.delete(np.arange(self._arms), self.base)
        score = self._last.net_of({k: load for k, load in loads.items() if k != menu.known})
        hurdles = rounded(loads.get(menu.known, 0.0) * menu.extra(self.base)[others])
        node: Node = Leaf(self.base)
        for place, arm in reversed(list(enumerate(others.tolist()))):
            if share := self._shares(chosen)[arm]:
                asked = Picked(score, place, tuple(hurdles.tolist()), round(float(share), 3))
                node = Branch((asked,), Leaf(arm), node)
        return node

    def _chain(self) -> IntArray | None:
        """A chain on the arms' cost starts at the cheapest arm, and of two ends at the other."""
        if len(self._menu.chains) != 1 or not self.rules:
            return None
        rules = list(range(self._arms, self._arms + len(self.rules)))
        if self._menu.measured:
            return np.array(rules)
        return np.array([self.base, *rules, *[1 - self.base] * (self._arms == 2)])

    def _shares(self, chosen: IntArray) -> FloatArray:
        return np.bincount(chosen, self._weights, self._arms) / len(chosen)

    def _is_large(self, chosen: IntArray) -> bool:
        shares = self._shares(chosen)
        return bool(shares[shares > 0].min() >= self._study.min_leaf_share - 1e-6)

    @cached_property
    def _follower(self) -> Follower:
        return follower_of(self._forecaster, self._last, self._some)


def follower_of(forecaster: Forecaster, forecast: StageForecast, rows: IntArray) -> Follower:
    """Return the search for trees on some rows. Labels are grouped by the gain that varies most."""
    people, typed = forecaster.people, forecaster.as_typed
    some, gains = people.iloc[rows], forecast.tables[0][rows]
    groups = label_groups(some, typed, gains[:, gains.var(axis=0).argmax()])
    terms, weights = [*terms_over(people, typed), *groups], forecaster.trial.unit_weights[rows]
    return Follower(some, weights, terms, forecaster.study.min_leaf_share)


def simple_rule(
    follower: Follower, values: FloatArray, study: Study, error: float, priced: bool = False
) -> Node | None:
    """Return the tree that stands for the predicted `values`, if the study takes one."""
    if study.policies == TREE:
        return follower.tree(values, study.depth or 2)
    return None if study.policies == SCORE else follower.simplest(values, error, priced)


def _stages(trial: Trial, study: Study, rng: np.random.Generator) -> tuple[IntArray, IntArray]:
    """A further subsidiary outcome changes no row's fifth, and nor does a mirrored primary one."""
    primary, *others = (own.keys for own in trial.outcomes)
    columns = [
        *trial.regressors().T,
        *(study.signs[0] * key for key in primary),
        trial.unit_weights,
    ]
    later = [key for own in others for key in own]
    return draw_stages(columns, later, trial.arms, trial.clusters, rng)
