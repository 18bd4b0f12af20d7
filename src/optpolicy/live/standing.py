"""Read from the log how far an experiment has come, and which of its assumptions look doubtful."""

from collections.abc import Callable, Iterator
from pathlib import Path

from optpolicy.bandits.resumable import Resumable
from optpolicy.live.driver import Driver, opened
from optpolicy.live.events.tally import EventTally, event_warnings
from optpolicy.live.progress import Look, Progress, Serving, Waiting
from optpolicy.live.store.log import Log
from optpolicy.tables.labels import spell

_LOOKS_KEPT = 200  # as many as a figure can show apart


def read_status(path: Path) -> tuple[Progress, Callable[[], str]]:
    """Return the status of a store, and what makes its page."""
    with opened(path) as driver:
        learner = driver.resume()
        progress = read_progress(driver, learner)
    status = driver.kind.status(learner, progress)
    return status, lambda: driver.kind.report(learner, status)


def read_progress(driver: Driver, learner: Resumable) -> Progress:
    """Return the certificate, and what waits to be counted."""
    log, settings = driver.log, driver.settings
    tally, terms = EventTally.read(log), log.read("service", {})
    events, waiting = tally.summary(), log.batches.after(log.counts.last)
    serving = {"closing": all(map(tally.heard_since, waiting[:1])), "deployed": log.deployed.size}
    return Progress(
        stopped=driver.stopped(learner),
        samples=log.counts.samples,
        certified_epsilon=learner.certified_epsilon,
        epsilon=settings.epsilon,
        delta=settings.delta,
        assigned=log.size,
        batches=log.batches.last,
        days=driver.days(log.counts.last),
        min_days=settings.min_days,
        defaulted=sum(batch.defaulted for batch in log.batches.defaulted()),
        unknown=log.counts.unknown,
        amended=log.amended()[0],
        events=events,
        service=Serving.model_validate(terms | serving) if terms else None,
        waiting=[Waiting.model_validate(batch, from_attributes=True) for batch in waiting],
        history=[
            Look(batch=batch, samples=samples, certified_epsilon=certified)
            for batch, samples, certified in log.counts.looks(_LOOKS_KEPT)
        ],
        warnings=[
            *_lapses(log, settings.epsilon),
            *_revisions(log),
            *_shifts(log),
            *_closings(log),
            *(event_warnings(log, events) if events else ()),
        ],
    )


def _lapses(log: Log, epsilon: float) -> Iterator[str]:
    """Only a cap can end a stop in this way. The latest such end is told."""
    if lapse := log.counts.last_rise(epsilon):
        before, after = lapse
        yield (
            f"The stop at {before:,} units was withdrawn at {after:,}, as the later units did not "
            "bear it out."
        )


def _revisions(log: Log) -> Iterator[str]:
    for each in log.read("replays")["withdrawn"]:
        if each.get("recounted"):
            yield (
                f"The stop that an earlier release gave at {each['samples']:,} units was "
                "withdrawn, as today's certificate did not give it from the same log."
            )
            continue
        yield (
            f"The stop at {each['samples']:,} units was withdrawn at {each['at']}, as it does not "
            "hold for the amended outcomes."
        )
    if last := log.amended()[1]:
        yield f"Outcomes were amended at {last}. What was certified before then may not hold."


def _shifts(log: Log) -> Iterator[str]:
    shifted = log.batches.shifted()
    if shifted and shifted[0].batch == 1:
        first, *shifted = shifted
        yield (
            f"Batch 1 differs from the past covariates in {first.shifted!r}. Check that both use "
            "the same labels and scale, and that the batch is a fair sample of the population."
        )
    if shifted:
        others = f" (so do {len(shifted) - 1:,} later batches, in some covariate)"
        yield (
            f"Batch {shifted[0].batch} differs from the earlier units in {shifted[0].shifted!r}"
            f"{others * (len(shifted) > 1)}. The guarantee needs the rules to rank alike in every "
            "batch, which another mix of units may upset."
        )


def _closings(log: Log) -> Iterator[str]:
    closed = log.batches.defaulted()
    if late := sum(batch.late for batch in closed):
        yield (
            f"{late:,} rewards came after their batch was closed, and differ from its default. "
            "The default counts, so the answer is best only for rewards that come in time."
        )
    for k, name in enumerate(log.layout.outcomes):
        defaults = sorted({each for batch in closed if (each := batch.stand_ins[k]) is not None})
        if k and defaults and not log.ever_recorded(log.columns.outcomes[k]):
            yield f"No value of {name!r} was ever recorded, so its numbers are the default's."
        if len(defaults) > 1:
            yield (
                f"Batches were closed with different defaults ({', '.join(map(spell, defaults))}). "
                f"The guarantee needs {name!r} to mean the same in every batch."
            )
