"""Where a price test stands, as data and in words."""

import math
from collections.abc import Iterator

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.common.results import Reported, Result
from optpolicy.live.progress import Progress, rounded_up
from optpolicy.pricing.ladder.learner import LadderLearner
from optpolicy.pricing.ladder.question import Shape
from optpolicy.pricing.ladder.segment import Segment

_PRICES_SHOWN = 40


class Losses(Result):
    """Bounds on the share of the best profit that a price loses, by what is assumed of demand.

    With `none` it is against the ladder, and with `monotone` against all allowed prices.
    """

    none: float
    monotone: float


class Finding(Result):
    """What is known of some customers. `price` is `None` until one of them has bought.

    `shape` names the one of the `losses` that must reach ε. `profit` is for one of the customers
    who got the price. `given_up` is what all the counted customers would be expected to earn at
    that rate, less what they did earn. Each interval holds at all looks.
    """

    price: float | dict[str, float] | None
    shape: Shape
    losses: Losses
    sales: int
    profit: Reported
    purchase_rate: Reported
    given_up: Reported

    @property
    def loss(self) -> float:
        """The bound that must reach ε."""
        return self.losses.monotone if self.shape == "monotone" else self.losses.none


class PriceStatus(Progress, Finding):
    """Where a price test stands. It has the attributes of `Progress` and `Finding` too.

    Attributes
    ----------
    segments
        What is known of each segment. With segments, `price` gives each one's by name, and the
        other attributes are about all customers.
    remaining_samples
        A rough forecast of the customers still needed.
    prices
        The ladder that the certificate is about.
    price_range
        The ends of a range that has other prices too.

    Examples
    --------
    >>> import optpolicy
    >>> status = optpolicy.Experiment.new("price_status.db", prices=[9, 12], epsilon=0.1).status()
    >>> status.price, status.prices
    (None, [9.0, 12.0])
    """

    segments: dict[str, Finding]
    remaining_samples: int | None
    prices: list[float]
    price_range: list[float] | None

    def introduction(self) -> Iterator[str]:
        """Yield what `new` says of the search."""
        yield f"Looking for a price within {percent(self.epsilon)} of the best of {self._ladder}."
        yield self._rungs

    def answer(self) -> Iterator[str]:
        """Yield whether to stop, what to charge and what that will earn."""
        if self.price is None:
            lacking = "nobody has bought" if self.samples else "no customer is counted"
            yield f"Running: {lacking} yet."
            return
        charge = spell_price(self.price) if isinstance(self.price, float) else "a price by segment"
        start = f"Stopped: charge {charge}." if self.stopped else f"Running: so far, {charge}."
        yield (
            f"{start} Whatever the demand, that loses at most {percent(self.losses.none)} "
            f"against the best of {self._ladder}."
        )
        if self.price_range:
            low, high = map(spell_price, self.price_range)
            yield (
                f"If demand falls as the price rises, it loses at most "
                f"{percent(self.losses.monotone)} against any price from {low} to {high}."
            )
        else:
            yield "No other price is allowed, so that bound covers them all."
        yield f"Profit per customer: {spell_estimate(self.profit)}."
        yield f"Purchase rate: {spell_estimate(self.purchase_rate, 100, '%')}."
        yield f"Profit given up by testing so far: {spell_estimate(self.given_up)}."
        yield f"Each of these bounds holds at all looks with probability {1 - self.delta:.12g}."
        if self.held:
            yield f"The goal is a loss of at most {percent(self.epsilon)}, and {self.hold()}"
        elif not self.stopped:
            more = self.remaining_samples
            forecast = f" A rough forecast is {more:,} more customers." if more else ""
            yield f"The goal is a loss of at most {percent(self.epsilon)}.{forecast}"

    def details(self) -> Iterator[str]:
        """Yield the ladder and each segment's price, once there is one."""
        if self.price:
            yield self._rungs
        for name, each in self.segments.items() if self.price else ():
            price = spell_price(each.price) if isinstance(each.price, float) else "no sale yet"
            yield f"  {name}: {price} (loses at most {percent(each.loss)})"

    @property
    def _ladder(self) -> str:
        low, high = spell_price(self.prices[0]), spell_price(self.prices[-1])
        return f"{len(self.prices)} prices from {low} to {high}"

    @property
    def _rungs(self) -> str:
        shown = ", ".join(map(spell_price, self.prices[:_PRICES_SHOWN]))
        return f"The ladder: {shown}{', …' if len(self.prices) > _PRICES_SHOWN else '.'}"


