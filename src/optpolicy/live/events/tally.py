"""Running counts of events, and what the status makes of them."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from optpolicy.common.results import Result
from optpolicy.live.store.batches import LoggedBatch
from optpolicy.live.store.log import Log
from optpolicy.tables.labels import harmless, spell

ALARM = 1e-3  # the chance that a sound experiment ever gets the warning about its arms' counts
_BETS = 2.0 ** -np.arange(12)  # from a count that is off by a factor of e, to one part in 2,000


class ArmCounts(BaseModel):
    """For each arm, the `units` that were served it, with that count's mean and variance."""

    units: int = 0
    arms: dict[str, tuple[int, float, float]] = {}

    def add(self, arm: str, served: bool, chance: float) -> None:
        """Count a unit that had this chance of the arm."""
        count, mean, variance = self.arms.get(arm, (0, 0.0, 0.0))
        self.arms[arm] = count + served, mean + chance, variance + chance * (1 - chance)

    def p_value(self) -> float:
        """Test for a sample ratio mismatch, at any number of looks.

        With S a count less its mean and V its variance, exp(±λS − (e^λ − 1 − λ)V) is an e-process
        by Bennett's inequality. So is its average over the arms, the signs and the bets λ.
        """
        counts, means, variances = np.array(list(self.arms.values())).T
        logs = np.outer([*(counts - means), *(means - counts)], _BETS)
        logs -= np.outer([*variances, *variances], np.expm1(_BETS) - _BETS)
        return float(np.exp(min(0, np.log(logs.size) - np.logaddexp.reduce(logs, axis=None))))


class ServedArms(Result):
    """What events say was served.

    They say it of so many `units`, of which `mismatched` were assigned something else. `counts` and
    `expected` are by arm, and `p_value` tests their difference. Those three are empty if only
    conversions name an arm, since an arm that converts better then rightly has more.
    """

    units: int
    mismatched: int
    counts: dict[str, int]
    expected: dict[str, float]
    p_value: float | None


class EventSummary(Result):
    """The events so far, by their fates as in `EventReceipt`.

    `capped` gives, for each outcome, the units whose total lies outside its range.
    """

    recorded: int = 0
    late: int = 0
    unassigned: int = 0
    deployed: int = 0
    capped: dict[str, int]
    served: ServedArms | None

    def __str__(self) -> str:
        skipped = f" Skipped, of people who were never assigned: {self.unassigned:,}."
        return f"Events recorded: {self.recorded:,}." + skipped * bool(self.unassigned)


class EventTally(BaseModel):
    """The stored counts, which spare the status a pass over the events.

    `rewarded_at` is when an event last gave a unit a reward. `reports` has the units of which any
    event names the arm, and `exposures` those with such an event that has no outcome. `zeros` says
    that an event named the arm with outcomes of 0, so that not only conversions do.
    """

    fates: dict[str, int] = {}
    rewarded_at: float = 0
    capped: dict[str, int]
    mismatched: int = 0
    reports: ArmCounts = ArmCounts()
    exposures: ArmCounts = ArmCounts()
    zeros: bool = False

    @classmethod
    def read(cls, log: Log) -> "EventTally":
        """Return the counts so far."""
        none = dict.fromkeys(log.layout.outcomes, 0)
        return cls.model_validate(log.read("events", {"capped": none}))

    def write(self, log: Log) -> None:
        """Store the counts."""
        log.write("events", self.model_dump(mode="json"))

    def heard_since(self, batch: LoggedBatch) -> bool:
        """Whether any reward has come since a batch began. If not, the feed may be broken."""
        return self.rewarded_at >= batch.begun

    def summary(self) -> EventSummary | None:
        """Return what the status shows, if there has been an event."""
        if not self.fates:
            return None
        return EventSummary(**self.fates, capped=self.capped, served=self._served())

    def _served(self) -> ServedArms | None:
        if not self.reports.units:
            return None
        fair = self.exposures if self.exposures.units or not self.zeros else self.reports
        return ServedArms(
            units=self.reports.units,
            mismatched=self.mismatched,
            counts={arm: count for arm, (count, _, _) in fair.arms.items()},
            expected={arm: mean for arm, (_, mean, _) in fair.arms.items()},
            p_value=fair.p_value() if fair.units else None,
        )


def event_warnings(log: Log, events: EventSummary) -> Iterator[str]:
    """Yield what narrows the claim, or casts doubt on the events."""
    for name, (low, high) in log.layout.outcomes.items():
        if capped := events.capped[name]:
            yield (
                f"For {capped:,} of {log.size:,} units the total of {name!r} lies outside "
                f"{spell(low)} to {spell(high)}, and counts at that end. Every claim is about the "
                f"capped {harmless(name)}."
            )
    if events.late:
        yield (
            f"{events.late:,} of {events.late + events.recorded:,} events came after their unit's "
            "outcome was final, and do not count. The answer is best only for events that come in "
            "time, so wait longer before closing a batch."
        )
    if events.unassigned and not events.recorded + events.late:
        yield "No event so far is of an assigned unit. Check that both use the same ids."
    if events.served:
        yield from _served_warnings(events.served)


def _served_warnings(served: ServedArms) -> Iterator[str]:
    if served.mismatched:
        yield (
            f"Events say that {served.mismatched:,} of {served.units:,} units were served "
            "something other than the log assigned. Outcomes count for what was assigned, which "
            "makes the arms look more alike than they are."
        )
    if served.p_value is not None and served.p_value <= ALARM:
        arm = min(served.counts, key=lambda own: served.counts[own] - served.expected[own])
        yield (
            f"Sample ratio mismatch: events say that {served.counts[arm]:,} units were served "
            f"{arm!r}, where {served.expected[arm]:,.0f} are expected (p < {ALARM:g}). If an arm "
            "loses events, the comparison is biased against it."
        )
