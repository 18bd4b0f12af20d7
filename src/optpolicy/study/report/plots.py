"""The figures of a study. The report's template holds their captions."""

from collections.abc import Mapping
from itertools import product
from textwrap import fill, shorten
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.common.style import (
    BAR,
    BLACK,
    BLUE,
    GREY,
    PALETTE,
    VERBATIM,
    VERMILION,
    method_label,
    method_style,
    panels,
)
from optpolicy.study.summary import GainCurve, SurvivalCurves

_MOST_BANDS = 5  # more would hide each other


def intervals(table: pd.DataFrame) -> Figure:
    """Draw every row of a result's table of intervals: what could be deployed comes first."""
    place = (table.policy != "recommended").astype(int) + (table.policy == "best") + ~table.trusted
    table = table.iloc[np.lexsort((place, pd.factorize(table.outcome)[0]))]
    rows = table.to_dict("records")
    return bars(table.assign(label=list(map(_label, rows)), colour=list(map(_colour, rows))))


def bars(table: pd.DataFrame) -> Figure:
    """Draw a panel for each outcome, with a bar for each row, and a dot if it has an estimate."""
    outcomes = [rows for _, rows in table.groupby("outcome", sort=False)]
    heights = [len(rows) + 0.5 for rows in outcomes]
    height = 0.21 * sum(heights) + 0.8 * len(heights)
    figure, axes = panels(
        len(heights),
        height=height,
        height_ratios=heights,
        gridspec_kw={"hspace": 0.08},
        squeeze=False,
    )
    for axis, rows in zip(axes[:, 0], outcomes, strict=True):
        for position, row in enumerate(rows.to_dict("records")):
            line = "-" if row["trusted"] else ":"
            ends = [row["low"], row["high"]]
            axis.plot(ends, [position] * 2, line, color=row["colour"], **BAR)
        axis.scatter(rows["estimate"], range(len(rows)), 36, rows["colour"], zorder=3)
        labels = [short(label, 40) for label in rows["label"]]
        axis.set_yticks(range(len(rows)), labels, **VERBATIM)
        axis.set_ylim(len(rows) - 0.4, -0.6)
        first = rows.iloc[0]
        title = f"{first['role'].capitalize()} outcome, {100 * first['confidence']:.4g}% intervals"
        axis.set_title(title, loc="left")
        axis.set_xlabel(short(first["outcome_name"], 70), **VERBATIM)
        axis.grid(axis="y", visible=False)
    return figure


