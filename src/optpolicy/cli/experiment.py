"""`optpolicy experiment`: start an experiment, assign, record, and see when to stop."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import create_model

import optpolicy
from optpolicy.cli.flags import PER_TABLE, with_flags
from optpolicy.cli.options import Json, show
from optpolicy.common.errors import InputError
from optpolicy.live.settings import Closable, Closing, PriceSettings, RuleSettings

app = typer.Typer(
    help="Run a real experiment until its best rule or price is known.", no_args_is_help=True
)


def _argument(metavar: str, description: str) -> Any:
    return typer.Argument(help=description, metavar=metavar, show_default=False)


_File = Annotated[Path, _argument("FILE", "The experiment's SQLite file.")]
_Units = Annotated[Path, _argument("UNITS", "A table with id and the covariates.")]
_Rewards = Annotated[Path | None, _argument("[REWARDS]", "A table with id and outcomes.")]
_Events = Annotated[Path | None, _argument("[EVENTS]", "A table with event, id and outcomes.")]
_Copy = Annotated[Path, _argument("COPY", "A file that does not exist yet.")]
_Contexts = Annotated[
    Path | None, typer.Option(help="Past covariates, which fix the cut points.", metavar="TABLE")
]
_Report = Annotated[Path | None, typer.Option(help="Also write a page.", metavar="FILE.html")]
_Amend = Annotated[bool, typer.Option("--amend", help="Correct outcomes that were recorded.")]
_Out = Annotated[Path, typer.Option(help="Where to write the table.", metavar="FILE.csv")]


@app.command()
@with_flags(create_model("Starting", __base__=(PriceSettings, RuleSettings)))
def new(file: _File, contexts: _Contexts = None, *, options: dict[str, Any]) -> None:
    """Start a search for a rule, or a price test."""
    state = optpolicy.Experiment.new(file, contexts=contexts, **options).status()
    print(f"Created {file}.", *state.introduction(), sep="\n")


@app.command()
@with_flags(create_model("Assigning", **PER_TABLE))
def assign(file: _File, units: _Units, out: _Out, *, options: dict[str, Any]) -> None:
    """Give each unit an action. New ids make up one batch; the others keep their action."""
    experiment = optpolicy.Experiment(file)
    rows = experiment.assign(units, out=out, **options)
    print(f"Wrote the actions of {len(rows):,} rows to {out}.", experiment.status(), sep="\n")


@app.command()
@with_flags(create_model("Recording", __base__=Closing, **PER_TABLE))
def record(
    file: _File, rewards: _Rewards = None, amend: _Amend = False, *, options: dict[str, Any]
) -> None:
    """Add rewards, in any order and any number of times, and count the batches that are ready."""
    experiment = optpolicy.Experiment(file)
    print(experiment.record(rewards, amend=amend, **options), experiment.status(), sep="\n")


@app.command()
@with_flags(create_model("Streaming", __base__=Closable, **PER_TABLE))
def record_events(file: _File, events: _Events = None, *, options: dict[str, Any]) -> None:
    """Add events, such as orders, which add up for each unit until its batch is closed."""
    if not (events or options):
        raise InputError("Give a table of events, or a batch to close.")
    experiment = optpolicy.Experiment(file)
    print(experiment.record_events(events or (), **options), experiment.status(), sep="\n")


@app.command()
def end_batch(file: _File) -> None:
    """End the open batch of single units, so that it can be counted."""
    experiment = optpolicy.Experiment(file)
    experiment.end_batch()
    print(experiment.status())


@app.command()
def status(file: _File, report: _Report = None, as_json: Json = False) -> None:
    """Say whether to stop, what is certified and what is waiting. Look as often as you like."""
    state = optpolicy.Experiment(file).status(report=report)
    show(state, state.lines(), as_json)
    if report:
        typer.echo(f"Wrote {report}", err=True)


@app.command()
def export(file: _File, out: _Out) -> None:
    """Write the whole log: every unit with its covariates, probabilities and reward."""
    os.nice(10)  # a service on the same machine goes first
    print(f"Wrote {len(optpolicy.Experiment(file).export(out=out)):,} units to {out}.")


@app.command()
def backup(file: _File, copy: _Copy) -> None:
    """Copy the experiment safely, even while other commands run."""
    optpolicy.Experiment(file).backup(copy)
    print(f"Wrote {copy}.")
