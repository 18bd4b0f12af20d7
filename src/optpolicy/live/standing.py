"""Read from the log how far an experiment has come, and which of its assumptions look doubtful."""

from collections.abc import Iterator

from optpolicy.live.learning import Driver
from optpolicy.live.progress import Look, Progress, Waiting
from optpolicy.live.store.log import Log
from optpolicy.tables.labels import spell

_LOOKS_KEPT = 200  # as many as a figure can show apart


def read_progress(driver: Driver) -> Progress:
    """Return the certificate, and what waits to be counted."""
    log, counted = driver.log, driver.log.counted
    looks = "SELECT batch, samples, certified FROM counts WHERE (? - batch) % ? = 0 ORDER BY batch"
    history = [
        Look(*row) for row in log.store.execute(looks, [counted, counted // _LOOKS_KEPT + 1])
    ]
    return Progress(
        stopped=driver.stopped,
        samples=history[-1].samples if history else 0,
        certified_epsilon=float(driver.kind.certified),
        epsilon=log.settings.epsilon,
        delta=log.settings.delta,
        assigned=log.size,
        batches=log.last_batch,
        defaulted=log.value("SELECT sum(defaulted) FROM batches") or 0,
        unknown=log.value("SELECT sum(unknown) FROM counts") or 0,
        amended=log.value("SELECT count(DISTINCT unit) FROM amendments"),
        waiting=[
            Waiting(batch.batch, batch.assigned_at, batch.units, batch.missing, bool(batch.open))
            for batch in log.batches("batch > ?", counted)
        ],
        history=history,
        warnings=[*_lapses(log), *_revisions(log), *_shifts(log), *_closings(log)],
    )


def _lapses(log: Log) -> Iterator[str]:
    """Only a cap can end a stop in this way. The latest such end is told."""
    query = (
        "SELECT before.samples, after.samples FROM counts AS before JOIN counts AS after "
        "ON after.batch = before.batch + 1 WHERE before.certified <= ?1 AND after.certified > ?1 "
        "ORDER BY after.batch DESC LIMIT 1"
    )
    for before, after in log.store.execute(query, [log.settings.epsilon]):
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
    if last := log.value("SELECT max(amended_at) FROM amendments"):
        yield f"Outcomes were amended at {last}. What was certified before then may not hold."


def _shifts(log: Log) -> Iterator[str]:
    for first in log.batches("batch = 1 AND shifted IS NOT NULL"):
        yield (
            f"Batch 1 differs from the past covariates in {first.shifted!r}. Check that both use "
            "the same labels and scale, and that the batch is a fair sample of the population."
        )
    if shifted := log.batches("batch > 1 AND shifted IS NOT NULL"):
        others = f" (so do {len(shifted) - 1:,} later batches, in some covariate)"
        yield (
            f"Batch {shifted[0].batch} differs from the earlier units in {shifted[0].shifted!r}"
            f"{others * (len(shifted) > 1)}. The guarantee needs the rules to rank alike in every "
            "batch, which another mix of units may upset."
        )


def _closings(log: Log) -> Iterator[str]:
    closed = log.batches("defaulted")
    if late := sum(batch.late for batch in closed):
        yield (
            f"{late:,} rewards came after their batch was closed, and differ from its default. "
            "The default counts, so the answer is best only for rewards that come in time."
        )
    for k, name in enumerate(log.layout.outcomes):
        defaults = sorted({each for batch in closed if (each := batch.stand_ins[k]) is not None})
        given = f"SELECT 1 FROM units WHERE {log.columns.outcomes[k]} NOT NULL LIMIT 1"
        if k and defaults and not log.value(given):
            yield f"No value of {name!r} was ever recorded, so its numbers are the default's."
        if len(defaults) > 1:
            yield (
                f"Batches were closed with different defaults ({', '.join(map(spell, defaults))}). "
                f"The guarantee needs {name!r} to mean the same in every batch."
            )
