"""Customers to certify a rule, live and in a fixed trial."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from optpolicy.common.style import BLUE, GREEN, GREY, ORANGE, panels

_CLASSES = {"stump": "one question", "tree": "trees of two questions"}
_STYLES = {
    "nominees": ("live", BLUE, "o"),
    "fixed trial": ("fixed trial", GREY, "D"),
}
_SHOP_STYLES = {
    "live": (BLUE, "o"),
    "adjusted": (GREEN, "^"),
    "useless covariates": (ORANGE, "s"),
    "fixed trial": (GREY, "D"),
}


def shops(table: pd.DataFrame) -> Figure:
    """Draw each method's mean customers, with a row for each shop and class."""
    places, rows = pd.factorize(table.shop + ": " + table.policies)
    figure, axis = panels(height=1 + 0.35 * len(rows))
    table = table.assign(place=places + table.groupby(places).cumcount() / 5)
    table["place"] -= (table.groupby(places).place.transform("size") - 1) / 10
    for method, (colour, marker) in _SHOP_STYLES.items():
        own = table[table.method == method]
        style = {"color": colour, "marker": marker, "linestyle": "", "label": method}
        axis.errorbar(own["mean"], own.place, xerr=2 * own.error, **style)
    axis.set_yticks(range(len(rows)), rows)
    axis.set(xlabel="Customers", xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    axis.xaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(loc="outside lower center", ncols=len(_SHOP_STYLES))
    return figure


def customers(table: pd.DataFrame) -> Figure:
    """Draw each method's customers, with a panel for each ε and a group for each class."""
    epsilons = sorted(table.epsilon.unique(), reverse=True)
    figure, axes = panels(1, len(epsilons), squeeze=False)
    table = table.assign(place=pd.factorize(table.policies)[0])
    classes = table.policies.replace(_CLASSES).unique()
    for axis, epsilon in zip(axes[0], epsilons, strict=True):
        for shift, (method, (label, colour, marker)) in enumerate(_STYLES.items()):
            own = table[(table.epsilon == epsilon) & (table.method == method)]
            bars = [own["median"] - own.low, own.high - own["median"]]
            style = {"color": colour, "marker": marker, "linestyle": "", "capsize": 3}
            axis.errorbar(own.place + (shift - 0.5) / 5, own["median"], bars, label=label, **style)
        axis.set_xticks(table.place.unique(), classes, parse_math=False)
        axis.set(title=f"ε = {epsilon:g}", xlabel="Class of rules", ylim=(0, None))
        axis.set_xlim(-0.5, table.place.max() + 0.5)
        axis.yaxis.set_major_formatter(EngFormatter(sep=""))
        axis.grid(False, axis="x")
    axes[0, 0].set_ylabel("Customers")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
