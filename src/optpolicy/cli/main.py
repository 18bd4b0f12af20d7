"""The `optpolicy` command. Each subcommand imports what it needs only when it runs."""

import sys
from io import TextIOWrapper
from typing import cast

import typer

from optpolicy.cli import experiment
from optpolicy.cli.infer import infer
from optpolicy.cli.plan import plan
from optpolicy.cli.predict import predict
from optpolicy.cli.rho import rho
from optpolicy.cli.run import run
from optpolicy.cli.serve import serve
from optpolicy.cli.simulate import simulate
from optpolicy.common.errors import InputError
from optpolicy.common.registry import allow_local_plugins

app = typer.Typer(
    help="Find optimal treatment policies, and say honestly what they do.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(infer)
app.command()(predict)
app.command()(plan)
app.command()(rho)
app.command()(simulate)
app.add_typer(experiment.app, name="experiment")
app.command()(serve)
app.command(
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)(run)


def main() -> None:
    """Run the command. A user's mistake ends with its message and exit status 2."""
    allow_local_plugins()
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
