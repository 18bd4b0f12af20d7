"""`optpolicy run`: the packaged pipeline, in the current folder."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import typer

from optpolicy.common.errors import InputError
from optpolicy.common.resources import workflow_root

_SHIPPED = {"--configfile": "config", "--configfiles": "config", "--profile": "profiles"}


def run(context: typer.Context) -> None:
    """Run the pipeline here. Arguments go to Snakemake: --cores 8, --dry-run, a stage's name.

    --configfile smoke.yaml and --profile slurm mean the shipped ones, unless you have your own.
    """
    snakefile = str(workflow_root() / "Snakefile")
    arguments = list(_located(context.args))
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments, "-s", snakefile])


def _located(arguments: Sequence[str]) -> Iterator[str]:
    """Yield the arguments, with a shipped config or profile in place of one that is not here."""
    option = ""
    for argument in arguments:
        if argument.startswith("-"):
            option, _, value = argument.partition("=")
            if value and option in _SHIPPED:
                yield from (option, _locate(value, _SHIPPED[option]))
            else:
                yield argument
        else:
            yield _locate(argument, _SHIPPED[option]) if option in _SHIPPED else argument


def _locate(name: str, folder: str) -> str:
    for path in (Path(name), workflow_root() / name, workflow_root() / folder / name):
        if path.exists():
            return str(path)
    if folder == "config":
        raise InputError(
            f"There is no config file {name!r}. If it is a target, put it before --configfile."
        )
    return name  # Snakemake has other places to look for profiles
