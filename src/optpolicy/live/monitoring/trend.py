"""How the leading arm's lift has gone over time, as data and in words."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Self

from optpolicy.common.results import Reported, Result
from optpolicy.live.monitoring.periods import Days


class Period(Result):
    """The `samples` assigned from the UTC day `start` on, and the `lift` over each arm."""

    start: date
    samples: int
    lift: dict[str, Reported]


class Change(Result):
    """The lift `over` an arm was about `before` until the day `since`, and `after` from it."""

    over: str
    since: date
    before: float
    after: float


class Trend(Result):
    """The lifts of the `arm` with the highest reward so far, and a `change` if one is shown."""

    arm: str
    periods: list[Period]
    change: Change | None

    @classmethod
    def of(cls, days: Days, arms: Sequence[str], width: float, alpha: float) -> Self:
        """Return the trend in the units of a reward whose range is so wide."""
        periods = []
        for start, samples, values in days.periods(alpha):
            lift = {
                arm: Reported(estimate=estimate, interval=(low, high))
                for arm, (estimate, low, high) in zip(arms, (width * values).tolist(), strict=True)
                if arm != arms[days.leader]
            }
            periods.append(Period(start=start, samples=samples, lift=lift))
        change = None
        if turn := days.turn(alpha):
            before, after = width * turn.before, width * turn.after
            change = Change(over=arms[turn.over], since=turn.day, before=before, after=after)
        return cls(arm=arms[days.leader], periods=periods, change=change)

    def warnings(self) -> Iterator[str]:
        """Yield a warning if the lift is shown to have changed."""
        if change := self.change:
            before, after = (f"{float(f'{x:.2g}'):+,g}" for x in (change.before, change.after))
            yield (
                f"The lift of {self.arm} over {change.over} has changed, from about {before} "
                f"before {change.since} to about {after} since. The certificate rests on the "
                "earlier days too, and may not hold today. If the change lasts, as when a novelty "
                "has worn off, start a new experiment."
            )
