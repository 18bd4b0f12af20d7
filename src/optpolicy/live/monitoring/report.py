"""An experiment's status as one self-contained HTML page."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from optpolicy.common import page as frame
from optpolicy.common.style import BAR, BLUE, GREY, VERBATIM, VERMILION, panels
from optpolicy.live.monitoring.summary import Summary
from optpolicy.live.monitoring.trend import Trend
from optpolicy.live.progress import Progress
from optpolicy.live.targeting.status import Status

_MOST_LETTERS = 40
_MOST_LIFTS, _MOST_DATES = 6, 9  # as many panels and labels as fit a screen


def render(status: Status) -> str:
    """Return the page of a search for a rule."""
    bars = frame.embedded(lambda: _intervals(status)) if status.samples else None
    trend, lifts = status.trend, None
    if trend and len(trend.periods) > 1:
        lifts = frame.embedded(lambda: _lifts(trend))
    return page(status, "Live experiment", __package__, "policy.html.j2", bars=bars, lifts=lifts)


def page(status: Progress, title: str, package: str, template: str, **values: Any) -> str:
    """Fill a template that extends `status.html.j2`, which has the answer and the certificate."""
    drawn = any(look.certified_epsilon > 0 for look in status.history)
    return frame.render(
        package,
        template,
        title=title,
        status=status,
        answer=list(status.answer()),
        certificate=frame.embedded(lambda: _certificate(status)) if drawn else None,
        **values,
    )


def _certificate(status: Progress) -> Figure:
    looks = [look for look in status.history if look.certified_epsilon > 0]
    samples, bounds = [look.samples for look in looks], [look.certified_epsilon for look in looks]
    figure, axis = panels(height=2.8)
    axis.step(samples, bounds, where="post", color=BLUE, label="certified loss, at most")
    axis.plot(samples[-1], bounds[-1], "o", color=BLUE)
    axis.axhline(status.epsilon, color=VERMILION, ls="--", label=f"the goal, {status.epsilon:g}")
    axis.set(xlabel="Units counted", ylabel="Loss against the best", yscale="log", xlim=(0, None))
    axis.xaxis.set_major_formatter(EngFormatter(sep=""))
    axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.yaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def _lifts(trend: Trend) -> Figure:
    """Draw a panel for the lift over each of the first arms and any that changed, by period."""
    change, starts = trend.change, [period.start for period in trend.periods]
    arms = list(dict.fromkeys([*([change.over] if change else []), *trend.periods[0].lift]))
    count = min(len(arms), _MOST_LIFTS)
    figure, axes = panels(count, height=0.5 + 1.6 * count, sharex=True, squeeze=False)
    for axis, arm in zip(axes[:, 0], arms, strict=False):
        lifts = [period.lift[arm] for period in trend.periods]
        middles, ends = np.array([x.estimate for x in lifts]), np.array([x.interval for x in lifts])
        axis.vlines(starts, *ends.T, lw=4, color=BLUE, alpha=0.25)
        axis.plot(starts, middles, "o", color=BLUE)
        axis.axhline(0, color=GREY, lw=0.8)
        reach = np.median(np.ptp(ends, axis=1))  # a period with few units would flatten the rest
        axis.set_ylim(min(middles.min() - reach, 0), max(middles.max() + reach, 0))
        title = f"The lift of {trend.arm[:_MOST_LETTERS]} over {arm[:_MOST_LETTERS]}"
        axis.set_title(title, loc="left", **VERBATIM)
        if change and change.over == arm:
            axis.axvline(change.since, color=VERMILION, ls="--", label="the clearest change")
            axis.legend(loc="lower right", bbox_to_anchor=(1, 0.97))
    ticks = starts[:: 1 + len(starts) // _MOST_DATES]
    axis.set_xticks(ticks, [f"{each:%b} {each.day}" for each in ticks])
    axis.set_xlabel("The first day of each period (UTC)")
    return figure


def _intervals(summary: Summary) -> Figure:
    """Draw a panel for each outcome: the rule, the best rule, and each arm."""
    means, count = summary.means(), len(summary.best_rule)
    height = count * (0.21 * len(means) + 0.7)
    figure, axes = panels(count, height=height, squeeze=False)
    for axis, name in zip(axes[:, 0], summary.best_rule, strict=True):
        for row, spans in enumerate(means.values()):
            colour = GREY if row >= len(means) - len(summary.arms) else BLUE
            axis.plot(spans[name], [row] * 2, color=colour, **BAR)
        if caps := summary.caps.get(name):
            for at, label, line in (
                (caps.at_most, "the cap", "--"),
                (caps.at_least, "the floor", ":"),
            ):
                if at is not None:
                    axis.axvline(at, color=VERMILION, ls=line, label=label)
            axis.legend(loc="upper left", bbox_to_anchor=(1, 1))
        axis.set_yticks(range(len(means)), [label[:_MOST_LETTERS] for label in means], **VERBATIM)
        axis.set_ylim(len(means) - 0.4, -0.6)
        axis.set_xlabel(name[:_MOST_LETTERS], **VERBATIM)
        axis.grid(axis="y", visible=False)
    return figure
