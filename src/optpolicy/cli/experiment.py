"""`optpolicy experiment`: start an experiment, assign, record, and see when to stop."""

from pathlib import Path
from typing import Annotated, Any

import typer

from optpolicy.cli.options import Json, show
from optpolicy.cli.table_options import (
    Decimal,
    Encoding,
    Separator,
    Sheet,
    SkipRows,
    grouped,
    items,
    table_format,
)
from optpolicy.common.errors import InputError

app = typer.Typer(help="Run a real experiment until its best rule is known.", no_args_is_help=True)


def _option(metavar: str, description: str) -> Any:
    return typer.Option(help=description, metavar=metavar, show_default=False)


def _argument(metavar: str, description: str) -> Any:
    return typer.Argument(help=description, metavar=metavar, show_default=False)


_File = Annotated[Path, _argument("FILE", "The experiment's SQLite file.")]
_Actions = Annotated[list[str], _option("NAME,...", "What a unit can be given.")]
_Contexts = Annotated[Path, _option("TABLE", "Past covariates, which fix the cut points.")]
_Range = Annotated[str, _option("LOW,HIGH", "The least and the greatest possible reward.")]
_Epsilon = Annotated[float, _option("E", "How far below the best mean reward is good enough.")]
_Delta = Annotated[float, _option("D", "The chance of error allowed. Default: 0.05.")]
_Policies = Annotated[str, _option("CLASS", "threshold, box, stump (the default) or tree.")]
_Covariates = Annotated[list[str] | None, _option("COL,...", "What a rule may use. Default: all.")]
_Categorical = Annotated[
    list[str] | None, _option("COL,...", "Covariates whose numbers are categories.")
]
_Seed = Annotated[int | None, _option("N", "Fixes the randomisation. Default: unforeseeable.")]
_Missing = Annotated[
    list[str] | None, _option("[COL=]CODE,...", "Codes for a missing value: ?,age=-99.")
]
_Units = Annotated[Path, _argument("UNITS", "A table with id and the covariates.")]
_Rewards = Annotated[Path | None, _argument("[REWARDS]", "A table with id and reward.")]
_Out = Annotated[Path, _option("FILE.csv", "Where to write the table.")]
_Close = Annotated[list[str] | None, _option("BATCH,...", "Wait no longer for these batches.")]
_Default = Annotated[float | None, _option("REWARD", "Stands for the rewards that they miss.")]


@app.command()
def new(
    file: _File,
    actions: _Actions,
    contexts: _Contexts,
    reward_range: _Range,
    epsilon: _Epsilon,
    delta: _Delta = 0.05,
    policies: _Policies = "stump",
    covariates: _Covariates = None,
    categorical: _Categorical = None,
    seed: _Seed = None,
    missing: _Missing = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
) -> None:
    """Start an experiment, and say how many units it may need."""
    from optpolicy.live.experiment import Experiment

    limits: Any = reward_range.split(",")
    if len(limits) != 2:
        raise InputError("--reward-range takes two numbers with a comma between, such as 0,1.")
    state = Experiment.new(
        file,
        actions=items(actions) or (),
        contexts=contexts,
        reward_range=limits,
        epsilon=epsilon,
        delta=delta,
        policies=policies,
        covariates=items(covariates) or (),
        categorical=items(categorical) or (),
        seed=seed,
        missing=grouped(missing, "*") or (),
        format=table_format(separator, decimal, encoding, skip_rows, sheet).model_dump(),
    ).status()
    print(f"Created {file}. Rules of the class {policies} may ask about:")
    for name, splits in state.policy.splits.items():
        print(f"  {name}: {splits}")
    print(
        f"Worst-case sample size: {state.worst_case_samples:,} units. Clear differences or rare "
        "rewards need far fewer, which `status` estimates as rewards come in."
    )


@app.command()
def assign(
    file: _File,
    units: _Units,
    out: _Out,
    missing: _Missing = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
) -> None:
    """Give each unit an action. New ids make up one batch; the others keep their action."""
    from optpolicy.live.experiment import Experiment

    experiment = Experiment(file)
    layout = table_format(separator, decimal, encoding, skip_rows, sheet).model_dump()
    rows = experiment.assign(units, out=out, missing=grouped(missing, "*") or (), format=layout)
    print(f"Wrote the actions of {len(rows):,} rows to {out}.", experiment.status(), sep="\n")


@app.command()
def record(
    file: _File,
    rewards: _Rewards = None,
    close: _Close = None,
    default: _Default = None,
    missing: _Missing = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
) -> None:
    """Add rewards, in any order and any number of times, and count the batches that are ready."""
    from optpolicy.live.experiment import Experiment

    experiment = Experiment(file)
    batches: Any = items(close) or ()
    receipt = experiment.record(
        rewards,
        close=batches,
        default=default,
        missing=grouped(missing, "*") or (),
        format=table_format(separator, decimal, encoding, skip_rows, sheet).model_dump(),
    )
    print(receipt, experiment.status(), sep="\n")


@app.command()
def status(file: _File, as_json: Json = False) -> None:
    """Say whether to stop, what is certified and what is waiting. Look as often as you like."""
    from optpolicy.live.experiment import Experiment

    state = Experiment(file).status()
    show(state, state.lines(), as_json)


@app.command()
def export(file: _File, out: _Out) -> None:
    """Write the whole log: every unit with its covariates, probabilities and reward."""
    from optpolicy.live.experiment import Experiment

    print(f"Wrote {len(Experiment(file).export(out=out)):,} units to {out}.")
