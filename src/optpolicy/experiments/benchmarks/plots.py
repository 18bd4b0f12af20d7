"""The benchmarks' ratios."""

import pandas as pd
from matplotlib.figure import Figure

from optpolicy.common.style import BLACK, BLUE, GREEN, GREY, ORANGE, panels

_UNITS = {
    "seconds": ("CPU time", BLUE, "o"),
    "wall seconds": ("wall time", GREY, "D"),
    "samples": ("samples", ORANGE, "s"),
    "share lost": ("share of the gain lost", GREEN, "^"),
}


def ratios(table: pd.DataFrame) -> Figure:
    """Draw each peer's cost over ours. Rows without a peer are only in the table."""
    table = table.dropna(subset="ratio").reset_index(drop=True)
    figure, axis = panels(height=1.2 + 0.36 * len(table))
    for unit, rows in table.groupby("unit"):
        label, colour, marker = _UNITS[str(unit)]
        axis.hlines(rows.index, 1, rows["ratio"], color=colour)
        axis.plot(rows["ratio"], rows.index, marker, color=colour, label=label)
    for position, ratio in enumerate(table["ratio"]):
        text = f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2g}×"
        place = (max(ratio, 1), position)
        axis.annotate(text, place, (6, 0), textcoords="offset points", va="center", size=8)
    axis.axvline(1, color=BLACK, linewidth=0.8)
    labels = table["task"] + ", against " + table["peer"] + "\n" + table["size"]
    axis.set_yticks(table.index, labels, size=7)
    axis.set(xscale="log", xlabel="The peer's cost over ours", xmargin=0.2)
    axis.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=4)
    return figure
