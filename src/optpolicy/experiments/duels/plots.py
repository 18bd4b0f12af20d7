"""Units and errors of pairwise bets, and of every live certificate under drift."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, PercentFormatter

from optpolicy.common.style import BLACK, BLUE, GREEN, GREY, ORANGE, VERMILION, panels

_STYLES = {"none": (GREY, "o"), "weekly": (BLUE, "s"), "trend": (GREEN, "^"), "step": (ORANGE, "D")}


def plain_arms(table: pd.DataFrame) -> Figure:
    """Draw a row for each case."""
    figure, axis = panels(height=0.9 + 0.26 * len(table))
    axis.errorbar(table.samples, table.index, xerr=2 * table.standard_error, fmt="o", color=BLUE)
    _bounds(axis, table.lower_bound, table.index)
    beside: dict[str, Any] = {"transform": axis.get_yaxis_transform(), "va": "center"}
    for place, row in enumerate(table.itertuples()):
        axis.text(1.01, place, f"{row.wrong} of {row.repetitions} wrong", fontsize=8, **beside)
    goals = [f"{row.case} (ε = {row.epsilon:g}, δ = {row.delta:g})" for row in table.itertuples()]
    axis.set_yticks(table.index, goals)
    axis.set_ylim(len(table) - 0.5, -0.5)
    figure.legend(loc="outside upper center")
    return figure


def drift(table: pd.DataFrame) -> Figure:
    """Draw the errors and the units, with a group of rows for each test."""
    figure, (errors, units) = panels(1, 2, height=3.8, sharey=True)
    table = table.assign(place=pd.factorize(table.test)[0])
    for shift, (name, (colour, marker)) in enumerate(_STYLES.items()):
        own = table[table.drift == name]
        places, style = own.place + (shift - 1.5) / 6, {"fmt": marker, "color": colour, "ms": 3.5}
        bars = [own.error_rate - own.error_rate_low, own.error_rate_high - own.error_rate]
        errors.errorbar(own.error_rate, places, xerr=bars, label=f"drift: {name}", **style)
        units.errorbar(own.samples, places, xerr=2 * own.standard_error, **style)
    first = table.drop_duplicates("test")
    _bounds(units, first.lower_bound, first.place)
    errors.axvline(table.delta.iloc[0], color=VERMILION, ls="--", label="δ")
    errors.set_yticks(first.place, first.test)
    errors.set(xlabel="False certificates", ylim=(len(first) - 0.5, -0.5))
    errors.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper center", ncols=6, columnspacing=1)
    return figure


def _bounds(axis: Axes, bounds: pd.Series, places: Any) -> None:
    axis.plot(bounds, places, "|", color=BLACK, ms=11, label="lower bound")
    axis.set(xscale="log", xlabel="Units")
    axis.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=EngFormatter(sep=""),
        minor_formatter=NullFormatter(),
    )
