"""`optpolicy infer`: from a trial's table to a decision, intervals and a report."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from optpolicy.cli.flags import with_flags
from optpolicy.cli.options import Json
from optpolicy.common.user_files import refuse_overwriting, user_path
from optpolicy.study.spec import Study

if TYPE_CHECKING:
    from optpolicy.rules.rule import Rule

_Table = Annotated[Path | None, typer.Argument(help="The trial's table.", show_default=False)]
_Study = Annotated[
    Path | None, typer.Option(help="Saved options; others override.", metavar="FILE.yaml")
]
_Report = Annotated[
    Path | None, typer.Option(help="Write a self-contained report.", metavar="FILE.html")
]
_Rule = Annotated[
    Path | None, typer.Option(help="Write the recommended rule.", metavar="FILE.json")
]
_Certified = Annotated[
    Path | None,
    typer.Option(help="Write the best rule within the caps, advised or not.", metavar="FILE.json"),
]
_Trust = Annotated[
    bool, typer.Option("--trust-model", help="Run code that the study or the rule's file names.")
]


@with_flags(Study)
def infer(
    table: _Table = None,
    study: _Study = None,
    report: _Report = None,
    save_rule: _Rule = None,
    save_certified: _Certified = None,
    trust_model: _Trust = False,
    as_json: Json = False,
    *,
    options: dict[str, Any],
) -> None:
    """Find the rule to deploy from a trial, and say what it will do."""
    from optpolicy.cli.progress import progress_line
    from optpolicy.rules.file import check_rule_path
    from optpolicy.study import api
    from optpolicy.study.result import check_report_path
    from optpolicy.study.study_file import files_of

    if report:
        check_report_path(user_path(report))
    for path in filter(None, (save_rule, save_certified)):
        check_rule_path(user_path(path))
    inputs = [table, options.get("rule"), *(files_of(user_path(study)) if study else ())]
    outputs = [each for each in (report, save_rule, save_certified) if each]
    for position, output in enumerate(outputs):
        refuse_overwriting(output, *inputs, *outputs[:position])
    with progress_line() as progress:
        result = api.infer(
            table, study=study, trust_model=trust_model, progress=progress, **options
        )
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result)
    if report:
        result.save_report(report)
        typer.echo(f"Wrote {report}", err=True)
    saved = [
        _saved(result.recommendation, save_rule, "No rule is recommended"),
        _saved(result.best_certified, save_certified, "No rule is certified under a cap"),
    ]
    if not all(saved):
        raise typer.Exit(1)


def _saved(rule: "Rule | None", path: Path | None, lack: str) -> bool:
    """Write a rule if it was asked for. Return false if there is none to write."""
    if path and rule:
        rule.save(path)
        typer.echo(f"Wrote {path}", err=True)
    elif path:
        typer.echo(f"{lack}, so {path} was not written.", err=True)
    return not path or rule is not None
