"""Drive an experiment's learner from the log.

Batches are counted in the order of their assignment, never of their completion, which depends on
their outcomes. The learner's state is stored only to save reading the log again.
"""

import io
import json
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, cast
from zipfile import BadZipFile

import numpy as np

from optpolicy.live.kind import Finished, Kind
from optpolicy.live.kinds import new_kind
from optpolicy.live.store.log import Log, LoggedBatch, clock

ACTIONS, ORDER = range(2)  # a batch's two random streams
# Outcomes that turn up after counting at their worst wait for a replay, which reads the whole log.
# One for each such growth costs at most five times the counting itself.
_GROWTH_BETWEEN_REPLAYS = 1.25


def stream(log: Log, *key: int) -> np.random.Generator:
    """Return the random numbers of a batch and a purpose."""
    return np.random.default_rng(np.random.SeedSequence(log.settings.seed, spawn_key=key))


@dataclass(frozen=True)
class Driver:
    """An experiment's learner, as it stands after the batches that have been counted."""

    log: Log
    kind: Kind

    @classmethod
    def resume(cls, log: Log) -> "Driver":
        """Go on from the stored state or, if this release cannot use it, from the log."""
        driver = cls(log, new_kind(log.settings, log.read))
        return driver if driver._restore() else cls.replay(log)

    @classmethod
    def replay(cls, log: Log) -> "Driver":
        """Count the counted batches again, with the choices that they were first counted with."""
        driver = cls(log, new_kind(log.settings, log.read))
        driver.count(log.batches("batch <= ?", log.counted))
        return driver

    @property
    def stopped(self) -> bool:
        """Whether the certificate has reached the goal."""
        return bool(self.kind.certified <= self.log.settings.epsilon)

    def count(self, batches: list[LoggedBatch]) -> None:
        """Show these batches to the learner, and store its choices and its state."""
        log = self.log
        for batch in batches:
            made = log.value("SELECT choices FROM counts WHERE batch = ?", batch.batch)
            choices = self.kind.count(_finished(log, batch), made and json.loads(made))
            if log.writable:
                row = [batch.batch, batch.last_unit, batch.unknown, float(self.kind.certified)]
                query = "REPLACE INTO counts VALUES (?, ?, ?, ?, ?)"
                log.store.execute(query, [*row, json.dumps(choices)])
        if log.writable:
            self._save()

    def _restore(self) -> bool:
        query = "SELECT document, arrays FROM learner WHERE form = ?"
        for document, packed in self.log.store.execute(query, [self.kind.form]).fetchall():
            with (
                suppress(ValueError, BadZipFile),
                np.load(io.BytesIO(packed), allow_pickle=False) as arrays,
            ):
                self.kind.restore(json.loads(document), arrays)
                return True
        return False

    def _save(self) -> None:
        (document, arrays), packed = self.kind.state(), io.BytesIO()
        np.savez(packed, **cast(dict[str, Any], arrays))
        row = [self.kind.form, json.dumps(document), packed.getvalue()]
        self.log.store.execute("DELETE FROM learner")
        self.log.store.execute("INSERT INTO learner VALUES (?, ?, ?)", row)


def count_ready_batches(log: Log) -> None:
    """Count the batches that have ended and miss nothing, up to the first that does not."""
    uncounted = log.batches("batch > ?", log.counted)
    ready = list(takewhile(lambda batch: not (batch.missing or batch.open), uncounted))
    if ready:
        Driver.resume(log).count(ready)
    turned_up = (
        "SELECT 1 FROM counts JOIN batches USING (batch) WHERE counts.unknown > batches.unknown"
    )
    if log.value(turned_up):
        samples = log.value("SELECT max(samples) FROM counts")
        if samples >= _GROWTH_BETWEEN_REPLAYS * log.read("replays")["samples"]:
            revise(log, Driver.resume(log).stopped)


def revise(log: Log, was_stopped: bool, *, recounted: bool = False) -> bool:
    """Replay the log as it now stands, and return whether that withdraws a stop.

    A log is `recounted` if an earlier release counted it.
    """
    withdrawn = not Driver.replay(log).stopped and was_stopped
    replays = log.read("replays")
    samples = log.value("SELECT max(samples) FROM counts")
    replays["samples"] = replays["samples"] if recounted else samples
    if withdrawn:
        replays["withdrawn"].append({"at": clock(), "samples": samples, "recounted": recounted})
    log.write("replays", replays)
    return withdrawn


def _finished(log: Log, batch: LoggedBatch) -> Finished:
    units = log.units(batch.first_unit, batch.last_unit)
    outcomes = units[log.columns.outcomes].to_numpy(float)
    if batch.stand_ins:
        outcomes = np.where(np.isnan(outcomes), np.array(batch.stand_ins, float), outcomes)
    return Finished(
        plan=log.frozen(batch.batch),
        floor=batch.floor,
        contexts=log.layout.grid.encode(log.covariates(units)),
        actions=units["action"].to_numpy(int if log.layout.labels else float),
        probabilities=units[log.columns.probabilities].to_numpy(float),
        outcomes=outcomes,
        rng=stream(log, batch.batch, ORDER),
        served=batch.served,
    )