def frontier(
    caps: FloatArray, curves: FloatArray, asked: list[float], names: tuple[str, str]
) -> Figure:
    """Draw the certified, estimated and possible best values as steps: no rule lies between two."""
    figure, axis = panels(height=3.4)
    certified, estimate, possible = curves
    low, high = certified[:-1], possible[1:]  # what holds between two caps
    both = np.concatenate([certified, possible])
    away = np.nanmin(both) if np.nanmean(possible - certified) >= 0 else np.nanmax(both)
    pale = np.where(np.isnan(low), away, np.nan)
    for baseline, alpha, label in ((low, 0.25, "band"), (pale, 0.08, None)):
        edges = np.repeat(caps, 2)[1:-1], np.repeat(baseline, 2), np.repeat(high, 2)
        axis.fill_between(*edges, color=BLUE, alpha=alpha, lw=0, label=label)
    axis.step(caps, estimate, where="post", color=BLUE, label="best in this trial")
    for number, limit in enumerate(asked):
        axis.axvline(limit, color=VERMILION, ls="--", label=None if number else "your limit")
    axis.set_xlabel(fill(names[0], 80), **VERBATIM)
    axis.set_ylabel(fill(names[1], 40), **VERBATIM)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def landscape(
    points: FloatArray,
    plausible: BoolArray,
    fitted: FloatArray,
    everyone: Mapping[str, FloatArray],
    names: tuple[str, str],
) -> Figure:
    """Draw each policy at its (primary, subsidiary) estimates, and mark the plausible optima.

    `everyone` has each arm's estimates, lower limits and upper limits, as [3, 2].
    """
    figure, axis = panels(height=4.0)
    groups = ((~plausible, "#BBBBBB", "worse than the best"), (plausible, BLUE, "may be the best"))
    for rows, colour, label in groups:
        if rows.any():
            axis.scatter(*points[rows].T, 12, colour, lw=0, alpha=0.7, label=label, rasterized=True)
    arms, lows, highs = np.stack(list(everyone.values()), axis=1)
    axis.hlines(arms[:, 1], lows[:, 0], highs[:, 0], GREY, lw=0.7)
    axis.vlines(arms[:, 0], lows[:, 1], highs[:, 1], GREY, lw=0.7)
    axis.scatter(*arms.T, 45, "none", marker="s", edgecolors=BLACK, label="one arm for everyone")
    axis.scatter(*fitted, 130, VERMILION, marker="*", edgecolors="white", label="did best here")
    axis.margins(0.1)
    for label, point in zip(everyone, arms, strict=True):
        _annotate(axis, label, point)
    axis.set_xlabel(fill(names[0], 80), **VERBATIM)
    axis.set_ylabel(fill(names[1], 45), **VERBATIM)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def gain_curve(curve: GainCurve, outcome: str) -> Figure:
    """Draw the gain over the base arm against the share treated or, with costs, the mean cost."""
    figure, axis = panels(height=3.6)
    spent, gain = curve.costs or curve.shares, curve.gain
    axis.axhline(0, color=BLACK, lw=0.8)
    axis.fill_between(spent, curve.low, curve.high, color=BLUE, alpha=0.2, lw=0, label="band")
    axis.plot(spent, gain, ".-", color=BLUE, ms=4, label="in the order of the score")
    axis.plot([spent[0], spent[-1]], [gain[0], gain[-1]], "--", color=GREY, label="at random")
    if curve.costs:
        axis.set_xlabel("Mean cost for each person")
    else:
        axis.set_xlabel(fill(f"Share of people moved from {curve.base}", 80), **VERBATIM)
        axis.xaxis.set_major_formatter(PercentFormatter(1))
    label = f"Gain in {outcome} over {curve.base}"
    axis.set_ylabel(fill(label, 40, max_lines=3), **VERBATIM)
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def survival(name: str, entry: SurvivalCurves) -> Figure:
    """Draw each arm's curve, with its intervals unless the arms are many."""
    figure, axis = panels(height=3.4)
    styles = product(["-", "--", ":", "-."], PALETTE)
    lines = [
        axis.step(entry.times, shares, where="post", color=colour, ls=dashes, lw=1.4)[0]
        for shares, (dashes, colour) in zip(entry.arms.values(), styles, strict=False)
    ]
    if len(lines) <= _MOST_BANDS:
        for line, limits in zip(lines, entry.limits.values(), strict=True):
            axis.fill_between(
                entry.times, *limits, step="post", color=line.get_color(), alpha=0.15, lw=0
            )
    axis.set_xlim(0, entry.times[-1])
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    axis.set_title(shorten(name, 80), loc="left", **VERBATIM)
    axis.set_xlabel("Time since the start of follow-up")
    axis.set_ylabel("Free of the event")
    labels = [label[:40] for label in entry.arms]
    for text in figure.legend(lines, labels, loc="outside right upper", title="Arm").get_texts():
        text.set_parse_math(False)
    return figure


def _annotate(axis: Axes, label: str, point: FloatArray) -> None:
    """Label a point on its side towards the middle, so that the text stays inside the axes."""
    side = 1 if point[0] < np.mean(axis.get_xlim()) else -1
    axis.annotate(
        short(label, 30),
        (point[0], point[1]),
        (7 * side, 5),
        textcoords="offset points",
        ha="left" if side > 0 else "right",
        fontsize=8,
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 1},
        **VERBATIM,
    )


def _label(row: Mapping[Any, Any]) -> str:
    if row["policy"].startswith("everyone"):
        return row["policy"]
    if row["policy"] != "best":
        return f"{row['policy']} rule"
    method = f", {method_label(row['method'])}" * (row["role"] != "primary")
    return f"best {row['best_of']}{method}" + " (do not use)" * (not row["trusted"])


def _colour(row: Mapping[Any, Any]) -> str:
    if row["policy"] == "best":
        return method_style(row["method"])["color"]
    return GREY if row["policy"].startswith("everyone") else BLACK


def short(text: str, most: int) -> str:
    """Return a label of at most so many letters."""
    return text if len(text) <= most else text[: most - 1] + "…"
