"""Each design in a row, with a rate on the left and its price on the right."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from optpolicy.common.style import BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION, panels
from optpolicy.study.report import plots

_LEAST_TRIALS = 30  # that make a recommendation; with fewer, its error bar fills the panel
_METHODS = {
    "hybrid": ("fitted rule: hybrid", BLUE, "o"),
    "wald": ("fitted rule: Wald", VERMILION, "D"),
    "sample_split": ("fit on half, Wald on the rest", PURPLE, "v"),
    "recommended": ("recommendation", GREEN, "s"),
    "recommended_wald": ("recommendation: Wald", ORANGE, "^"),
    "certified": ("best certified rule", BLUE, "o"),
    "plug_in": ("best rule whose estimate is under the cap", VERMILION, "D"),
}
_DESIGNS = {
    "non_unique": "The talk: non-unique optimum",
    "no_margin": "The talk: no margin",
    "margin": "The talk: margin",
    "tie": "All thresholds tie",
    "binary_tie": "Tie, binary outcomes",
    "three_arms": "Tie, three arms",
    "clusters": "Tie, clusters of 40",
    "rare": "Weak benefit, rare harm",
    "proportional": "Harm in proportion to treatment",
    "plateau": "Most rules just over the cap",
    "narrow_winner": "One arm is slightly better",
    "useless_drug": "Useless drug, idle cap",
    "useless_capped": "Useless drug, binding cap",
    "unmet_missing": "No rule complies: rare harm, missing",
    "unmet_censored": "No rule complies: rare harm, censored",
    "unmet_skewed": "No rule complies: log-normal cost",
    "trees_clear": "Trees: clear optimum",
    "trees_tie": "Trees: tie",
    "trees_rare": "Trees: weak benefit, rare harm",
    "million_trees": "1.5 million trees: tie",
}


def deployed(table: pd.DataFrame) -> Figure:
    """Draw coverage, and width over Wald's."""
    table = table.assign(
        price=table.width_over_wald, error=table.width_error / table.width * table.width_over_wald
    )
    table = table[table.repetitions >= min(_LEAST_TRIALS, table.repetitions.max())]
    return _by_design(table, {"covered": "Coverage"}, "Mean width ÷ Wald's")


def caps(table: pd.DataFrame) -> Figure:
    """Draw the share of broken caps, of rules that treat anyone, and of lost gain."""
    table = table.assign(price=100 * table.lost, error=100 * table.lost_error)
    events = {"broken": "Trials that break the cap", "treats": "Trials that treat anyone"}
    return _by_design(table, events, "Gain lost, %")


def frontier(table: pd.DataFrame) -> Figure:
    """Draw the frontier as a report does."""
    names = f"Cap on {table.capped.iloc[0]}", f"The best {table.primary.iloc[0]}"
    curves = table[["certified", "estimate", "possible"]].to_numpy().T
    return plots.frontier(table.caps.to_numpy(), curves, [], names)


def _by_design(table: pd.DataFrame, events: dict[str, str], price: str) -> Figure:
    designs = [design for design in _DESIGNS if design in set(table.design)]
    methods = [method for method in _METHODS if method in set(table.method)]
    height = 1.3 + 0.11 * len(methods) * len(designs)
    figure, (*axes, right) = panels(1, len(events) + 1, width=8.2, height=height, sharey=True)
    for shift, method in zip(np.linspace(-0.28, 0.28, len(methods)), methods, strict=True):
        own, (label, colour, marker) = table[table.method == method], _METHODS[method]
        rows, style = (
            own.design.map(designs.index) + shift,
            {"color": colour, "fmt": marker, "ms": 4},
        )
        for axis, event in zip(axes, events, strict=True):
            bars = [own[event] - own[f"{event}_low"], own[f"{event}_high"] - own[event]]
            axis.errorbar(own[event], rows, xerr=bars, **style)
        right.errorbar(own.price, rows, xerr=1.96 * own.error, label=label, **style)
    axes[0].axvline(table.nominal.iloc[0], color=GREY, ls="--", lw=1, label="nominal level")
    axes[0].set_yticks(range(len(designs)), [_DESIGNS[design] for design in designs])
    axes[0].invert_yaxis()
    for axis, name in zip([*axes, right], [*events.values(), price], strict=True):
        axis.set_xlabel(name)
    figure.legend(loc="outside upper center", ncols=4 if len(methods) < 4 else 3)
    return figure
