"""Arguments and output that several commands share."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

InstanceFile = Annotated[
    Path, typer.Argument(metavar="INSTANCE.json", help="A tabular, linear or pricing instance.")
]
Epsilon = Annotated[float, typer.Option(help="How far below the best is good enough.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def show(result: Any, lines: Iterable[str], as_json: bool) -> None:
    """Print a result as JSON, or as `lines` followed by its warnings."""
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        print(*lines, *(f"Warning: {warning}" for warning in result.warnings), sep="\n")