def percent(bound: float) -> str:
    """Return a bound on a share, rounded up."""
    return f"{rounded_up(100 * bound)}%"


def spell_price(price: float) -> str:
    """Return a price with all its digits, and with two decimals if it has one."""
    text = np.format_float_positional(price, trim="-")
    return text + "0" * (len(text.partition(".")[2]) == 1)


def spell_estimate(value: Reported, scale: float = 1, unit: str = "") -> str:
    """Return an estimate and its interval, which is rounded outwards."""
    estimate, low, high = scale * _values(value)
    decimals = 2 - math.floor(math.log10(max(abs(low), abs(high)) or 1))
    step = 10.0**-decimals
    steps = round(estimate / step), math.floor(low / step), math.ceil(high / step)
    return "{} ({} to {})".format(*(f"{n * step:,.{max(decimals, 0)}f}{unit}" for n in steps))


def price_status(learner: LadderLearner, progress: Progress) -> PriceStatus:
    """Return `progress` with the learner's findings."""
    names, ladder = learner.question.segments, learner.ladder
    findings = [_finding(learner, row) for row in range(len(learner.segments))]
    total = _total(learner, findings) if names else findings[0]
    warnings = [*progress.warnings, *_warnings(learner)]
    return PriceStatus(
        **dict(progress.model_copy(update={"warnings": warnings})),
        **dict(total),
        segments=dict(zip(names, findings, strict=False)),
        remaining_samples=learner.remaining_samples(),
        prices=ladder.prices.tolist(),
        price_range=None if ladder.complete else [float(ladder.prices[0]), float(ladder.tops[-1])],
    )


def _reported(values: FloatArray) -> Reported:
    estimate, low, high = values.tolist()
    return Reported(estimate=estimate, interval=(low, high))


def _values(reported: Reported) -> FloatArray:
    return np.array([reported.estimate, *reported.interval])


def _losses(learner: LadderLearner, loss: float) -> Losses:
    return Losses(none=loss, monotone=learner.ladder.widened(loss))


def _finding(learner: LadderLearner, row: int) -> Finding:
    segment, (customers, sales, earned) = learner.segments[row], learner.books[:, row]
    choice, seen = segment.choice, segment.seen
    rate = np.append(seen.sales[choice] / max(seen.counts[choice], 1), segment.limits()[:, choice])
    profit = segment.duels.scales[choice] * rate
    return Finding(
        price=float(segment.prices[choice]) if sales else None,
        shape=learner.shape,
        losses=_losses(learner, segment.loss),
        sales=int(sales),
        profit=_reported(profit),
        purchase_rate=_reported(rate),
        given_up=_reported(customers * profit - earned),
    )


def _total(learner: LadderLearner, findings: list[Finding]) -> Finding:
    sales, shares = sum(finding.sales for finding in findings), learner.shares()
    return Finding(
        price=learner.recommend() if sales else None,
        shape=learner.shape,
        losses=_losses(learner, learner.loss),
        sales=sales,
        profit=_reported(shares @ [_values(each.profit) for each in findings]),
        purchase_rate=_reported(shares @ [_values(each.purchase_rate) for each in findings]),
        given_up=_reported(np.ones_like(shares) @ [_values(each.given_up) for each in findings]),
    )


def _warnings(learner: LadderLearner) -> Iterator[str]:
    names = learner.question.segments or [""]
    for name, segment, sales in zip(names, learner.segments, learner.books[1], strict=True):
        where = f" in {name!r}" * bool(name)
        if segment.seen.counts.any() and not sales:
            most = rounded_up((segment.duels.scales * segment.limits()[1]).max())
            yield (
                f"Nobody{where} has bought at any price, so none on the ladder has earned more "
                f"than {most} a customer. Without sales no price can be certified. If that is too "
                "little to matter, end the test, or start one at lower prices."
            )
        elif segment.finished and learner.ladder.ticks and (end := _end(segment)):
            yield f"The price{where} is at the {end} of the range. One beyond it may earn more."


def _end(segment: Segment) -> str:
    """Name the end of the range that holds the price, if there is one."""
    return {0: "bottom", len(segment.prices) - 1: "top"}.get(segment.choice, "")
