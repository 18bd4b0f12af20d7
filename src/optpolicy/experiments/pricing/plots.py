"""Where the pricing learners sample, how much, and how often they are right."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from optpolicy.common.style import BLACK, GREY, method_label, method_style, panels
from optpolicy.experiments.labels import instance_label

_EPSILON = "Accepted loss of revenue, ε"
_COLUMNS = 3


def allocation(table: pd.DataFrame) -> Figure:
    """Draw a histogram of prices over the revenue curve, for the optimum and each learner."""
    groups = list(table.groupby("algorithm", sort=False))
    rows = -(-len(groups) // _COLUMNS)
    figure, axes = panels(rows, _COLUMNS, height=0.4 + 2.0 * rows, sharex=True, squeeze=False)
    for place, (axis, (name, own)) in enumerate(zip(axes.flat, groups, strict=False)):
        colour = method_style(name)["color"] if place else BLACK
        axis.bar(own.price, own.share, 0.9 * np.diff(own.price).min(), color=colour)
        cost = f"costs {own.cost_over_rho.iloc[0]:,.2f} × ρ"
        axis.set_title(f"{method_label(name)}\n{cost}", parse_math=False)
        axis.set_ylim(0, 1.05 * table.share.max())
        axis.tick_params(labelleft=place % _COLUMNS == 0)
        curve = axis.twinx()
        curve.plot(own.price, own.revenue, color=GREY, linewidth=1)
        curve.set_ylim(bottom=min(own.revenue.min(), 0))
        curve.grid(False)
        if place % _COLUMNS == _COLUMNS - 1 or place == len(groups) - 1:
            curve.set_ylabel("Mean revenue")
        else:
            curve.set_yticks([])
    for axis in axes.flat[len(groups) :]:
        axis.set_visible(False)
    for axis in axes[:, 0]:
        axis.set_ylabel("Share of samples")
    for axis in axes[-1]:
        axis.set_xlabel("Price")
    return figure


def accuracy(table: pd.DataFrame) -> Figure:
    """Draw samples against ε, with the two bounds."""
    figure, axis = panels(height=3.6)
    _samples(axis, table, "epsilon")
    bounds = table.drop_duplicates("epsilon").sort_values("epsilon")
    for column, line, label in [
        ("talk_formula", ":", "the talk's σ²ρ(ε) log(1/(2.4δ))"),
        ("asymptotic_bound", "--", "lower bound as δ → 0"),
    ]:
        axis.plot(bounds.epsilon, bounds[column], line, color=BLACK, linewidth=1, label=label)
    axis.set_xlabel(_EPSILON)
    figure.legend(loc="outside right center")
    return figure


def counts(table: pd.DataFrame) -> Figure:
    """Draw samples beside CPU time against the number of prices."""
    figure, (left, right) = panels(1, 2, sharex=True)
    _samples(left, table, "prices")
    for own, style in _learners(table, "prices"):
        right.plot(own.prices, own.seconds, **style)
    right.set(yscale="log", ylabel="CPU seconds for a run")
    right.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    right.yaxis.set_major_formatter("{x:g}")
    for axis in (left, right):
        axis.set_xlabel("Number of prices")
    return _with_legend(figure, right)


def identification(table: pd.DataFrame) -> Figure:
    """Draw the share of runs that are right beside the share that have stopped."""
    figure, axes = panels(1, 2, sharex=True, sharey=True)
    for axis, column, title in zip(
        axes, ["correct", "stopped"], ["The leader is the best arm", "Stopped"], strict=True
    ):
        for own, style in _learners(table, "samples"):
            axis.plot(own.samples, own[column], markevery=2, **style)
            band = own[f"{column}_low"], own[f"{column}_high"]
            axis.fill_between(own.samples, *band, color=style["color"], alpha=0.15, linewidth=0)
        axis.set(xscale="log", xlabel="Samples", title=title)
    axes[0].set_ylabel("Share of runs")
    return _with_legend(figure, axes[0])


def misfit(table: pd.DataFrame) -> Figure:
    """Draw the error rate, the loss and the samples against ε, with a row for each instance."""
    groups = table.groupby("instance", sort=False)
    height = 0.7 + 2.1 * len(groups)
    figure, axes = panels(len(groups), 3, height=height, sharex=True, sharey="col", squeeze=False)
    for (errors, losses, samples), (name, rows) in zip(axes, groups, strict=True):
        for own, style in _learners(rows, "epsilon"):
            bars = [own.wrong - own.wrong_low, own.wrong_high - own.wrong]
            errors.errorbar(own.epsilon, own.wrong, bars, elinewidth=0.6, **style)
            losses.errorbar(own.epsilon, own.loss, 1.96 * own.loss_error, elinewidth=0.6, **style)
        epsilons = np.unique(rows.epsilon)
        reference = {"color": BLACK, "linestyle": "--", "linewidth": 1}
        errors.axhline(rows.delta.iloc[0], label="allowed (δ, ε)", **reference)
        losses.plot(epsilons, epsilons, **reference)
        errors.set_ylabel("Share of runs in error")
        losses.set(yscale="log", ylabel="Mean revenue lost")
        losses.set_title(instance_label(name), parse_math=False)
        _samples(samples, rows, "epsilon")
    axes[-1, 1].set_xlabel(_EPSILON)
    return _with_legend(figure, axes[0, 0])


def _learners(table: pd.DataFrame, along: str) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    for place, (name, own) in enumerate(table.groupby("algorithm", sort=False)):
        style = {**method_style(name), "label": method_label(name), "zorder": 20 - place}
        yield own.sort_values(along), style


def _samples(axis: Axes, table: pd.DataFrame, along: str) -> None:
    """Draw median samples. One that is censored is an open triangle at the budget."""
    for own, style in _learners(table, along):
        known = np.isfinite(own.samples)
        seen, cut = own[known], own[~known]
        if len(seen):
            high = np.minimum(seen.samples_high, seen.longest)
            bars = [seen.samples - seen.samples_low, high - seen.samples]
            axis.errorbar(seen[along], seen.samples, bars, elinewidth=0.6, **style)
        if len(cut):
            censored: dict[str, Any] = {"marker": "^", "label": f"{style['label']}, not stopped"}
            axis.plot(cut[along], cut.longest, linestyle="", fillstyle="none", **style | censored)
    axis.set(xscale="log", yscale="log", ylabel="Samples")


def _with_legend(figure: Figure, axis: Axes) -> Figure:
    figure.legend(*axis.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure
