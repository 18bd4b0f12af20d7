"""The share of the possible gain that each learner's rule loses, on twenty designs.

Sixteen take eight response surfaces of ACIC 2016, with each effect centred on 0: once with the
published, confounded arms, and once randomised with eight times the noise. Four are made up.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.common.memory import peak_mib
from optpolicy.experiments.benchmarks.acic import published
from optpolicy.experiments.benchmarks.measure import Comparison
from optpolicy.experiments.learned_rules.designs import DESIGNS
from optpolicy.experiments.learned_rules.runs import prepared, share_lost
from optpolicy.study.api import infer
from optpolicy.study.demands import Demands
from optpolicy.study.search import search_for

_TRIALS = 3  # of each design: the mean share lost is then known to about ±.02
_SURFACES, _ROWS, _NOISE = (1, 4, 5, 6, 7, 8, 9, 10), 3_500, 8.0  # 2 and 3 have a constant effect
_MADE_UP, _MADE_UP_ROWS, _FRESH = ("spread", "step", "corner", "chequer"), 4_000, 10_000
_PAIRS = [
    ("The default rule", "causal forest", "at most .16, and less than the forest"),
    ("The default rule", "boosting for each arm", ""),
    ("The default rule", "the best stump", ""),
    ("A tree of depth 2", "DRPolicyTree, depth 2", "less than the peer"),
    ("A tree of depth 3", "DRPolicyTree, depth 3", "less than the peer"),
]


@dataclass(frozen=True, eq=False)
class _Case:
    """A `table` with its `arm` and `y`, and `fresh` people whose true `effects` are known."""

    group: str
    table: pd.DataFrame
    randomised: bool
    fresh: pd.DataFrame
    effects: FloatArray


def twenty_designs(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Give every learner the same trials. The designs have one size, and no larger scale."""
    if scale > 1:
        return []
    runs, refused = [], 0
    for case in (case for _ in range(_TRIALS) for case in _cases(rng)):
        means = np.column_stack([0 * case.effects, case.effects])
        try:
            picks = dict(_ours(case)) | dict(_peers(case))
        except InputError:  # in one surface, half of the people are never treated
            refused += 1
            continue
        runs.append({"group": case.group} | {k: share_lost(means, own) for k, own in picks.items()})
    lost = pd.DataFrame(runs).set_index("group")
    by_group, size = lost.groupby("group", sort=False).mean(), f"20 designs, {_TRIALS} trials each"

    def compared(ours: str, peer: str, target: str) -> Comparison:
        groups = (
            f"{name} {row[ours]:.2f} and {row[peer]:.2f}" for name, row in by_group.iterrows()
        )
        error = (lost[ours] - lost[peer]).sem()
        note = f"{'; '.join(groups)}. The difference has a standard error of {error:.3f}."
        note += f" Left out for all: {refused} trials that we refuse." * bool(refused)
        own, theirs = lost[ours].mean(), lost[peer].mean()
        return Comparison(ours, size, "share lost", own, peak_mib(), peer, theirs, target, note)

    return [compared(*pair) for pair in _PAIRS]


def _cases(rng: np.random.Generator) -> Iterator[_Case]:
    people, sets = published()
    for randomised in (False, True):
        for drawn in (sets[number - 1] for number in _SURFACES):
            effects = (drawn.mu1 - drawn.mu0).to_numpy()
            effects = effects - effects.mean()
            arms = rng.integers(2, size=len(drawn)) if randomised else drawn.z
            noise = rng.normal(0, _NOISE if randomised else 1, len(drawn))
            table = people.assign(arm=arms, y=drawn.mu0 + arms * effects + noise)
            seen, fresh = np.split(rng.permutation(len(drawn)), [_ROWS])
            group = "Noisy trials" if randomised else "Confounded"
            yield _Case(group, table.iloc[seen], randomised, people.iloc[fresh], effects[fresh])
    for known in map(DESIGNS.__getitem__, _MADE_UP):
        table, others = known.draw(_MADE_UP_ROWS, rng)[0], known.people(_FRESH, rng)
        yield _Case("Made up", table, True, others, np.diff(known.means(others)["y"])[:, 0])


def _ours(case: _Case) -> Iterator[tuple[str, IntArray]]:
    """Trees of both depths follow one learner, so they share its fit."""
    options: dict[str, Any] = {"treatment": "arm", "primary": "y", "covariates": list(case.fresh)}
    options |= {"probabilities": {0: 0.5, 1: 0.5} if case.randomised else None, "draws": 200}
    trial, study = prepared(case.table, options | {"policies": "tree"})
    search = search_for(trial, study).taught(trial, Demands.of(study, trial))
    assert search.learned is not None
    rules = {
        "The default rule": infer(case.table, **options).policy,
        "the best stump": infer(case.table, **options, policies="stump").policy,
        **{f"A tree of depth {d}": search.rule(search.learned.tree(d)) for d in (2, 3)},
    }
    labelled = case.fresh.astype(
        dict.fromkeys(case.fresh.select_dtypes(exclude="number"), "category")
    )
    return ((name, rule.choices(labelled)) for name, rule in rules.items())


def _peers(case: _Case) -> Iterator[tuple[str, IntArray]]:
    """All get boosted models of the outcome, and the probabilities' model only if it is needed."""
    from econml.dml import CausalForestDML
    from econml.policy import DRPolicyTree
    from lightgbm import LGBMClassifier, LGBMRegressor
    from sklearn.dummy import DummyClassifier

    both = pd.get_dummies(pd.concat([case.table[list(case.fresh)], case.fresh])).to_numpy(float)
    (x, fresh), y, arms = np.split(both, [len(case.table)]), case.table.y, case.table.arm
    quiet: dict[str, Any] = {"n_jobs": 1, "verbose": -1, "random_state": 0, "num_leaves": 8}
    outcome = LGBMRegressor(**quiet)
    chance = DummyClassifier() if case.randomised else LGBMClassifier(learning_rate=0.05, **quiet)
    forest = CausalForestDML(
        model_y=outcome,
        model_t=chance,
        discrete_treatment=True,
        cv=3,
        n_estimators=200,
        max_features=0.4,
        inference=False,
        n_jobs=1,
        random_state=0,
    )
    yield "causal forest", 1 * (forest.fit(y, arms, X=x).effect(fresh) > 0)
    each = [outcome.fit(x[arms == arm], y[arms == arm]).predict(fresh) for arm in (0, 1)]
    yield "boosting for each arm", np.argmax(each, axis=0)
    for depth in (2, 3):
        tree = DRPolicyTree(
            model_regression=outcome, model_propensity=chance, max_depth=depth, cv=3, random_state=0
        )
        yield f"DRPolicyTree, depth {depth}", tree.fit(y, arms, X=x).predict(fresh)
