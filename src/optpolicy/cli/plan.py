"""`optpolicy plan`: the size of a fixed trial beside that of a live experiment."""

from pathlib import Path
from typing import Annotated, Any

import typer

from optpolicy.cli.flags import with_flags
from optpolicy.cli.options import Json, show
from optpolicy.simulation.planning.options import PlanOptions

_Pilot = Annotated[Path | None, typer.Argument(help="The pilot's table.", show_default=False)]
_Study = Annotated[
    Path | None, typer.Option(help="A study file of infer; others override.", metavar="FILE.yaml")
]
_Trust = Annotated[bool, typer.Option("--trust-model", help="Run code that the study names.")]


@with_flags(PlanOptions)
def plan(
    pilot: _Pilot = None,
    study: _Study = None,
    trust_model: _Trust = False,
    as_json: Json = False,
    *,
    options: dict[str, Any],
) -> None:
    """Say how many units a fixed trial and a live experiment would take, and which to prefer."""
    from optpolicy.cli.progress import progress_line
    from optpolicy.simulation.planning import api

    with progress_line() as progress:
        result = api.plan(pilot, study=study, trust_model=trust_model, progress=progress, **options)
    show(result, result.lines(), as_json)
