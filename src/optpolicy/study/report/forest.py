"""The forest plot of subgroups."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optpolicy.common.results import Reported
from optpolicy.common.style import BLACK, BLUE, GREY, VERBATIM, VERMILION, panels
from optpolicy.study.report import variation
from optpolicy.study.report.plots import short
from optpolicy.study.report.wording import Wording, spoken

_LONGEST_BAR = 2.5  # times the median
_Place = tuple[str, str | None]  # a covariate, and one of its groups or else its heading


def forest(words: Wording) -> Figure:
    """Draw a panel for each arm, with a row for everyone and for each subgroup."""
    (covariates, arms), summary = variation.drawn(words), words.summary
    groups = [each for each in summary.heterogeneity.subgroups if each.covariate in covariates]
    labels: dict[_Place, str] = {("", ""): f"everyone (n = {summary.rows_used:,})"}
    for each in groups:
        labels[each.covariate, None] = short(words.covariate(each.covariate), 36)
        labels[each.covariate, each.group] = f"{short(each.group, 30)} (n = {each.rows:,})"
    rows = {place: row for row, place in enumerate(labels)}
    height = 0.19 * len(rows) + 1.2
    figure, axes = panels(1, len(arms), height=height, sharex=True, sharey=True, squeeze=False)
    limits = _limits(words, [each.effect for each in groups if each.arm in arms])
    for axis, arm in zip(axes[0], arms, strict=True):
        overall = summary.arms[arm].against[summary.heterogeneity.against][words.primary]
        own = {0: (overall, BLACK, "D")}
        for each in groups:
            if each.arm == arm:
                style = (VERMILION, "s") if variation.differs(each) else (BLUE, "o")
                own[rows[each.covariate, each.group]] = each.effect, *style
        axis.set_xlim(limits)
        _panel(axis, words, own, numbers=len(arms) == 1)
        title = f"{spoken(arm)} against {variation.against(words)}"
        axis.set_title(fill(title, 66 // len(arms), max_lines=3), **VERBATIM)
    ticks = axes[0, 0].set_yticks(range(len(rows)), labels.values(), **VERBATIM)
    for tick, (_, group) in zip(ticks, rows, strict=True):
        tick.label1.set_fontweight("bold" if group is None else "normal")
    axes[0, 0].set_ylim(len(rows) - 0.4, -0.8)
    figure.supxlabel(fill(words.heading(words.primary), 100), fontsize=9, **VERBATIM)
    return figure


def _limits(words: Wording, effects: list[Reported]) -> tuple[float, float]:
    """Show zero and every estimate, but cut short the bars that would dwarf the others."""
    ends = np.array([each.interval for each in effects])
    widths = np.ptp(ends, axis=1)
    usual = ends[widths <= _LONGEST_BAR * np.median(widths)]
    shown = [0, *usual.flat, *(each.estimate for each in effects)]
    scaled = words.factor(words.primary) * np.array(shown, float)
    margin = 0.05 * (np.ptp(scaled) or 1)
    return scaled.min() - margin, scaled.max() + margin


def _panel(
    axis: Axes, words: Wording, effects: dict[int, tuple[Reported, str, str]], numbers: bool
) -> None:
    factor, (left, right) = words.factor(words.primary), axis.get_xlim()
    axis.axvline(0, color=BLACK, lw=0.8)
    axis.axvline(factor * (effects[0][0].estimate or 0), color=GREY, lw=0.9, ls="--")
    for row, (effect, colour, marker) in effects.items():
        axis.plot([factor * end for end in effect.interval], [row, row], color=colour)
        axis.plot(factor * (effect.estimate or 0), row, marker, color=colour)
        for end, edge, arrow in zip(effect.interval, (left, right), "<>", strict=True):
            if not left <= factor * end <= right:
                axis.plot(edge, row, arrow, color=colour, ms=3.5, clip_on=False)
        if numbers:
            text = words.difference(words.primary, effect)
            axis.text(1.02, row, text, va="center", transform=axis.get_yaxis_transform())
    axis.grid(axis="y", visible=False)
    axis.tick_params(axis="y", length=0)
    axis.spines["left"].set_visible(False)
