"""The cost of searching and of inference, on synthetic trials."""

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.memory import peak_mib
from optpolicy.experiments.benchmarks.measure import Comparison, timed
from optpolicy.inference.analysis import intervals
from optpolicy.inference.listed.bootstrap import Bootstrap, normals
from optpolicy.inference.listed.catalogue import ListedCatalogue
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.registry import policy_class
from optpolicy.policies.rule_class import RuleClass

_DRAWS = 1000
_IST_ROWS = 19_285


def bootstrap(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Draws of both outcomes under 501 thresholds, beside one multiplier for each row."""
    frame = pd.DataFrame({"x": rng.uniform(-1, 1, 8_000 * scale)})
    cuts, scores = np.linspace(-1, 1, 501), _scores(frame, rng)
    rules = policy_class("threshold", frame, 2, {"x": cuts})
    catalogue = ListedCatalogue(rules, rules.grid.encode(frame), Scores(scores))

    def by_cell() -> list[object]:
        draws = Bootstrap(catalogue, _DRAWS, rng)
        return [draws.outcome(k).rows(slice(None)) for k in range(2)]

    def dense() -> list[object]:
        treated, single = frame.to_numpy() > cuts, scores.astype(np.float32)
        multipliers = normals(rng, _DRAWS, len(frame))
        chosen = (np.where(treated, single[:, 1:, k], single[:, :1, k]) for k in range(2))
        return [multipliers @ (each - each.mean(axis=0)) for each in chosen]

    ours, peak = timed(by_cell, 7)[1], peak_mib()
    return [
        Comparison(
            "Bootstrap of 501 thresholds",
            f"{len(frame):,} rows, {_DRAWS:,} draws, 2 outcomes",
            "seconds",
            ours,
            peak,
            "dense multiplier product",
            timed(dense, 3)[1],
            "at least 20×, and hardly growing with the rows",
            "Both use single precision and the same normals. Neither makes the standard errors.",
        )
    ]


def tree_search(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """The best tree of depth 2, beside pystreed given the same splits. The optima must agree."""
    frame = pd.DataFrame(rng.normal(size=(20_000 * scale, 5)))
    rewards = _scores(frame, rng)[:, :, 0]
    rules = policy_class("tree", frame, 2, 32)
    contexts = rules.grid.encode(frame)
    rule, ours = timed(lambda: rules.argmax(contexts, rewards), 7)
    peak, rows = peak_mib(), np.arange(len(frame))
    actions, theirs = _pystreed(contexts, rewards)
    values = [rewards[rows, each].mean() for each in (rule.predict(contexts), actions)]
    if abs(values[0] - values[1]) > 1e-9:
        raise RuntimeError(f"Our best tree is worth {values[0]}, and pystreed's {values[1]}.")
    return [
        Comparison(
            "Exact search of depth-2 trees",
            f"{len(frame):,} rows, 5 covariates, 32 cuts",
            "seconds",
            ours,
            peak,
            "pystreed",
            theirs,
            "at least 20×, with the same optimum",
            "The same optimum. Neither time includes binning.",
        )
    ]


def tree_inference(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """All four intervals over a million trees, on a trial shaped like the stroke trial."""
    rows = _IST_ROWS * scale
    frame = pd.DataFrame(rng.normal(size=(rows, 3))).assign(
        sex=rng.random(rows) < 0.5, alert=rng.random(rows) < 0.75
    )
    rules = policy_class("tree", frame, 2, 25)
    return [_whole("depth-2 trees", rules, frame, rng, "at 19,285 rows: about 60 s, under 2 GiB")]


def stump_inference(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """All four intervals over stumps, on up to a million rows."""
    frame = pd.DataFrame(rng.normal(size=(100_000 * scale, 5)))
    rules = policy_class("stump", frame, 2)
    return [_whole("stumps", rules, frame, rng, "at a million rows: under 2 GiB")]


def _whole(
    name: str, rules: RuleClass, frame: pd.DataFrame, rng: np.random.Generator, target: str
) -> Comparison:
    scores = Scores(_scores(frame, rng))
    analysis, seconds = timed(
        lambda: intervals(
            listed_evidence(scores, rules.grid.encode(frame), rules, rng=rng, repeated=True)
        )
    )
    size = f"{len(frame):,} rows, {analysis.policies:,} distinct policies"
    return Comparison(f"Intervals over {name}", size, "seconds", seconds, peak_mib(), target=target)


def _scores(frame: pd.DataFrame, rng: np.random.Generator) -> FloatArray:
    """Return scores of two arms and two outcomes, with a weak effect of the first covariate."""
    scores = rng.normal(size=(len(frame), 2, 2))
    scores[:, 1] += 0.1 * frame.iloc[:, [0]].to_numpy()
    return scores


def _pystreed(contexts: IntArray, rewards: FloatArray) -> tuple[IntArray, float]:
    """Return the actions of pystreed's best tree, and the time of its fit."""
    from pystreed import STreeDInstanceCostSensitiveClassifier

    splits = np.hstack([column[:, None] > np.arange(column.max()) for column in contexts.T])
    features, costs = splits.astype(np.int32), rewards.max(axis=1, keepdims=True) - rewards
    model = STreeDInstanceCostSensitiveClassifier(max_depth=2)
    _, seconds = timed(lambda: model.fit(features, costs))
    return model.predict(features), seconds
