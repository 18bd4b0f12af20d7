"""Where a price test stands, as data and in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.live.progress import Progress, rounded_up
from optpolicy.pricing.ladder.learner import LadderLearner
from optpolicy.pricing.ladder.question import Shape
from optpolicy.pricing.ladder.segment import Segment

_PRICES_SHOWN = 40
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimate:
    """An `estimate`, and an `interval` that holds at all looks."""

    estimate: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, values: FloatArray) -> "Estimate":
        """Return the estimate for [estimate, low, high]."""
        estimate, low, high = values.tolist()
        return cls(estimate, (low, high))


@dataclass(frozen=True)
class Finding:
    """What is known of some customers. `price` is `None` until one of them has bought.

    `losses` bounds the share of the best profit that the price loses: under "none" against the
    ladder, and under "monotone" against all allowed prices. `shape` names the one that must reach
    ε. `profit` is for one of the customers who got the price. `given_up` is what all the counted
    customers would be expected to earn at that rate, less what they did earn.
    """

    price: float | dict[str, float] | None
    shape: Shape
    losses: dict[Shape, float]
    sales: int
    profit: Estimate
    purchase_rate: Estimate
    given_up: Estimate


@dataclass(frozen=True)
class PriceStatus(Progress, Finding):
    """With `segments`, `price` gives each one's by name, and the rest is of all customers.

    `prices` is the ladder, and `price_range` the ends of a range that has other prices too.
    `remaining_samples` is the posterior's rough forecast.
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
            f"{start} Whatever the demand, that loses at most {percent(self.losses['none'])} "
            f"against the best of {self._ladder}."
        )
        if self.price_range:
            low, high = map(spell_price, self.price_range)
            yield (
                f"If demand falls as the price rises, it loses at most "
                f"{percent(self.losses['monotone'])} against any price from {low} to {high}."
            )
        else:
            yield "No other price is allowed, so that bound covers them all."
        yield f"Profit per customer: {spell_estimate(self.profit)}."
        yield f"Purchase rate: {spell_estimate(self.purchase_rate, 100, '%')}."
        yield f"Profit given up by testing so far: {spell_estimate(self.given_up)}."
        yield f"Each of these bounds holds at all looks with probability {1 - self.delta:.12g}."
        if not self.stopped:
            more = self.remaining_samples
            forecast = f" A rough forecast is {more:,} more customers." if more else ""
            yield f"The goal is a loss of at most {percent(self.epsilon)}.{forecast}"

    def details(self) -> Iterator[str]:
        """Yield the ladder and each segment's price, once there is one."""
        if self.price:
            yield self._rungs
        for name, each in self.segments.items() if self.price else ():
            price = spell_price(each.price) if isinstance(each.price, float) else "no sale yet"
            yield f"  {name}: {price} (loses at most {percent(each.losses[each.shape])})"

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


def spell_estimate(value: Estimate, scale: float = 1, unit: str = "") -> str:
    """Return an estimate and its interval, which is rounded outwards."""
    estimate, low, high = (scale * each for each in (value.estimate, *value.interval))
    decimals = 2 - math.floor(math.log10(max(abs(low), abs(high)) or 1))
    step = 10.0**-decimals
    steps = round(estimate / step), math.floor(low / step), math.ceil(high / step)
    return "{} ({} to {})".format(*(f"{n * step:,.{max(decimals, 0)}f}{unit}" for n in steps))


def certified_loss(learner: LadderLearner, epsilon: float) -> float:
    """Return the bound that must reach ε."""
    loss = _losses(learner, learner.loss)[_shape(learner, epsilon)]
    return min(loss, epsilon) if learner.stopped else loss


def price_status(progress: Progress, learner: LadderLearner) -> PriceStatus:
    """Return `progress` with the learner's findings."""
    names, ladder = learner.question.segments, learner.ladder
    findings = [_finding(learner, row, progress.epsilon) for row in range(len(learner.segments))]
    total = _total(learner, findings) if names else findings[0]
    progress = replace(progress, warnings=[*progress.warnings, *_warnings(learner)])
    return PriceStatus(
        **vars(progress),
        **vars(total),
        segments=dict(zip(names, findings, strict=False)),
        remaining_samples=learner.remaining_samples(),
        prices=ladder.prices.tolist(),
        price_range=None if ladder.complete else [float(ladder.prices[0]), float(ladder.tops[-1])],
    )


def _shape(learner: LadderLearner, epsilon: float) -> Shape:
    """Return "monotone" if it was asked for, and the ladder is fine enough to reach ε by it."""
    reached = learner.ladder.widened(learner.ladder.epsilon) <= epsilon + _ROUNDING
    return "monotone" if learner.question.shape == "monotone" and reached else "none"


def _losses(learner: LadderLearner, loss: float) -> dict[Shape, float]:
    return {"none": loss, "monotone": learner.ladder.widened(loss)}


def _finding(learner: LadderLearner, row: int, epsilon: float) -> Finding:
    segment, (customers, sales, earned) = learner.segments[row], learner.books[:, row]
    choice, seen = segment.choice, segment.seen
    rate = np.append(seen.sales[choice] / max(seen.counts[choice], 1), segment.limits()[:, choice])
    profit = segment.duels.scales[choice] * rate
    return Finding(
        price=float(segment.prices[choice]) if sales else None,
        shape=_shape(learner, epsilon),
        losses=_losses(learner, segment.loss),
        sales=int(sales),
        profit=Estimate.of(profit),
        purchase_rate=Estimate.of(rate),
        given_up=Estimate.of(customers * profit - earned),
    )


def _total(learner: LadderLearner, findings: list[Finding]) -> Finding:
    def summed(weights: FloatArray, field: str) -> Estimate:
        values = [getattr(finding, field) for finding in findings]
        return Estimate.of(weights @ [[value.estimate, *value.interval] for value in values])

    sales, shares = sum(finding.sales for finding in findings), learner.shares()
    return Finding(
        price=learner.recommend() if sales else None,
        shape=findings[0].shape,
        losses=_losses(learner, learner.loss),
        sales=sales,
        profit=summed(shares, "profit"),
        purchase_rate=summed(shares, "purchase_rate"),
        given_up=summed(np.ones(len(findings)), "given_up"),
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
