"""`optpolicy.Experiment`: assign, record, and know when to stop."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.common.keywords import takes
from optpolicy.common.user_files import refuse_overwriting, user_path, written
from optpolicy.common.validation import validate
from optpolicy.live.assigning import assign_units, serve_units
from optpolicy.live.batches import (
    close_batches,
    closing_of_events,
    end_batch,
    end_due_batch,
    write_off_stragglers,
)
from optpolicy.live.driver import Driver, create, opened
from optpolicy.live.events.adding import EventReceipt, add_events
from optpolicy.live.events.reading import events_of
from optpolicy.live.exporting import export_log
from optpolicy.live.kinds import first_documents, kind_of, open_past, settings_of
from optpolicy.live.layout import Layout
from optpolicy.live.recording import Receipt, record_outcomes
from optpolicy.live.settings import Closing, PriceSettings, RuleSettings
from optpolicy.live.single import read_unit
from optpolicy.live.standing import read_status
from optpolicy.live.store.file import back_up, transaction
from optpolicy.tables.files import draft_csv
from optpolicy.tables.options import ColumnOptions
from optpolicy.tables.reader import Reader, Source

File = str | PathLike[str]
Missing = Sequence[str | float] | Mapping[str, Sequence[str | float]]


class Experiment:
    """A running experiment, which lives in one SQLite file.

    The object holds nothing but the path. Each method is one transaction, so any number of objects
    and processes may share the file. A mistake raises `InputError` and changes nothing. A table is
    a data frame or a file's path, and is read before the transaction.
    docs/guide/live-experiments.md is the guide.

    Parameters
    ----------
    path
        The file of an experiment that `Experiment.new` started.

    Examples
    --------
    >>> import pandas as pd
    >>> from optpolicy import Experiment
    >>> goal = {"reward_range": (0, 1), "epsilon": 0.1, "seed": 1}
    >>> test = Experiment.new("buttons.db", actions=["blue", "green"], **goal)
    >>> units = test.assign(pd.DataFrame({"id": range(400)}))
    >>> receipt = test.record(units.assign(reward=units["action"] == "green"))
    >>> status = Experiment("buttons.db").status()
    >>> status.stopped, status.policy.rule
    (True, 'green for everyone')

    References
    ----------
    Li, Ratliff, Nassif, Jamieson and Jain (2022), arXiv 2207.02357: the search for a policy.
    Waudby-Smith and Ramdas (2024), arXiv 2010.09686: testing by betting.
    Waudby-Smith, Wu, Ramdas, Karampatziakis and Mineiro (2022), arXiv 2210.10768: confidence
    sequences for a policy's value.
    """

    def __init__(self, path: File) -> None:
        self.path = user_path(path).absolute()
        with transaction(self.path):
            pass

    @classmethod
    @takes(RuleSettings, PriceSettings, without=("events", "bands"))
    def new(cls, path: File, *, contexts: Source | None = None, **options: Any) -> "Experiment":
        """Start a search for a rule within `epsilon` of the best, with an error rate of `delta`.

        It needs `actions`, `reward_range` and `epsilon`. With `price_range` or `prices` in place
        of the first two it is a price test, and `epsilon` is a share of the best profit.

        Parameters
        ----------
        path
            The file to create. One that exists is never overwritten.
        contexts
            A table of past covariates, which fixes the cut points of the class `policies`. Rules
            may use its `covariates`: by default all but id, action, probability and the outcomes.
        **options

        Examples
        --------
        >>> Experiment.new("new.db", prices=[14.99, 19.99], cost=10, epsilon=0.05).status().prices
        [14.99, 19.99]
        """
        settings = settings_of(options)
        past = None if contexts is None else open_past(settings, contexts)
        documents = first_documents(settings, past)
        _tell(past.warnings if past else ())
        create(user_path(path).absolute(), kind_of(settings, documents.get), documents)
        return cls(path)

    def assign(
        self,
        units: Source,
        *,
        out: File | None = None,
        missing: Missing = (),
        format: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame:
        """Return an `id`, an `action` (or a `price`) and its `probability` for each row.

        Parameters
        ----------
        units
            A table with `id` and the covariates. Its new ids make up one batch, and the others get
            their earlier actions.
        out
            A CSV file to which the result is written too.
        missing
            Codes for a missing value, for all columns or by column, besides those given to `new`.
        format
            How the file is laid out, with the keys that docs/guide/tables.md lists.

        Examples
        --------
        >>> test = Experiment.new("assign.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
        >>> test.assign(pd.DataFrame({"id": ["ada", "bob"]}))["probability"].tolist()
        [0.5, 0.5]
        """
        names = ["id", *self._layout.known.describe()]
        reader = Reader.open(units, self._options(missing, format), names)
        assigned = self._produce(lambda driver: assign_units(driver, reader), out, units)
        _tell(reader.warnings)
        if isinstance(units, pd.DataFrame):  # so that the result joins with the caller's frame
            ids = reader.table.column("id")
            return assigned.set_axis(ids.index).assign(id=ids.array)
        return assigned

    def assign_one(self, unit: Mapping[str, Any]) -> Any:
        """Return one unit's action, or its price.

        It is on the disk before it is returned, and an id always gets the same. A new id joins the
        open batch, whose probabilities are frozen.

        Parameters
        ----------
        unit
            A mapping of the unit's `id` and covariates.

        Examples
        --------
        >>> test = Experiment.new("serve.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
        >>> test.assign_one({"id": "ada"}) == test.assign_one({"id": "ada"})
        True
        """
        with opened(self.path, write=True) as driver:
            read = read_unit(unit, driver.kind.layout.known, driver.settings)
            return serve_units(driver, [read])[0]

    def end_batch(self) -> None:
        """End the open batch of `assign_one`, so that it can be counted.

        Examples
        --------
        >>> test = Experiment.new("end.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
        >>> action = test.assign_one({"id": "ada"})
        >>> test.end_batch()
        >>> test.status().waiting[0].open
        False
        """
        with opened(self.path, write=True) as driver:
            end_batch(driver.log)
            driver.count_ready_batches()

    def record(
        self,
        rewards: Source | None = None,
        *,
        close: int | Sequence[int] = (),
        close_after: float | None = None,
        default: float | str | Mapping[str, float | str] | None = None,
        amend: bool = False,
        missing: Missing = (),
        format: Mapping[str, Any] | None = None,
    ) -> Receipt:
        """Add outcomes, close batches, and count those that are then ready.

        A batch is ready when it has ended, and neither it nor an earlier one misses an outcome.

        Parameters
        ----------
        rewards
            A table with `id` and one or more outcomes.
        close
            The numbers of batches that are to wait no longer.
        close_after
            Closes every batch whose last unit is so many days old.
        default
            What stands for the outcomes that those batches miss: a number or "worst", for all
            outcomes or by name.
        amend
            Lets the table's outcomes replace those that counted before.
        missing
            Codes for a missing value, for all columns or by column, besides those given to `new`.
        format
            How the file is laid out, with the keys that docs/guide/tables.md lists.

        Examples
        --------
        >>> test = Experiment.new("record.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
        >>> units = test.assign(pd.DataFrame({"id": ["ada", "bob"]}))
        >>> print(test.record(pd.DataFrame({"id": ["ada"], "reward": [1]}), close=1, default=0))
        New rewards: 1.
        """
        asked = {"close": close, "close_after": close_after, "default": default}
        closing = validate(Closing, asked, "The closing")
        if rewards is None and (amend or not closing.default):
            raise InputError("Give a table of rewards, or a batch to close.")
        reader = None
        if rewards is not None:
            names = ["id", *self._layout.outcomes, self._layout.action]
            reader = Reader.open(rewards, self._options(missing, format), names)
        with opened(self.path, write=True) as driver:
            receipt = record_outcomes(driver, reader, bool(amend)) if reader else Receipt()
            end_due_batch(driver.log, driver.settings.batch_hours)
            if closing.default:
                close_batches(driver.log, closing)
            write_off_stragglers(driver.log)
            driver.count_ready_batches()
        _tell(reader.warnings if reader else ())
        return receipt

    def record_events(
        self,
        events: Source | Sequence[Mapping[str, Any]] = (),
        *,
        close: int | Sequence[int] = (),
        close_after: float | None = None,
        missing: Missing = (),
        format: Mapping[str, Any] | None = None,
    ) -> EventReceipt:
        """Add events to their units' totals, close batches, and count those that are then ready.

        Closing makes a total the unit's outcome, within its range. With no event the total is 0.

        Parameters
        ----------
        events
            A table, or a list of mappings, which may be empty. It has `event` (a key that makes a
            repeat harmless), `id`, and outcomes or the `action` or `price` that was really served.
        close, close_after, missing, format
            As for `record`.

        Examples
        --------
        >>> test = Experiment.new("orders.db", actions=["a", "b"], reward_range=(0, 50), epsilon=1)
        >>> action = test.assign_one({"id": "ada"})
        >>> orders = pd.DataFrame({"event": ["o1", "o2", "o2"], "id": "ada", "reward": 20})
        >>> print(test.record_events(orders, close=1))
        New events: 2. Sent before: 1.
        >>> test.export()["reward"].tolist()
        [40.0]
        """
        closing = closing_of_events(self._layout, close, close_after)
        taken, ignored, warnings = events_of(events, self._layout, self._options(missing, format))
        _tell(warnings)
        with opened(self.path, write=True) as driver:
            receipt = add_events(driver, taken, ignored)
            end_due_batch(driver.log, driver.settings.batch_hours)
            if closing.default:
                close_batches(driver.log, closing)
            driver.count_ready_batches()
        return receipt

    def status(self, *, report: File | None = None) -> Any:
        """Return whether to stop, what to deploy and what it will do. It may be read at will.

        The result is a `Status` or, in a price test, a `PriceStatus`.

        Parameters
        ----------
        report
            An HTML file to which the status is written as one page.

        Examples
        --------
        >>> test = Experiment.new("look.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
        >>> print(test.status())
        Running: there is no answer until a batch is counted.
        0 of 0 assigned units are counted.
        """
        status, page = read_status(self.path)
        if report is not None:
            with _output(report, ".html", [self.path]) as draft:
                draft.write_text(page(), encoding="utf-8")
        return status

    def export(self, *, out: File | None = None) -> pd.DataFrame:
        """Return the whole log, with one row for each unit.

        Parameters
        ----------
        out
            A CSV file to which it is written too.

        Examples
        --------
        >>> test = Experiment.new("export.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
        >>> test.export().columns[:5].tolist()
        ['id', 'batch', 'action', 'probability', 'reward']
        """
        return self._produce(lambda driver: export_log(driver.log), out)

    def backup(self, path: File) -> None:
        """Write a whole copy of the store. Other commands may run meanwhile.

        Parameters
        ----------
        path
            A file that does not exist yet.

        Examples
        --------
        >>> test = Experiment.new("backup.db", actions=["a", "b"], reward_range=(0, 1), epsilon=0.1)
        >>> test.backup("copy.db")
        >>> Experiment("copy.db").status() == test.status()
        True
        """
        back_up(self.path, user_path(path).absolute())

    def _fixed(self) -> Driver:
        """Return a driver for its settings and its kind, which are alike in every format."""
        with transaction(self.path) as store:
            return Driver(store)

    @property
    def _layout(self) -> Layout:
        return self._fixed().kind.layout

    def _options(self, missing: Missing, form: Mapping[str, Any] | None) -> ColumnOptions:
        own = validate(ColumnOptions, {"missing": missing, "format": form or {}}, "The option")
        return self._fixed().settings.adding(own)

    def _produce(
        self, make: Callable[[Driver], pd.DataFrame], out: File | None, units: Source | None = None
    ) -> pd.DataFrame:
        """Return a table made in one transaction, which writes if it is given `units`.

        The file is written before the commit, so that a failure assigns no one, and gets its name
        after the commit, so that no one acts on assignments that the store does not hold.
        """
        output = nullcontext() if out is None else _output(out, ".csv", [self.path, units])
        with output as draft, opened(self.path, write=units is not None) as driver:
            frame = make(driver)
            if draft:
                draft_csv(frame, draft)
        return frame


def _tell(warnings: Iterable[str]) -> None:
    """Log what a table gathered to standard error. Unlike `warnings.warn`, this cannot fail."""
    for warning in warnings:
        logging.getLogger("optpolicy").warning("Warning: %s", warning)


def _output(file: File, suffix: str, precious: list[Source | None]) -> AbstractContextManager[Path]:
    """Return the writing of an output that overwrites nothing precious."""
    out = user_path(file)
    refuse_overwriting(out, *precious)
    if out.suffix.lower() != suffix or os.path.isdir(out):  # noqa: PTH112 (pathlib can raise)
        raise InputError(f"The output {out} must be a file whose name ends in {suffix}.")
    return written(out, " It is safe to try again.")
