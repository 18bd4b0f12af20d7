"""One look for every figure, and one label, colour and marker for each method."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colour-blind safe palette, with Tol's indigo in place of its yellow.
BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, INDIGO, BLACK, GREY = "#56B4E9", "#CC79A7", "#332288", "#000000", "#777777"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PURPLE, INDIGO, GREY)

VERBATIM: dict[str, Any] = {"parse_math": False}  # users' dollar signs are not formulas
BAR: dict[str, Any] = {"lw": 2.2, "marker": "|", "ms": 8, "mew": 1.6, "solid_capstyle": "butt"}

_METHODS = {
    "contrast": ("paired contrasts", BLUE, "o"),
    "joint": ("joint band", GREEN, "^"),
    "two_stage": ("two-stage band", ORANGE, "s"),
    "one_step": ("one-step", VERMILION, "D"),
    "known_optimum": ("told the optimum", BLACK, "*"),
    "sample_split": ("sample splitting", PURPLE, "v"),
    "anytime": ("anytime-valid", SKY, "P"),
    "robust_mean": ("robust mean", INDIGO, "X"),
    "tracking": ("design tracking", BLUE, "o"),
    "elimination": ("elimination", ORANGE, "s"),
    "oracle": ("oracle-based rounds", GREEN, "^"),
    "uniform": ("uniform sampling", GREY, "x"),
    "exp4": ("EXP4", PURPLE, "v"),
    "ilovetoconbandits": ("ILOVETOCONBANDITS", SKY, "P"),
    "posterior": ("posterior sampling of rivals", VERMILION, "D"),
    "thompson": ("Thompson sampling", INDIGO, "X"),
    "discretised": ("grid of prices, no model", GREEN, "^"),
}

_RC: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "axes.prop_cycle": cycler(color=PALETTE),
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "savefig.dpi": 160,
    "pdf.fonttype": 42,
    "svg.hashsalt": "optpolicy",
}


def method_style(name: str) -> dict[str, Any]:
    """Return the `color` and `marker` of a method. A user's own gets a fixed one from its name."""
    own = (name, PALETTE[zlib.crc32(name.encode()) % len(PALETTE)], "h")
    _, colour, marker = _METHODS.get(name, own)
    return {"color": colour, "marker": marker}


def method_label(name: str) -> str:
    """Return a method's name in words. A user's own keeps its name."""
    return _METHODS[name][0] if name in _METHODS else name


@contextmanager
def styled() -> Iterator[None]:
    """Apply the house style to the figures made and saved inside the block."""
    with mpl.rc_context(_RC):
        yield


def panels(
    rows: int = 1, columns: int = 1, *, width: float = 7.0, height: float = 3.2, **share: Any
) -> tuple[Figure, Any]:
    """Return a figure and its axes, sized in inches; 7 fills a paper's text width."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **share)
