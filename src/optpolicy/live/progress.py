"""Where an experiment of any kind stands, as data and in words."""

import math
from collections.abc import Iterator

from optpolicy.common.results import Result
from optpolicy.live.events.tally import EventSummary
from optpolicy.tables.labels import harmless

_BATCHES_SHOWN = 10
_WEEK = 6  # days from the first to the last of seven daily batches


class Waiting(Result):
    """A batch that is not counted yet: it is still `open`, or it or an earlier one misses outcomes.

    `missing` is the number of its units that lack one.
    """

    batch: int
    assigned_at: str
    units: int
    missing: int
    open: bool = False


class Look(Result):
    """The certificate once the batches up to `batch` were counted."""

    batch: int
    samples: int
    certified_epsilon: float


class Serving(Result):
    """The terms on which the service last ran, and the units that got the `deployed` answer.

    It is `closing` batches unless no event has given a reward since the oldest waiting one began.
    """

    close_after: float
    holdback: float
    closing: bool
    deployed: int


class Progress(Result):
    """What the status of every kind of experiment has. A kind adds its answer in a subclass.

    `str` gives the status in words, and `to_dict` gives what `experiment status --json` prints.

    Attributes
    ----------
    stopped
        Whether `certified_epsilon` has reached the goal, `epsilon`.
    certified_epsilon
        With probability 1 − `delta`, the answer is within this of the best, at all looks.
    samples, assigned, batches
        The units that are counted, and the units and batches that are assigned.
    days, min_days
        The days from the first assignment to the last that is counted, and the least for a stop.
    defaulted, unknown, amended
        The units for whose outcome a default stands, or the worst case, or a correction.
    events, service
        What became of the events, and how the experiment is served. Each is None if it is unused.
    waiting
        The batches that are not counted yet.
    history
        The certificate at up to 200 looks.
    warnings
        Signs that an assumption fails.
    """

    stopped: bool
    samples: int
    certified_epsilon: float
    epsilon: float
    delta: float
    assigned: int
    batches: int
    days: float
    min_days: float
    defaulted: int
    unknown: int
    amended: int
    events: EventSummary | None = None
    service: Serving | None = None
    waiting: list[Waiting]
    history: list[Look]
    warnings: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.lines(), *(f"Warning: {each}" for each in self.warnings)])

    @property
    def held(self) -> bool:
        """Whether `min_days` still holds the stop back."""
        return self.days < self.min_days

    def hold(self) -> str:
        """Return that in words."""
        so_far = math.floor(10 * self.days) / 10
        return f"no stop comes until the units span {self.min_days:g} days ({so_far:g} so far)."

    def extent(self) -> Iterator[str]:
        """Yield how many units the answer rests on, and a word if a stop rests on few days."""
        yield f"{self.samples:,} of {self.assigned:,} assigned units are counted."
        if self.stopped and self.days < _WEEK and not self.min_days:
            yield "They span less than a week, so other days may differ (see --min-days)."

    def introduction(self) -> Iterator[str]:
        """Yield what `new` says of the search."""
        yield from ()

    def answer(self) -> Iterator[str]:
        """Yield whether to stop, and what to deploy."""
        yield from ()

    def details(self) -> Iterator[str]:
        """Yield what follows the answer in a terminal, and a page shows in its own way."""
        yield from ()

    def lines(self) -> Iterator[str]:
        """Yield the status in words, without the warnings."""
        yield from map(harmless, [*self.answer(), *self.details()])
        yield from self.extent()
        if self.unknown:
            yield f"Units with an unknown outcome, which counts at its worst: {self.unknown:,}."
        if self.amended:
            yield f"Units with an amended outcome: {self.amended:,}."
        yield from self.traffic()
        yield from self._waits()

    def traffic(self) -> Iterator[str]:
        """Yield what came in as events, and what the service gives out after the stop."""
        if self.events:
            yield str(self.events)
        if self.service and not self.service.closing:
            yield (
                f"No event has given a reward since batch {self.waiting[0].batch} began, and the "
                "service closes no batch until one does."
            )
        if self.service and (self.stopped or self.service.deployed):
            yield (
                f"While the stop holds, the service gives new units the certified answer "
                f"({self.service.deployed:,} so far), and holds back "
                f"{100 * self.service.holdback:.12g}% of them for the experiment."
            )

    def _waits(self) -> Iterator[str]:
        for each in self.waiting[:_BATCHES_SHOWN]:
            start = f"Batch {each.batch} ({each.assigned_at[:10]}) is"
            if each.open:
                yield f"{start} open, and cannot be counted until it ends (see `end-batch`)."
            elif each.missing and self.events:
                yield f"{start} taking events for its {each.units:,} units, until it is closed."
            elif each.missing:
                yield f"{start} waiting for {each.missing:,} of its {each.units:,} units' outcomes."
            else:
                yield f"{start} complete, and waiting for batch {self.waiting[0].batch}."
        if len(self.waiting) > _BATCHES_SHOWN:
            yield f"{len(self.waiting) - _BATCHES_SHOWN:,} more batches are waiting."
        if self.waiting and self.service:
            days = self.service.close_after
            yield f"The service closes a batch {days:g} days after its last unit."
        elif self.waiting and not self.waiting[0].open:
            command = (
                "record-events --close {}" if self.events else "record --close {} --default VALUE"
            )
            advice = command.format(self.waiting[0].batch)
            yield f"Once no more of its outcomes can come, close a batch: {advice}"


def rounded_up(bound: float) -> str:
    """Return three digits, and never claim more than is certified."""
    step = 10.0 ** (math.floor(math.log10(bound or 1)) - 2)
    return f"{math.ceil(round(bound / step, 9)) * step:.3g}"
