"""Drive an experiment's learner from the log.

Batches are counted in the order of their assignment, never of their completion, which depends on
their outcomes. The learner's state is stored only to save reading the log again.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from optpolicy.bandits.resumable import DAY, Document, Resumable, StoredProposal, Units
from optpolicy.bandits.stopping.arms import asks_anything
from optpolicy.live.kind import Kind
from optpolicy.live.kinds import kind_of, settings_of
from optpolicy.live.settings import Common
from optpolicy.live.store.batches import LoggedBatch, clock
from optpolicy.live.store.file import Store, created, parsed
from optpolicy.live.store.log import Columns, Log, fixed_documents
from optpolicy.live.store.migration import migrate, upgradable

ACTIONS, ORDER, HOLDBACK = range(3)  # a batch's two random streams, and that after the stop
# Outcomes that turn up after counting at their worst wait for a replay, which reads the whole log.
# One for each such growth costs at most five times the counting itself.
_GROWTH_BETWEEN_REPLAYS = 1.25


class Driver:
    """An experiment's `settings`, `kind` and `log`, inside one transaction."""

    def __init__(self, store: Store, *, writable: bool = False) -> None:
        self.settings, self.kind = _read_fixed(*fixed_documents(store))
        self.log, self._writable = Log(store, self.kind.layout), writable

    def stream(self, *key: int) -> np.random.Generator:
        """Return the random numbers of a batch and a purpose."""
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=key))

    def proposal(self, batch: int) -> StoredProposal:
        """Return how a batch is played."""
        return _read_proposal(self.kind, self.log.batches.proposal(batch))

    def resume(self) -> Resumable:
        """Return the learner from its stored state or, if that cannot be used, from the log."""
        learner = self.kind.learner(self.log.read)
        with suppress(ValueError, BadZipFile):
            if state := self.log.counts.state(self.kind.form):
                learner.restore(*state)
                return learner
        return self.replay()

    def replay(self) -> Resumable:
        """Count the counted batches again, with the choices that they were first counted with."""
        learner = self.kind.learner(self.log.read)
        self._count(learner, self.log.batches.numbered(range(1, self.log.counts.last + 1)))
        return learner

    def stopped(self, learner: Resumable) -> bool:
        """Return whether the certificate has reached the goal."""
        return bool(learner.certified_epsilon <= self.settings.epsilon)

    def days(self, batch: int) -> float:
        """Return the days from the first assignment to the last of this batch, or 0 for none."""
        ends = self.log.batches.numbered([1, batch]) if batch else []
        return (
            (datetime.fromisoformat(ends[-1].last_assigned_at).timestamp() - ends[0].begun) / DAY
            if ends
            else 0.0
        )

    def count_ready_batches(self) -> None:
        """Count the batches that have ended and miss nothing, up to the first that does not."""
        log, counts = self.log, self.log.counts
        uncounted = log.batches.after(counts.last)
        if ready := list(takewhile(lambda batch: not (batch.missing or batch.open), uncounted)):
            self._count(self.resume(), ready)
        due = _GROWTH_BETWEEN_REPLAYS * log.read("replays")["samples"]
        if counts.outdated and counts.samples >= due:
            self.revise(self.stopped(self.resume()))

    def revise(self, was_stopped: bool, *, recounted: bool = False) -> bool:
        """Replay the log as it now stands, and return whether that withdraws a stop.

        A log is `recounted` if an earlier release counted it.
        """
        withdrawn = not self.stopped(self.replay()) and was_stopped
        replays, samples = self.log.read("replays"), self.log.counts.samples
        replays["samples"] = replays["samples"] if recounted else samples
        if withdrawn:
            replays["withdrawn"].append({"at": clock(), "samples": samples, "recounted": recounted})
        self.log.write("replays", replays)
        return withdrawn

    def _count(self, learner: Resumable, batches: list[LoggedBatch]) -> None:
        """Show these batches to the learner, and store its journals and its state."""
        counts = self.log.counts
        for batch in batches:
            rng = self.stream(batch.batch, ORDER)
            journal = learner.count(self._units(batch), rng, counts.journal(batch.batch))
            if self._writable:
                counts.put(batch, learner.certified_epsilon, journal)
        if self._writable:
            counts.put_state(self.kind.form, *learner.state())

    def _units(self, batch: LoggedBatch) -> Units:
        """Without labels, the log has only the probability of the action drawn."""
        log = self.log
        units = log.units(batch.first_unit, batch.last_unit)
        outcomes = units[log.columns.outcomes].to_numpy(float)
        if batch.stand_ins:
            outcomes = np.where(np.isnan(outcomes), np.array(batch.stand_ins, float), outcomes)
        return Units(
            contexts=self.kind.contexts(log.layout.grid.encode(log.covariates(units))),
            probabilities=units[log.columns.probabilities].to_numpy(float),
            floor=batch.floor,
            actions=units["action"].to_numpy(int if log.layout.labels else float),
            outcomes=outcomes,
            proposal=self.proposal(batch.batch) if log.batches.proposal(batch.batch) else None,
            served=batch.served,
            baseline=log.baseline(units) if log.columns.adjust else None,
            times=units["assigned_at"].astype(float).fillna(batch.begun).to_numpy(),
            hold=self._hold(batch),
        )

    def _hold(self, batch: LoggedBatch) -> int:
        """The first look that may stop is that at the end of the batch that reaches `min_days`."""
        if not (least := self.settings.min_days) or self.days(batch.batch - 1) >= least:
            return 0
        return batch.units - (self.days(batch.batch) >= least)


def create(path: Path, kind: Kind, documents: Document) -> None:
    """Make the store of a new experiment."""
    columns = Columns.of(kind.layout)
    with created(path, columns.outcomes, columns.assigned) as store:
        log = Log(store, kind.layout)
        for name, document in documents.items():
            log.write(name, document)
        Driver(store, writable=True).replay()


@contextmanager
def opened(path: Path, *, write: bool = False) -> Iterator[Driver]:
    """Yield the driver of a store of any format, inside one transaction.

    An older log is counted again, and a stop that today's certificates do not give is withdrawn.
    """
    with upgradable(path, write=write) as (store, old):
        driver = Driver(store, writable=write or old)
        if old:
            nominees = asks_anything(driver.kind.layout.grid)
            was_stopped = migrate(store, driver.log, driver.settings.epsilon, nominees=nominees)
            driver.revise(was_stopped, recounted=True)
        yield driver


@lru_cache
def _read_fixed(*texts: tuple[str, str]) -> tuple[Common, Kind]:
    """Parse the documents once. Doing it anew would slow each `assign_one`."""

    def read(name: str) -> Any:
        return parsed(name, dict(texts).get(name))

    settings = settings_of(read("settings"))
    return settings, kind_of(settings, read)


@lru_cache
def _read_proposal(kind: Kind, text: str) -> StoredProposal:
    return kind.read_proposal(parsed("plan", text))
