"""What the intervals do on one simulated trial."""

import numpy as np
import pandas as pd

from optpolicy.experiments.coverage.runs import simulate
from optpolicy.experiments.thresholds.truth import curves
from optpolicy.inference.analysis import intervals
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.results import Analysis
from optpolicy.rules.tree import Branch


def bands(
    scenario: str, rows: int, draws: int, alpha: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Return each threshold's truth, estimates and margins, and which methods keep it."""
    truth = curves([scenario])
    analysis = _analyse(scenario, rows, draws, alpha, rng)
    found = analysis.bands
    rules = [found.policy(row) for row in range(len(found.estimates))]
    cuts = [rule.conditions[0].cut if isinstance(rule, Branch) else None for rule in rules]
    table = pd.DataFrame(
        {
            "threshold": np.array(cuts, dtype=float).round(6),
            "primary_estimate": found.estimates[:, 0],
            "primary_margin": found.t * found.errors[:, 0],
            "subsidiary_estimate": found.estimates[:, 1],
            "subsidiary_margin": found.u * found.errors[:, 1],
            "kept_two_stage": found.kept,
            "kept_contrast": found.plausible,
        }
    )
    for method, interval in analysis.subsidiary[0].intervals.items():
        table[f"low_{method}"], table[f"high_{method}"] = interval.low, interval.high
    return truth.merge(table, on="threshold").round(5)


def region(
    scenario: str, rows: int, draws: int, alpha: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the edge of the feasible pairs (t, u), the pair `joint` takes, and `two_stage`'s."""
    result = _analyse(scenario, rows, draws, alpha, rng).subsidiary[0]
    edge = result.region
    assert edge is not None
    points = [("edge", *point) for point in zip(edge.t, edge.u, edge.widths, strict=True)]
    points.append(("joint", *edge.chosen, result.intervals["joint"].width))
    points.append(("two_stage", *edge.two_stage, result.intervals["two_stage"].width))
    return pd.DataFrame(points, columns=["point", "t", "u", "width"]).round(6)


def _analyse(
    scenario: str, rows: int, draws: int, alpha: float, rng: np.random.Generator
) -> Analysis:
    run = simulate(scenario, rows, rng)
    sample = run.fit.scores, run.contexts, run.policies
    return intervals(listed_evidence(*sample, rng=rng, draws=draws, repeated=True), alpha)
