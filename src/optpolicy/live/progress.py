"""Where an experiment of any kind stands, as data and in words."""

import math
from collections.abc import Iterator

from optpolicy.common.results import Result
from optpolicy.tables.labels import harmless

_BATCHES_SHOWN = 10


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
    defaulted, unknown, amended
        The units for whose outcome a default stands, or the worst case, or a correction.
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
    defaulted: int
    unknown: int
    amended: int
    waiting: list[Waiting]
    history: list[Look]
    warnings: list[str]

    def __str__(self) -> str:
        return "\n".join([*self.lines(), *(f"Warning: {each}" for each in self.warnings)])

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
        yield f"{self.samples:,} of {self.assigned:,} assigned units are counted."
        if self.unknown:
            yield f"Units with an unknown outcome, which counts at its worst: {self.unknown:,}."
        if self.amended:
            yield f"Units with an amended outcome: {self.amended:,}."
        yield from self._waits()

    def _waits(self) -> Iterator[str]:
        for each in self.waiting[:_BATCHES_SHOWN]:
            start = f"Batch {each.batch} ({each.assigned_at[:10]}) is"
            if each.open:
                yield f"{start} open, and cannot be counted until it ends (see `end-batch`)."
            elif each.missing:
                yield f"{start} waiting for {each.missing:,} of its {each.units:,} units' outcomes."
            else:
                yield f"{start} complete, and waiting for batch {self.waiting[0].batch}."
        if len(self.waiting) > _BATCHES_SHOWN:
            yield f"{len(self.waiting) - _BATCHES_SHOWN:,} more batches are waiting."
        if self.waiting and not self.waiting[0].open:
            yield (
                "Once no more of its outcomes can come, close a batch: "
                f"record --close {self.waiting[0].batch} --default VALUE"
            )


def rounded_up(bound: float) -> str:
    """Return three digits, and never claim more than is certified."""
    step = 10.0 ** (math.floor(math.log10(bound or 1)) - 2)
    return f"{math.ceil(round(bound / step, 9)) * step:.3g}"
