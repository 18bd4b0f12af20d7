"""Read the columns that a study uses, each as its role demands. No row is dropped here."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from optpolicy.common.errors import InputError
from optpolicy.common.flags import items
from optpolicy.study import doubts
from optpolicy.study.arms import factorial
from optpolicy.study.follow_up import checked, read_follow_up, with_competing_events
from optpolicy.study.options.goal import ARM_COST
from optpolicy.study.spec import Study
from optpolicy.tables.columns import Table
from optpolicy.tables.labels import fold, name_key
from optpolicy.tables.options import EVERY_COLUMN
from optpolicy.tables.reader import Reader
from optpolicy.tables.repeats import check_repeats

TREATMENT, CLUSTER, PROBABILITY, WEIGHT = "treatment", "cluster", "probability", "weight"
OUTCOME, EVENT, COVARIATE = "outcome:", "event:", "covariate:"


def used_columns(study: Study) -> list[str]:
    """Return every column that `read_variables` reads."""
    optional = filter(None, [study.cluster, study.probability_column, study.weights])
    outcomes = [column for name in study.outcomes for column in _columns_of(name, study)]
    treatments = [*study.treatments, *items(study.treatments)]
    return [*treatments, *outcomes, *study.covariates, *study.adjust, *optional]


def settled(study: Study, table: Table) -> Study:
    """Return the study with what only the table can tell of its treatment, and implied outcomes.

    "a,b" is two columns, unless one has that name. A code with a value label stands for the label.
    """
    known = set(map(name_key, [*table.names, *study.events, *study.bands]))
    factors = study.treatments
    if len(factors) == 1 and name_key(factors[0]) not in known:
        factors = items(factors) or factors
    changes: dict[str, Any] = {"treatment": factors if len(factors) > 1 else factors[0]}
    plain = len(factors) == 1 and not study.definition(factors[0])
    if plain and (coded := table.value_labels.get(table.name(factors[0]))):
        arms = {arm: list(map(coded.label_of, codes)) for arm, codes in (study.arms or {}).items()}
        stated = {
            name if fold(name) in map(fold, arms) else coded.label_of(name): probability
            for name, probability in study.arm_probabilities.items()
        }
        changes |= {"arms": arms or study.arms, "probabilities": stated or study.probabilities}
    return with_competing_events(study).model_copy(update=changes)


def read_variables(table: Table, study: Study) -> pd.DataFrame:
    """Return numbers and categories, in columns that are named for their roles.

    A censored outcome's column holds its time, and is missing where the way that it ended is.
    """
    reader = Reader(table, study)
    _check_roles(table, study)
    factors = {name: _treatment(reader, name, study) for name in study.treatments}
    columns = {TREATMENT: factorial(factors) if len(factors) > 1 else factors[study.treatments[0]]}
    for name in study.outcomes:
        if survival := study.survival_of(name):
            columns[OUTCOME + name], columns[EVENT + name] = read_follow_up(reader, survival)
        else:
            columns[OUTCOME + name] = reader.numbers(name)
    for name in predictor_names(study):
        is_cluster = name_key(name) == name_key(study.cluster or "")  # its numbers are labels
        columns[COVARIATE + name] = (reader.categories if is_cluster else reader.covariate)(name)
    if study.cluster:
        for source in study.sources(study.cluster):
            table.check_ids(source)
        columns[CLUSTER] = reader.categories(study.cluster)
    if study.probability_column:
        rule = "The probability of the arm received must lie strictly between 0 and 1."
        columns[PROBABILITY] = checked(
            reader, study.probability_column, lambda p: (p <= 0) | (p >= 1), rule
        )
    if study.weights:
        weights = checked(reader, study.weights, lambda w: w < 0, "A weight cannot be negative.")
        columns[WEIGHT] = weights.where(weights > 0)  # such a row stands for no one
    variables = pd.DataFrame({role: column.array for role, column in columns.items()})
    whole = (
        variables[[TREATMENT, *(OUTCOME + name for name in study.outcomes)]]
        .notna()
        .all(axis=1)
        .to_numpy()
    )
    explained = bool(study.cluster or study.allow_repeats)
    variables.attrs["warnings"] = [
        *reader.warnings,
        *check_repeats(table, whole, study.covariates, explained=explained),
        *doubts.adaptive_log(table.names),
    ]
    return variables


def predictor_names(study: Study) -> list[str]:
    """Return the covariates, and then those of `adjust` that are not among them."""
    keys = set(map(name_key, study.covariates))
    return [*study.covariates, *(name for name in study.adjust if name_key(name) not in keys)]


def _columns_of(outcome: str, study: Study) -> list[str]:
    survival = study.survival_of(outcome)
    return survival.columns if survival else [outcome]


def _check_roles(table: Table, study: Study) -> None:
    """Refuse unknown columns, repeats, and covariates that are not known before treatment."""
    named = [*study.categorical, *study.as_typed, *study.outcome_names, *study.covariate_names]
    named += study.missing.keys() - {EVERY_COLUMN}
    _sources(table, study, [name for name in named if name_key(name) != name_key(ARM_COST)])
    for names in (study.treatments, study.outcomes, study.covariates, study.adjust):
        keys = [name_key(name) for name in names]
        for position, name in enumerate(names):
            if keys[position] in keys[:position]:
                raise InputError(f"The column {name!r} is listed twice.")
    refuse_hindsight(table, study, predictor_names(study))


def refuse_hindsight(table: Table, study: Study, names: Iterable[str]) -> None:
    """Refuse a column that is made from the treatment or from an outcome."""
    later = dict.fromkeys(_sources(table, study, study.treatments), "the treatment")
    later |= dict.fromkeys(_sources(table, study, study.outcomes), "an outcome")
    for name in names:
        for source in _sources(table, study, [name]):
            if source in later:
                raise InputError(
                    f"The column {source!r} gives {later[source]}, so {name!r} cannot be a "
                    "covariate. Rules and models may use only what is known before treatment."
                )


def _sources(table: Table, study: Study, names: Iterable[str]) -> list[str]:
    """Return the table's own names for the columns that these are made from."""
    columns = [column for name in names for column in _columns_of(name, study)]
    return [table.name(source) for column in columns for source in study.sources(column)]


def _treatment(reader: Reader, name: str, study: Study) -> pd.Series:
    """Return the treatment's labels. `NA` must be declared either an arm or missing."""
    column = reader.labels(name)
    named = [*study.arm_probabilities]
    named += [code for codes in (study.arms or {}).values() for code in codes]
    for label in column.cat.categories:
        if fold(label) in study.missing_words(name) - set(map(fold, named)):
            raise InputError(
                f"{reader.table.cite(column, (column == label).to_numpy())}. If that means a "
                f"missing treatment, pass --missing {label}. If it is an arm, list it with "
                "the others in --arms."
            )
    return column
