"""`optpolicy infer`: from a trial's table to intervals, a rule and a report."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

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

_QUESTION, _TRIAL, _METHOD, _OUTPUT = "The question", "The trial", "The method", "Output"


def _option(panel: str, metavar: str | None, description: str, *names: str) -> Any:
    return typer.Option(
        *names, help=description, metavar=metavar, rich_help_panel=panel, show_default=False
    )


_Table = Annotated[
    Path | None, typer.Argument(help="CSV, TSV, Parquet, Excel or Stata.", show_default=False)
]
_Study = Annotated[Path | None, _option(_QUESTION, "FILE.yaml", "Saved options; others override.")]
_Treatment = Annotated[str | None, _option(_QUESTION, "COL", "The arm that each row received.")]
_Primary = Annotated[str | None, _option(_QUESTION, "COL", "The outcome that the rule optimises.")]
_Subsidiary = Annotated[list[str] | None, _option(_QUESTION, "COL,...", "Side effects or costs.")]
_Covariates = Annotated[list[str] | None, _option(_QUESTION, "COL,...", "What a rule may use.")]
_Policies = Annotated[
    str | None, _option(_QUESTION, "CLASS", "threshold, box, stump (the default) or tree.")
]
_Lower = Annotated[
    bool, _option(_QUESTION, None, "Minimise the primary outcome.", "--lower-is-better")
]
_Probabilities = Annotated[
    str | None,
    _option(_TRIAL, "ARM=P,...|COL", "Of each arm, or of the arm received. Default: estimated."),
]
_Cluster = Annotated[str | None, _option(_TRIAL, "COL", "Groups of rows that are not independent.")]
_Arms = Annotated[
    list[str] | None, _option(_TRIAL, "[ARM=]CODE,...", "Select, rename or merge: 0,high=2,high=3.")
]
_Missing = Annotated[
    list[str] | None, _option(_TRIAL, "[COL=]CODE,...", "Codes for a missing value: NA,age=-99.")
]
_Categorical = Annotated[
    list[str] | None, _option(_TRIAL, "COL,...", "Covariates whose numbers are categories.")
]
_Alpha = Annotated[float | None, _option(_METHOD, "A", "One less the confidence. Default: 0.05.")]
_Simultaneous = Annotated[
    bool, _option(_METHOD, None, "Cover all subsidiary outcomes at once.", "--simultaneous")
]
_CutPoints = Annotated[int | None, _option(_METHOD, "N", "Quantiles at which to cut. Default: 19.")]
_Model = Annotated[
    str | None, _option(_METHOD, "NAME", "linear, boosting, or any scikit-learn module:Name.")
]
_Draws = Annotated[int | None, _option(_METHOD, "N", "Bootstrap draws. Default: 2000.")]
_Seed = Annotated[int | None, _option(_METHOD, "N", "Fixes folds and draws. Default: 0.")]
_Report = Annotated[Path | None, _option(_OUTPUT, "FILE.html", "Write a self-contained report.")]
_Json = Annotated[bool, _option(_OUTPUT, None, "Print the result as JSON.", "--json")]


def infer(
    table: _Table = None,
    treatment: _Treatment = None,
    primary: _Primary = None,
    subsidiary: _Subsidiary = None,
    covariates: _Covariates = None,
    policies: _Policies = None,
    lower_is_better: _Lower = False,
    study: _Study = None,
    probabilities: _Probabilities = None,
    cluster: _Cluster = None,
    arms: _Arms = None,
    missing: _Missing = None,
    categorical: _Categorical = None,
    alpha: _Alpha = None,
    simultaneous: _Simultaneous = False,
    cut_points: _CutPoints = None,
    outcome_model: _Model = None,
    draws: _Draws = None,
    seed: _Seed = None,
    report: _Report = None,
    as_json: _Json = False,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    skip_rows: SkipRows = None,
    sheet: Sheet = None,
) -> None:
    """Say what happens to side effects or cost if treatment is chosen for the primary outcome."""
    from optpolicy.cli.progress import progress_line
    from optpolicy.study import api
    from optpolicy.study.result import check_report_path

    if report:
        check_report_path(report)
    layout = table_format(separator, decimal, encoding, skip_rows, sheet)
    with progress_line() as progress:
        result = api.infer(
            table,
            study=study,
            format=layout.model_dump(exclude_unset=True),
            treatment=treatment,
            primary=primary,
            subsidiary=items(subsidiary),
            covariates=items(covariates),
            policies=policies,
            lower_is_better=lower_is_better or None,
            probabilities=_probabilities(probabilities),
            cluster=cluster,
            arms=grouped(arms, ""),
            missing=grouped(missing, "*"),
            categorical=items(categorical),
            alpha=alpha,
            simultaneous=simultaneous or None,
            cut_points=cut_points,
            outcome_model=outcome_model,
            draws=draws,
            seed=seed,
            progress=progress,
        )
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if as_json else result)
    if report:
        result.save_report(report)
        typer.echo(f"Wrote {report}", err=True)


def _probabilities(text: str | None) -> dict[str, str] | str | None:
    if text is None or "=" not in text:
        return text
    stated = {}
    for item in items([text]) or ():
        arm, _, probability = item.rpartition("=")
        if not arm or arm in stated:
            raise InputError(
                f"Cannot understand {item!r} in --probabilities. Name each arm once, and use a "
                "decimal point: placebo=0.5,drug=0.5"
            )
        stated[arm] = probability.strip()
    return stated
