"""How many samples the learners need, and how often they err."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from optpolicy.common.style import BLACK, method_label, method_style, panels
from optpolicy.experiments.labels import instance_label

_REFERENCES = {
    "minimax": ("minimax sample size", "-."),
    "yardstick": ("yardstick N₀ = 2σ²ρ log(|Π|/δ)", "-"),
    "regret_bound": ("bound for regret minimisers", (0, (6, 2, 1, 2, 1, 2))),
    "sharp_bound": ("lower bound 2σ²ρ kl(δ, 1 − δ)", "--"),
    "lower_bound": ("lower bound σ²ρ log(1/(2.4δ))", ":"),
}
_EPSILON = "Accepted loss of value, ε"


def against_size(table: pd.DataFrame) -> Figure:
    """Draw samples against m, with each learner's slope in the legend."""
    figure, axis = panels(height=3.8)
    fitted = [
        "" if np.isnan(slope) else f": slope {slope:.2f} ± {2 * error:.2f}"
        for slope, error in zip(table.slope, table.slope_error, strict=True)
    ]
    _curves(axis, table.assign(label=table.algorithm.map(method_label) + fitted), "size")
    _ticks(axis, table["size"], "Number of contexts and of policies, m")
    figure.legend(loc="outside right center")
    return figure


def regret(table: pd.DataFrame) -> Figure:
    """Draw regret as it accumulates, and that of equally many samples against samples to stop."""
    figure, (paths, clash) = panels(1, 2, height=3.8)
    common = table.groupby("algorithm").samples.max().min()
    for name, own in table[table.samples >= common / 30].groupby("algorithm", sort=False):
        style, at = method_style(name), own[own.samples == common]
        paths.plot(own.samples, own.regret, markevery=[-1], label=method_label(name), **style)
        clash.errorbar(at.regret, at.stop, 2 * at.stop_error, 2 * at.regret_error, **style)
    paths.axvline(common, color=BLACK, linestyle=":", linewidth=1)
    paths.set(xscale="log", yscale="log", xlabel="Samples", ylabel="Cumulative regret")
    clash.set(xlim=(0, None), yscale="log", ylabel="Mean samples to stop")
    clash.set_xlabel(f"Regret in the first {common:,.0f} samples")
    figure.suptitle(f"The hard instance with m = {table['size'].iloc[0]}", size=9.5)
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def against_delta(table: pd.DataFrame) -> Figure:
    """Draw samples against δ."""
    figure, axis = panels(height=3.6)
    _curves(axis, table, "delta")
    axis.set(xscale="log", xlabel="Accepted chance of error, δ")
    axis.invert_xaxis()
    figure.legend(loc="outside right center")
    return figure


def against_epsilon(table: pd.DataFrame) -> Figure:
    """Draw samples against ε."""
    figure, axis = panels(height=3.6)
    _curves(axis, table, "epsilon")
    _ticks(axis, table.epsilon, _EPSILON)
    axis.invert_xaxis()
    figure.legend(loc="outside right center")
    return figure


