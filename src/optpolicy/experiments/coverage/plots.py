"""Coverage and width of each method, case by case."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from optpolicy.common.style import BLACK, GREY, method_label, method_style, panels

METHODS = (
    "contrast",
    "joint",
    "two_stage",
    "one_step",
    "sample_split",
    "anytime",
    "robust_mean",
    "known_optimum",
)
_TITLES = {
    "non_unique": "Non-unique optimum",
    "no_margin": "Unique, no margin",
    "margin": "Unique, with margin",
    "three_dimensional": "Three covariates",
    "no_effect": "No effect at all",
    "harm_only": "Harm without benefit",
    "tied_arms": "Two arms tied",
    "rare_harm": "1% binary harm",
    "log_normal": "Log-normal outcomes",
    "log_normal_cost": "Log-normal subsidiary",
    "clustered": "Clusters of 20",
    "confounded": "Estimated probabilities",
    "wrong_model": "Wrong outcome model",
    "few_buyers": "Revenue from 1% buyers",
    "uneven_costs": "Log-normal, one arm thrice the other",
    "narrow_winner": "One arm is slightly better",
    "rare_under_the_rule": "A harm that is rare under the rule",
    "many_sites": "Many sites that confound",
    "censored": "Censored survival times",
    "adjusted": "Covariates that only adjust",
    "propensity_model": "The user's own propensity model",
    "factorial": "Factorial design",
    "learned_score": "Rules on a learned score",
    "gaps": "Missing subsidiary outcomes",
    "dropout": "Dropout after a side effect",
    "rare_harm_missing": "1% harm, 60% missing",
    "rare_harm_censored": "1% harm, 60% censored",
    "competing": "Competing events",
    "few_treated_clusters": "A fifth of the clusters treated",
    "log_normal_clusters": "Log-normal clusters of 5",
    "confounding_clusters": "Sites as clusters and confounders",
}


def title(scenario: str) -> str:
    """Return a scenario's name as a heading."""
    return _TITLES.get(scenario, scenario.rpartition(":")[2].replace("_", " ").capitalize())


def error_bars(table: pd.DataFrame) -> np.ndarray:
    """Return the distances from the coverage to the ends of its Monte Carlo interval."""
    return np.array([table.coverage - table.coverage_low, table.coverage_high - table.coverage])


def coverage(table: pd.DataFrame) -> Figure:
    """Draw each method's coverage, with a panel for each scenario."""
    groups = table.groupby("scenario", sort=False)
    figure, axes = panels(1, len(groups), height=3.5, sharey=True, squeeze=False)
    for axis, (scenario, own) in zip(axes[0], groups, strict=True):
        _coverage(axis, own, [*METHODS, "primary"])
        axis.set_title(title(scenario))
    keys = [Line2D([], [], color=GREY, linestyle="--", linewidth=1, label="nominal level")]
    if table.talk_coverage.notna().any():
        keys.append(Line2D([], [], **_TALK, label="the talk's coverage (in brackets)"))
    figure.legend(handles=keys, loc="outside lower center", ncols=2)
    return figure


def widths(table: pd.DataFrame) -> Figure:
    """Draw each method's mean width, with a panel for each scenario."""
    groups = table.groupby("scenario", sort=False)
    figure, axes = panels(1, len(groups), height=3.1, sharey=True, squeeze=False)
    for axis, (scenario, own) in zip(axes[0], groups, strict=True):
        _widths(axis, own, list(METHODS))
        axis.set_title(title(scenario))
    figure.supxlabel("Hollow bars: coverage below the nominal level", size=8)
    return figure


def both(table: pd.DataFrame) -> Figure:
    """Draw coverage beside width for a single case."""
    figure, (left, right) = panels(1, 2, sharey=True)
    _coverage(left, table, [*METHODS, "primary"])
    _widths(right, table, [*METHODS, "primary"])
    figure.suptitle(f"{title(table.scenario.iloc[0])}, n = {table.rows.iloc[0]:,}", size=9.5)
    return figure


_TALK: dict = {"marker": "o", "ms": 9, "mfc": "none", "mec": BLACK, "mew": 0.6, "ls": ""}


def label(method: str) -> str:
    """Return a method's name on an axis."""
    return "best primary value" if method == "primary" else method_label(method)


def _style(method: str) -> dict:
    return {"color": GREY, "marker": "p"} if method == "primary" else method_style(method)


def _by_method(axis: Axes, table: pd.DataFrame, methods: list[str]) -> pd.DataFrame:
    axis.set_yticks(range(len(methods)), map(label, methods))
    axis.set_ylim(len(methods) - 0.5, -0.8)
    axis.grid(False, axis="y")
    return table.set_index("method").loc[methods]


def _coverage(axis: Axes, table: pd.DataFrame, methods: list[str]) -> None:
    table = _by_method(axis, table, methods)
    least = min(table.coverage_low.min(), table.nominal.iloc[0] - 0.05)
    pad = 0.05 * (1 - least)
    axis.axvline(table.nominal.iloc[0], color=GREY, linestyle="--", linewidth=1)
    axis.plot(table.talk_coverage, range(len(methods)), **_TALK)
    for y, (method, row) in enumerate(table.iterrows()):
        axis.errorbar(row.coverage, y, xerr=error_bars(table)[:, [y]], **_style(method))
        talk = "" if np.isnan(row.talk_coverage) else f"\n({row.talk_coverage:.3f})"
        place = axis.get_yaxis_transform()
        axis.text(1.02, y, f"{row.coverage:.3f}{talk}", transform=place, va="center", size=7)
    axis.set(xlim=(least - pad, 1 + pad), xlabel="Coverage")


def _widths(axis: Axes, table: pd.DataFrame, methods: list[str]) -> None:
    table = _by_method(axis, table, methods)
    colours = [_style(method)["color"] for method in methods]
    faces = np.where(table.coverage_high < table.nominal, "white", colours)
    bars = axis.barh(range(len(methods)), table.width, 0.65, color=faces, edgecolor=colours)
    axis.bar_label(bars, fmt="%#.3g", padding=3, size=7)
    axis.set(xlim=(0, 1.28 * table.width.max()), xlabel="Mean width")
