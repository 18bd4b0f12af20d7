"""Share lost, power and coverage, by design and method."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from optpolicy.common.style import BLACK, BLUE, GREEN, ORANGE, VERMILION, panels
from optpolicy.experiments.learned_rules.designs import DESIGNS

_METHODS = {
    "auto": ("the default, judged in stages", BLUE),
    "half_split": ("the same learner on a half split", VERMILION),
    "stump": ("the best stump", ORANGE),
    "score": ("the top share by a score", GREEN),
}
_PANELS = {
    "lost": "Share of the gain that is lost",
    "claimed": "Shown to beat every arm",
    "covered": "Intervals that hold",
}


def plot(table: pd.DataFrame) -> Figure:
    """Draw a row for each design, with a point for each method."""
    margin, designs = 1.96 * table.lost_error, list(table.design.unique())
    table = table.assign(lost_low=table.lost - margin, lost_high=table.lost + margin)
    figure, axes = panels(1, 3, sharey=True)
    for place, (method, rows) in enumerate(table.groupby("method", sort=False)):
        label, colour = _METHODS[str(method)]
        heights = rows.design.map(designs.index) + 0.2 * (place - (table.method.nunique() - 1) / 2)
        for axis, name in zip(axes, _PANELS, strict=True):
            spread = np.abs(rows[[f"{name}_low", f"{name}_high"]].T - rows[name]).to_numpy()
            own = label if name == "claimed" else None
            axis.errorbar(rows[name], heights, xerr=spread, fmt="o", color=colour, label=own)
    for axis, words in zip(axes, _PANELS.values(), strict=True):
        axis.set_xlabel(words)
        axis.grid(axis="y", visible=False)
    axes[0].set_yticks(range(len(designs)), [DESIGNS[name].words for name in designs])
    axes[0].set(xlim=(0, None), ylim=(len(designs) - 0.5, -0.5))
    axes[2].axvline(1 - table.alpha.iloc[0], color=BLACK, ls=":", lw=1)
    figure.legend(loc="outside upper center", ncols=4)
    return figure
