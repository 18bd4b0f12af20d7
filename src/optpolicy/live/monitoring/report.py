"""An experiment's status as one self-contained HTML page."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from optpolicy.common import page as frame
from optpolicy.common.style import BAR, BLUE, GREY, VERBATIM, VERMILION, panels
from optpolicy.live.monitoring.summary import Summary
from optpolicy.live.progress import Progress
from optpolicy.live.targeting.status import Status

_MOST_LETTERS = 40


def render(status: Status) -> str:
    """Return the page of a search for a rule."""
    bars = frame.embedded(lambda: _intervals(status)) if status.samples else None
    return page(status, "Live experiment", __package__, "policy.html.j2", bars=bars)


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
