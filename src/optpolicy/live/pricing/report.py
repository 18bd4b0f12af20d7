"""A price test's status as one self-contained HTML page."""

from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from optpolicy.common.page import embedded
from optpolicy.common.style import BLUE, GREY, VERMILION, panels
from optpolicy.live.monitoring.report import page
from optpolicy.live.pricing.status import PriceStatus, percent, spell_estimate, spell_price
from optpolicy.pricing.ladder.learner import LadderLearner
from optpolicy.pricing.ladder.segment import Segment

_HEADROOM = 2.0  # of the highest estimate: intervals far above it would flatten the curve
_BARS_WIDTH, _WIDEST_BAR = 150, 4.5  # in points: of all the bars together, and of one


def render(status: PriceStatus, learner: LadderLearner) -> str:
    """Return the page, with a figure for each segment that has customers."""
    curves = {
        name: embedded(partial(_curves, segment))
        for name, segment in zip(status.segments or [""], learner.segments, strict=True)
        if segment.seen.counts.any()
    }
    spelling = {"percent": percent, "spell_estimate": spell_estimate, "spell_price": spell_price}
    return page(status, "Price test", __package__, "price.html.j2", curves=curves, **spelling)


def _curves(segment: Segment) -> Figure:
    """Draw the purchase rate, the profit and the customers, against the price."""
    seen, limits = segment.seen, segment.limits()
    figure, (demand, profit, posted) = panels(3, height=5.4, sharex=True, height_ratios=[2, 2, 1])
    width = min(_BARS_WIDTH / len(seen.prices), _WIDEST_BAR)
    for axis, scale in ((demand, 1), (profit, segment.duels.scales)):
        middle, (low, high) = scale * segment.forecast.means, scale * limits
        axis.vlines(seen.prices, low, high, lw=width, color=BLUE, alpha=0.25, label="interval")
        axis.plot(seen.prices, middle, "o", ms=max(width, 1.5), color=BLUE, label="estimate")
        top = min(high.max(), _HEADROOM * middle.max()) if seen.sales.any() else high.max()
        axis.set_ylim(0, 1.03 * top)
    posted.vlines(seen.prices, 0, seen.counts, color=GREY, lw=width)
    if seen.sales.any():
        for axis in (demand, profit):
            axis.axvline(seen.prices[segment.choice], color=VERMILION, ls="--", label="the price")
    demand.set(ylabel="Purchase rate")
    demand.yaxis.set_major_formatter(PercentFormatter(1))
    profit.set(ylabel="Profit per customer")
    posted.set(xlabel="Price", ylabel="Customers", ylim=(0, None))
    posted.yaxis.set_major_formatter(EngFormatter(sep=""))
    figure.legend(*demand.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
