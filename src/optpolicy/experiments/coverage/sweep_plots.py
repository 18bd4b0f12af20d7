"""Coverage and width along a sweep of the sample size or of the margin."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from optpolicy.common.style import BLACK, GREY, method_label, method_style, panels
from optpolicy.experiments.coverage.plots import METHODS, error_bars, title


def rates(table: pd.DataFrame) -> Figure:
    """Draw coverage over width against the rows, with a column for each scenario."""
    groups = table.groupby("scenario", sort=False)
    figure, axes = panels(2, len(groups), height=5.2, sharex=True, squeeze=False)
    for (top, bottom), (scenario, own) in zip(axes.T, groups, strict=True):
        _sweep(top, bottom, own, "rows")
        if own.target_width.max() > 0:
            bottom.axhline(own.target_width.max(), color=GREY, linestyle="--", linewidth=1)
        top.set_title(title(scenario))
        sizes = sorted(own.rows.unique())
        bottom.set_xticks(sizes, [f"{size / 1000:g}" for size in sizes])
        bottom.set_xlabel("Rows (thousands)")
    _finish(figure, *axes[:, 0])
    return figure


def margin(table: pd.DataFrame) -> Figure:
    """Draw coverage beside width against the order of the margin."""
    figure, (left, right) = panels(1, 2, height=3.5, sharex=True)
    _sweep(left, right, table, "order")
    orders = sorted(table.order.unique())
    for axis in (left, right):
        axis.axvline(2, color=BLACK, linestyle=":", linewidth=1)
        axis.set_xticks(orders, [f"{order:g}" for order in orders])
        axis.set_xlabel("Order k (the margin condition is k > 2)")
    _finish(figure, left, right)
    return figure


def _sweep(covers: Axes, widths: Axes, table: pd.DataFrame, along: str) -> None:
    for place, method in enumerate(METHODS):
        own = table[table.method == method].sort_values(along)
        style = {**method_style(method), "lw": 1, "ms": 3.5, "zorder": 20 - place}
        dodged = own[along] * 1.025 ** (place - len(METHODS) // 2)
        covers.errorbar(dodged, own.coverage, error_bars(own), elinewidth=0.5, **style)
        widths.plot(own[along], own.width, label=method_label(method), **style)
    covers.axhline(table.nominal.iloc[0], color=GREY, linestyle="--", linewidth=1)
    widths.set(xscale="log", yscale="log")
    widths.tick_params(axis="x", which="minor", bottom=False)
    covers.tick_params(axis="x", which="minor", bottom=False)
    widths.xaxis.set_minor_formatter(NullFormatter())
    widths.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    widths.yaxis.set_major_formatter("{x:g}")
    widths.yaxis.set_minor_formatter(NullFormatter())


def _finish(figure: Figure, covers: Axes, widths: Axes) -> None:
    covers.set_ylabel("Coverage")
    widths.set_ylabel("Mean width")
    figure.legend(*widths.get_legend_handles_labels(), loc="outside lower center", ncols=4)