def over_yardstick(table: pd.DataFrame) -> Figure:
    """Draw each learner's samples over N₀, with a group for each instance."""
    figure, axis = panels(height=4.6)
    places, names = pd.factorize(table.instance)
    scaled = ["mean", "error", "at_least", "minimax", "sharp_bound"]
    table = table.assign(place=places, **{key: table[key] / table.yardstick for key in scaled})
    learners = table.groupby("algorithm", sort=False)
    for shift, (name, own) in zip(_shifts(len(learners), 0.6), learners, strict=True):
        style = {"label": method_label(name), "linestyle": "", **method_style(name)}
        _means(axis, own.place + shift, own, **style)
    cases = table.drop_duplicates("instance")
    for column in ("minimax", "sharp_bound"):
        label, line = _REFERENCES[column]
        ends = cases.place - 0.42, cases.place + 0.42
        axis.hlines(cases[column], *ends, BLACK, line, label=label, linewidth=1)
    axis.axhline(1, color=BLACK, linewidth=0.6)
    labels = map(instance_label, names)
    axis.set_xticks(range(len(names)), labels, rotation=25, ha="right", parse_math=False)
    axis.set_xticks(np.arange(len(names) - 1) + 0.5, minor=True)
    axis.tick_params(axis="x", which="minor", length=0)
    axis.grid(False, axis="x")
    axis.grid(True, axis="x", which="minor")
    axis.set(yscale="log", xlabel="Instance", ylabel="Mean samples over the yardstick N₀")
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def error_rates(table: pd.DataFrame) -> Figure:
    """Draw error rates against δ, with a panel for each instance."""
    instances = table.groupby("instance", sort=False)
    figure, axes = panels(1, len(instances), height=3.0, sharey=True, squeeze=False)
    top = table.delta.max()
    for axis, (instance, rows) in zip(axes[0], instances, strict=True):
        axis.plot([0, top], [0, top], "--", color=BLACK, linewidth=1, label="allowed")
        learners = rows.sort_values("delta", kind="stable").groupby("algorithm", sort=False)
        for shift, (name, own) in zip(_shifts(len(learners), top / 25), learners, strict=True):
            bars = [own.rate - own.low, own.high - own.rate]
            style = {"elinewidth": 0.7, "linewidth": 0.9, **method_style(name)}
            axis.errorbar(own.delta + shift, own.rate, bars, label=method_label(name), **style)
        axis.set_title(instance_label(instance), parse_math=False)
        axis.set_xlabel("Accepted chance of error, δ")
    axes[0, 0].set_ylabel("Share of runs in error")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=7)
    return figure


def digits(table: pd.DataFrame) -> Figure:
    """Draw samples against ε, beside the worst gap that a run left."""
    figure, (left, right) = panels(1, 2, height=3.4)
    void = np.where(table.guaranteed, "", " (no guarantee)")
    _curves(left, table.assign(label=table.algorithm.map(method_label) + void), "epsilon")
    table = table.sort_values("epsilon", kind="stable")
    for name, own in table.groupby("algorithm", sort=False):
        right.plot(own.epsilon, own.worst_gap, **method_style(name))
    epsilons = table.epsilon.unique()
    right.plot(epsilons, epsilons, "--", color=BLACK, linewidth=1, label="allowed gap, ε")
    right.set_ylabel("Largest gap of any run")
    left.set_title(f"{table.policies.iloc[0]:,.0f} policies")
    right.set_title(f"The best has accuracy {table.best.iloc[0]:.3f}")
    for axis in (left, right):
        _ticks(axis, table.epsilon, _EPSILON)
        axis.invert_xaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def _curves(axis: Axes, table: pd.DataFrame, along: str) -> None:
    """Draw each learner's mean samples, and whichever references the table holds."""
    table = table.sort_values(along, kind="stable")
    for name, own in table.groupby("algorithm", sort=False):
        label = own.label.iloc[0] if "label" in own else method_label(name)
        _means(axis, own[along], own, label=label, **method_style(name))
    cases = table.drop_duplicates(along)
    for column, (label, line) in _REFERENCES.items():
        if column in cases and (cases[column] > 0).any():
            values = cases[column].where(cases[column] > 0)
            axis.plot(cases[along], values, linestyle=line, color=BLACK, linewidth=0.9, label=label)
    axis.set(yscale="log", ylabel="Mean samples")


def _means(axis: Axes, places: pd.Series, rows: pd.DataFrame, **style: Any) -> None:
    axis.errorbar(places, rows["mean"], 2 * rows.error, elinewidth=0.7, **style)
    censored = rows.censored > 0
    if censored.any():
        style |= {"label": None, "linestyle": "", "fillstyle": "none", "elinewidth": 0.7}
        least = rows.at_least[censored]
        axis.errorbar(places[censored], least, 0.6 * least, lolims=True, capsize=1.5, **style)


def _ticks(axis: Axes, values: pd.Series, label: str) -> None:
    axis.set(xscale="log", xlabel=label)
    axis.set_xticks(values.unique(), [f"{value:g}" for value in values.unique()])
    axis.xaxis.set_minor_locator(NullLocator())


def _shifts(count: int, width: float) -> np.ndarray:
    """Return offsets that set the learners' markers apart."""
    return width * (np.arange(count) - (count - 1) / 2) / max(count - 1, 1)
