"""What a price test costs, and where it posts its prices."""

import math

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter, NullLocator, PercentFormatter

from optpolicy.common.style import BLACK, BLUE, GREEN, GREY, VERMILION, panels

_METHODS = {
    "shape": "our default test",
    "unguarded": "no extra prices",
    "monotone": "whole range certified",
    "equal_split": "equal split",
    "discretised": "grid of prices",
    "posterior": "cubic model",
}


def costs(table: pd.DataFrame) -> Figure:
    """Draw a panel for each curve, with a row for each method."""
    curves = list(table.groupby("curve", sort=False))
    rows = math.ceil(len(curves) / 2)
    methods = [method for method in _METHODS if method in set(table.method)]
    height = 0.4 + rows * (0.35 + 0.17 * len(methods))
    figure, axes = panels(rows, 2, height=height, sharex=True, sharey=True)
    for axis, (curve, own) in zip(axes.flat, curves, strict=True):
        axis.axvline(own.lower_bound.iloc[0], color=BLACK, ls=":", lw=1)
        for place, row in zip(own.method.map(methods.index), own.itertuples(), strict=True):
            unsafe = row.wrong > row.delta * row.runs
            colour = VERMILION if unsafe else BLUE if row.method == "shape" else GREY
            marker = "X" if unsafe else ">" if row.censored else "o"
            axis.errorbar(
                row.customers, place, xerr=2 * row.standard_error, fmt=marker, color=colour
            )
            beside = {"transform": axis.get_yaxis_transform(), "va": "center", "color": colour}
            axis.text(1.01, place, f"{row.wrong} of {row.runs} wrong", fontsize=8, **beside)
        axis.set_yticks(range(len(methods)), map(_METHODS.get, methods))
        axis.set(xscale="log", ylim=(len(methods) - 0.4, -0.6))
        axis.set_title(str(curve), loc="left")
    for axis in axes[-1]:
        axis.set_xlabel("Customers")
        axis.xaxis.set(major_formatter=EngFormatter(sep=""), minor_locator=NullLocator())
    return figure


def postings(table: pd.DataFrame) -> Figure:
    """Draw the profit of each curve over the histogram of its prices."""
    curves = list(table.groupby("curve", sort=False))
    figure, axes = panels(2, math.ceil(len(curves) / 2), height=3.8, sharey=True)
    for axis, (curve, own) in zip(axes.flat, curves, strict=True):
        axis.plot(own.price, own.profit, color=BLACK, linewidth=1)
        axis.fill_between(own.price, own.share, step="post", color=BLUE, linewidth=0, zorder=2)
        axis.fill_between(own.price, 0, 2, where=own.good, color=GREEN, alpha=0.2, linewidth=0)
        axis.set(title=curve, ylim=(0, 1.05))
        axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.supxlabel("Price", fontsize="medium")
    figure.supylabel("Share of the best profit, and of the customers", fontsize="medium")
    return figure


def retail(table: pd.DataFrame) -> Figure:
    """Draw the customers against their lower bound, and the tail of the losses."""
    figure, (cost, loss) = panels(1, 2)
    cost.plot(table.lower_bound, table.customers, "o", ms=2.5, color=BLUE, alpha=0.6)
    ends = [table.lower_bound.min(), table.lower_bound.max()]
    cost.plot(ends, ends, color=BLACK, ls=":", lw=1)
    cost.set(xscale="log", yscale="log", xlabel="Lower bound on the mean", ylabel="Customers")
    for axis in (cost.xaxis, cost.yaxis):
        axis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    loss.ecdf(table.gap, complementary=True, color=BLUE, label="against every cent")
    loss.ecdf(table.ladder_gap, complementary=True, color=GREY, label="against the ladder")
    loss.axvline(table.epsilon.iloc[0], color=VERMILION, ls="--", label="ε")
    loss.set(xlabel="Loss", ylabel="Runs that lose more", xlim=(0, None))
    for axis in (loss.xaxis, loss.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    loss.legend(loc="upper center")
    return figure
