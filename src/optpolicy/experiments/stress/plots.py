"""Coverage under strain, as a table."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from optpolicy.common.style import method_label, panels
from optpolicy.experiments.coverage.plots import title

_SHORT = "#F6CDB0"
_GROUPS = {
    "Subsidiary, best rule": {
        "contrast": method_label("contrast"),
        "joint": method_label("joint"),
        "two_stage": method_label("two_stage"),
        "one_step_shown": "one-step, if shown",
    },
    "Primary, best rule": {"primary": "level", "gain": "gain"},
    "Fitted rule": {"fitted_gain": "gain", "regret": "regret", "fitted_rule": "subsidiary"},
    "Advice": {"recommended": "subsidiary", "recommended_difference": "its difference"},
    "One arm": {
        "arm_primary": "primary",
        "difference_primary": "its difference",
        "arm_subsidiary": "subsidiary",
        "difference_subsidiary": "its difference",
    },
}
_HEADINGS = {method: name for group in _GROUPS.values() for method, name in group.items()}
_LEAST_TRIALS = 30  # that show an interval; with fewer, its coverage says nothing


def stress(table: pd.DataFrame) -> Figure:
    """Tabulate coverage by case and interval, shading what falls short."""
    cases = table.groupby(["scenario", "rows"], sort=False)
    rows = [own.set_index("method").reindex(list(_HEADINGS)) for _, own in cases]
    headings = [*_HEADINGS.values(), "trials", "warned", "refused"]
    short = [[*(own.coverage_high < own.nominal), False, False, False] for own in rows]
    figure, axis = panels(width=11.5, height=1.8 + 0.22 * len(rows))
    axis.imshow(short, cmap=ListedColormap(["white", _SHORT]), vmin=0, vmax=1, aspect="auto")
    for row, own in enumerate(rows):
        default = own.loc["contrast"]
        shown = own.coverage.where(own.repetitions >= min(_LEAST_TRIALS, default.repetitions))
        cells = ["" if np.isnan(value) else f"{value:.3f}" for value in shown]
        cells += [f"{default.repetitions:.0f}", f"{default.warned:.0%}", f"{default.refused:.0%}"]
        for column, text in enumerate(cells):
            axis.text(column, row, text, ha="center", va="center", size=8.5)
    axis.set_xticks(range(len(headings)), headings, size=8, rotation=90)
    labels = [f"{title(own.scenario.iloc[0])}, n = {own.rows.iloc[0]:,.0f}" for own in rows]
    axis.set_yticks(range(len(rows)), labels)
    axis.hlines(np.arange(len(rows) + 1) - 0.5, -0.5, len(headings) - 0.5, "#DDDDDD", lw=0.6)
    edges = np.cumsum([0, *map(len, _GROUPS.values())]) - 0.5
    axis.vlines(edges[1:], -0.5, len(rows) - 0.5, "#AAAAAA", lw=0.6)
    above = axis.secondary_xaxis("top")
    above.set_xticks((edges[:-1] + edges[1:]) / 2, [fill(name, 12) for name in _GROUPS], size=8.5)
    above.tick_params(length=0, pad=86)
    axis.tick_params(length=0, labeltop=True, labelbottom=False)
    for each in (axis, above):
        each.spines[:].set_visible(False)
    axis.grid(False)
    axis.set_xlabel(
        f"Coverage; nominal {table.nominal.iloc[0]:g}. Shaded: too low. Blank: shown in under "
        f"{_LEAST_TRIALS} trials.",
        size=8,
    )
    return figure
