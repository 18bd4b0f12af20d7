"""The scenarios' true curves, and how the intervals come about on one simulated trial."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optpolicy.common.style import BLACK, GREY, method_label, method_style, panels
from optpolicy.experiments.coverage.plots import title

_KEEPERS = ("two_stage", "contrast")


def curves(table: pd.DataFrame) -> Figure:
    """Draw Φ over Ψ against the threshold, with a column for each scenario."""
    groups = table.groupby("scenario", sort=False)
    figure, axes = panels(2, len(groups), height=4.2, sharex=True, squeeze=False)
    for (top, bottom), (scenario, own) in zip(axes.T, groups, strict=True):
        best = own[own.optimal]
        for axis, outcome in ((top, "primary"), (bottom, "subsidiary")):
            axis.plot(own.threshold, own[outcome], color=GREY, label="all thresholds")
            axis.plot(best.threshold, best[outcome], "o", color=BLACK, label="optimal thresholds")
        low, high = (f"{round(end, 4) + 0:g}" for end in best.subsidiary.agg(["min", "max"]))
        top.set_title(title(scenario))
        bottom.set_title(f"target {low}" if low == high else f"target [{low}, {high}]", size=8.5)
        bottom.set_xlabel("Threshold")
    figure.align_ylabels()
    axes[0, 0].set_ylabel("Primary mean Φ")
    axes[1, 0].set_ylabel("Subsidiary mean Ψ")
    figure.legend(*top.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def stages(table: pd.DataFrame) -> Figure:
    """Draw the first stage, the second stage, and the intervals that result."""
    figure, (first, second, result) = panels(1, 3, height=3.9, width_ratios=[3, 3, 1.1])
    for axis, outcome in ((first, "primary"), (second, "subsidiary")):
        _band(axis, table, outcome)
    bar = (table.primary_estimate - table.primary_margin).max()
    first.axhline(bar, color=BLACK, linestyle=":", linewidth=1, label="best lower bound")
    first.set(title="Stage 1: keep what may be best", ylabel="Primary mean Φ")
    second.set(title="Stage 2: span those kept", ylabel="Subsidiary mean Ψ")
    result.sharey(second)
    methods = [*_KEEPERS, "one_step"]
    for x, method in enumerate(methods):
        ends = table.iloc[0][[f"low_{method}", f"high_{method}"]]
        result.plot([x, x], ends, color=method_style(method)["color"], marker="_", ms=8, lw=2)
    target = table.subsidiary[table.optimal]
    result.axhspan(target.min(), target.max(), facecolor="#DDDDDD", edgecolor=GREY, label="target")
    result.set_xticks(
        range(len(methods)), map(method_label, methods), rotation=45, ha="right", size=8
    )
    result.set(xlim=(-0.6, len(methods) - 0.4), title="Intervals")
    result.tick_params(labelleft=False)
    result.grid(False, axis="x")
    figure.legend(
        handles=first.get_legend_handles_labels()[0] + result.get_legend_handles_labels()[0],
        loc="outside lower center",
        ncols=3,
    )
    return figure


def region(table: pd.DataFrame) -> Figure:
    """Draw the feasible pairs (t, u), and the width along their edge."""
    figure, (pairs, widths) = panels(1, 2, sharex=True)
    edge = table[table.point == "edge"].sort_values("t")
    top = table.u.max() + 0.1
    pairs.fill_between(edge.t, edge.u, top, color="#DDDDDD", label="jointly feasible pairs")
    for axis, column in ((pairs, "u"), (widths, "width")):
        axis.plot(edge.t, edge[column], color=GREY, label="their simulated edge")
        for method in ("two_stage", "joint"):
            own = table[table.point == method]
            style = {"label": method_label(method), **method_style(method)}
            axis.plot(own.t, own[column], ls="", ms=7, **style)
        axis.set_xlabel("First-stage critical value t")
    pairs.set(ylabel="Second-stage critical value u", ylim=(None, top))
    widths.set_ylabel("Width of the interval")
    figure.legend(*pairs.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _band(axis: Axes, table: pd.DataFrame, outcome: str) -> None:
    estimate, margin = table[f"{outcome}_estimate"], table[f"{outcome}_margin"]
    band = table.threshold, estimate - margin, estimate + margin
    axis.plot(table.threshold, table[outcome], color=BLACK, linewidth=0.9, label="truth")
    axis.fill_between(*band, color="#BBBBBB", linewidth=0, label="band for all thresholds")
    for method in _KEEPERS:
        colour, kept = method_style(method)["color"], table[f"kept_{method}"]
        label = f"kept by {method_label(method)}"
        axis.fill_between(*band, where=kept, color=colour, linewidth=0, label=label)
    axis.set_xlabel("Threshold")
