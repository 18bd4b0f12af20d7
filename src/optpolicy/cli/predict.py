"""`optpolicy predict`: a saved rule and a table in, each row's arm out."""

import json
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import create_model

from optpolicy.cli.flags import PER_TABLE, with_flags
from optpolicy.cli.options import Json
from optpolicy.common.errors import InputError
from optpolicy.common.flags import items
from optpolicy.common.user_files import check_output, refuse_overwriting, user_path
from optpolicy.common.validation import validate
from optpolicy.tables.labels import harmless, name_key, spell
from optpolicy.tables.options import ColumnOptions

if TYPE_CHECKING:
    import pandas as pd

    from optpolicy.rules.rule import Rule

_Rule = Annotated[Path, typer.Argument(metavar="RULE.json", help="A saved or hand-written rule.")]
_Table = Annotated[Path | None, typer.Argument(metavar="TABLE", help="One row for each person.")]
_Out = Annotated[Path | None, typer.Option(help="Where to write the arms.", metavar="FILE.csv")]
_Keep = Annotated[
    list[str] | None, typer.Option(help="Columns to copy. Default: id, if any.", metavar="COL,...")
]
_Scores = Annotated[
    bool, typer.Option("--scores", help="Add each row's predicted gain from each arm.")
]
_Sql = Annotated[bool, typer.Option("--sql", help="Print the rule as SQL; it needs no table.")]
_Dialect = Annotated[
    str | None,
    typer.Option(help="sqlite (the default), duckdb, postgres or mysql.", metavar="NAME"),
]
_SqlTable = Annotated[
    str | None, typer.Option(help="The table that the SQL's columns are in.", metavar="NAME")
]
_Trust = Annotated[
    bool, typer.Option("--trust-model", help="Open a score's pickled model, which can run code.")
]


@with_flags(create_model("Reading", **PER_TABLE))
def predict(
    file: _Rule,
    table: _Table = None,
    out: _Out = None,
    keep: _Keep = None,
    scores: _Scores = False,
    sql: _Sql = False,
    dialect: _Dialect = None,
    sql_table: _SqlTable = None,
    trust_model: _Trust = False,
    as_json: Json = False,
    *,
    options: dict[str, Any],
) -> None:
    """Give each row of a table the arm that a rule assigns."""
    from optpolicy.rules.rule import load_rule
    from optpolicy.tables.files import write_csv
    from optpolicy.tables.sources.formulas import guard

    reading = validate(ColumnOptions, options, "The option")
    rule = load_rule(file, trust_model=trust_model).reading_also(reading)
    if sql == (table is not None) or (sql and (out or scores)):
        raise InputError("Give a table to apply the rule to, or else --sql alone.")
    if table is None:
        expression = rule.sql(sql_table, dialect or "sqlite")
        print(json.dumps({"sql": expression}) if as_json else expression)
        return
    if dialect or sql_table:
        raise InputError("--dialect and --sql-table go with --sql.")
    if out:
        refuse_overwriting(out, file, table)
        check_output(user_path(out), "The output", ".csv")
    rows, remarks = _assigned(rule, table, reading, items(keep or []), scores)
    if out:
        write_csv(rows, user_path(out))
    if as_json:
        print(json.dumps({"rule": rule.rule, "rows": rows.to_dict("records"), "warnings": remarks}))
        return
    if out:
        print(f"Wrote the arms of {len(rows):,} rows to {out}.")
    else:
        print(harmless(rows.map(guard).to_csv(index=False, lineterminator="\n")), end="")
    for remark in remarks:
        typer.echo(f"Warning: {remark}", err=True)


def _assigned(
    rule: "Rule", path: Path, reading: ColumnOptions, keep: list[str], scores: bool
) -> tuple["pd.DataFrame", list[str]]:
    """Return each row's kept columns or else its number, its arm and gains, and any warnings."""
    import pandas as pd

    from optpolicy.tables.ids import ID
    from optpolicy.tables.reader import Reader

    layout = reading.format.model_copy(update=rule.reading.format.of_numbers)
    terms = [*rule.terms, *(rule.learned_gain().terms if scores else ())]
    needed = [*keep, *rule.sources_of(terms)]
    wanted = [*needed, "id"] if needed else None  # a table with none of the wanted ones is refused
    table = Reader.open(path, ColumnOptions(format=layout), wanted).table
    keep = keep or [name for name in table.names if name_key(name) == "id"]
    written = ["arm", *(f"gain_{spell(arm)}" for arm in rule.arms if scores)]
    for name in keep:
        if name_key(name) in map(name_key, written):
            raise InputError(f"The rule's answers go in a column {name!r}, so it cannot be kept.")
        if ID.fullmatch(name_key(name)):
            table.check_ids(name)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        values = rule.read(table, terms)
    answers = [pd.Index(rule.arms)[rule.choices(values)]]
    answers += list(rule.gains(values).to_numpy().T) if scores else []
    kept = {table.name(name): table.text(name).array for name in keep}
    columns = (kept or {"row": table.frame.index}) | dict(zip(written, answers, strict=True))
    return pd.DataFrame(columns), [*table.warnings, *(str(each.message) for each in caught)]
