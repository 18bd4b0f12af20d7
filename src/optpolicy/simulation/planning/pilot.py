"""From a pilot's table, or from guessed rates, to the populations that a plan is tried on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.policies.rule_class import RuleClass
from optpolicy.simulation.planning.options import RulePlan
from optpolicy.simulation.planning.posterior import Truths, draw_truths
from optpolicy.study.options.trial import MAX_ARMS
from optpolicy.study.outcomes import MIN_ARM_ROWS
from optpolicy.study.trial import MAX_CATEGORIES
from optpolicy.study.variables import COVARIATE, OUTCOME, TREATMENT, read_variables
from optpolicy.tables.reader import Reader, Source

_PEOPLE = 1_000  # rows that stand for the population: shares are then right to about 1.5%
_MOST_ROWS = 200_000  # a fit to so many takes a few seconds
_NO_COVARIATE = {"constant": 0}  # it has no split, so the class is the arms
_FEW_EVENTS = 25  # with fewer, the variance is uncertain by more than a fifth
_RUNS, _RUNS_IF_LARGE, _LARGE = 21, 7, 100_000  # so that a plan takes under a minute


@dataclass(frozen=True, eq=False)
class Prospects:
    """What an experiment may meet: equally likely people, and truths about their outcomes.

    `primary` is on the unit scale, of which 1 is `width` in the user's units, and more of it is
    better. The `subsidiary` outcomes are in their own units.
    """

    rules: RuleClass
    people: pd.DataFrame
    primary: Truths
    width: float
    subsidiary: list[Truths]
    warnings: list[str]


def from_rates(source: Source | None, options: RulePlan, rng: np.random.Generator) -> Prospects:
    """Return the one truth in which each arm has its guessed rate for everyone."""
    rates, people = np.array(list((options.rates or {}).values())), pd.DataFrame(_NO_COVARIATE, [0])
    warnings = []
    if source is not None:
        if not options.covariates:
            raise InputError("With rates, the table only gives covariates. Name some, or omit it.")
        reader = Reader.open(source, options, options.columns)
        columns = {name: reader.covariate(name) for name in options.covariates}
        people, warnings = _people(columns, reader.table.frame.index), reader.warnings
    if not options.sd and options.reward_range not in (None, (0, 1)):
        raise InputError("For an outcome that is not 0 or 1, guess its standard deviation: --sd.")
    if ((rates < 0) | (rates > 1)).any() and not options.reward_range:
        raise InputError("Rates lie from 0 to 1. For other means, give --sd and --reward-range.")
    rules = _class(people, len(rates), options)
    scaled, width = _unit_scale(rates, (0, 1), options)
    if options.sd and options.sd > width / 2:
        raise InputError(f"In that range the standard deviation can be at most {width / 2:g}.")
    people, runs = people.iloc[_some(len(people), _PEOPLE, rng)], _runs(rules, options)
    sds = np.full((runs, len(rates)), options.sd / width) if options.sd else None
    truths = Truths(np.tile(scaled, (runs, len(people), 1)), sds)
    return Prospects(rules, people, truths, width, [], warnings)


def from_pilot(source: Source, options: RulePlan, rng: np.random.Generator) -> Prospects:
    """Return a truth for each run, drawn from what the pilot allows."""
    study = options.study()
    variables = read_variables(Reader.open(source, options, options.columns).table, study)
    treatment = variables[TREATMENT].rename(options.treatment)
    outcomes = np.array([variables[OUTCOME + name] for name in study.outcomes], float)
    rows = np.flatnonzero(treatment.notna().to_numpy() & ~np.isnan(outcomes).any(axis=0))
    _check_arms(treatment.iloc[rows])
    warnings = [*_doubts(outcomes[0, rows], len(treatment), options), *variables.attrs["warnings"]]
    seen = outcomes[0, rows].min(), outcomes[0, rows].max()
    outcomes[0, rows], width = _unit_scale(outcomes[0, rows], seen, options)
    rows = rows[_some(len(rows), _MOST_ROWS, rng)]
    columns = {name: variables[COVARIATE + name] for name in options.covariates}
    covariates, arms = (
        _people(columns, variables.index).iloc[rows],
        treatment.cat.codes.to_numpy(int),
    )
    rules = _class(covariates, len(treatment.cat.categories), options)
    contexts = rules.grid.encode(covariates)
    people = _some(len(rows), _PEOPLE if options.covariates else 1, rng)
    primary, *others = (
        draw_truths(rules, contexts, arms[rows], each[rows], people, _runs(rules, options), rng)
        for each in outcomes
    )
    return Prospects(rules, covariates.iloc[people], primary, width, others, warnings)


def _people(columns: dict[str, pd.Series], index: pd.Index) -> pd.DataFrame:
    for name, column in columns.items():
        if column.dtype == "category" and column.nunique() > MAX_CATEGORIES:
            raise InputError(
                f"The covariate {name!r} has {column.nunique():,} categories, and the limit is "
                f"{MAX_CATEGORIES}. Merge them, or leave it out."
            )
    return pd.DataFrame(columns or _NO_COVARIATE, index)


def _class(covariates: pd.DataFrame, arms: int, options: RulePlan) -> RuleClass:
    """Return the class that a live experiment would search."""
    name = options.policies if options.covariates else "stump"
    return class_over(name, Grid.fit(covariates, as_typed=options.as_typed), arms)


def _runs(rules: RuleClass, options: RulePlan) -> int:
    return options.runs or (_RUNS if rules.size <= _LARGE else _RUNS_IF_LARGE)


def _some(rows: int, most: int, rng: np.random.Generator) -> IntArray:
    return np.sort(rng.permutation(rows)[:most])


def _unit_scale(
    values: FloatArray, usual: tuple[float, float], options: RulePlan
) -> tuple[FloatArray, float]:
    """Return the primary outcome from 0 at its worst to 1 at its best, and its range's width."""
    low, high = options.reward_range or usual
    if values.min() < low or values.max() > high:
        raise InputError(
            f"The outcome runs from {values.min():g} to {values.max():g}, outside the reward range."
        )
    if options.epsilon >= high - low:
        raise InputError(
            f"epsilon is in the outcome's units, and every rule is within {options.epsilon:g} of "
            f"the best when outcomes span {high - low:g}."
        )
    return (high - values if options.lower_is_better else values - low) / (high - low), high - low


def _check_arms(treatment: pd.Series) -> None:
    sizes = treatment.value_counts()
    if not 2 <= len(sizes) <= MAX_ARMS:
        raise InputError(
            f"The treatment {treatment.name!r} must have 2 to {MAX_ARMS} arms, not {len(sizes):,}."
        )
    if sizes.min() < MIN_ARM_ROWS:
        raise InputError(
            f"Arm {sizes.idxmin()!r} has {sizes.min()} usable rows, and a plan needs "
            f"{MIN_ARM_ROWS}. Correct a misspelt label, or guess --rates in place of a pilot."
        )


def _doubts(primary: FloatArray, rows: int, options: RulePlan) -> Iterator[str]:
    values, counts = np.unique(primary, return_counts=True)
    if len(values) == 1:
        raise InputError(
            f"{options.primary!r} is {values[0]:g} in every row, so the pilot says nothing of its "
            "noise. Guess --rates in its place."
        )
    if len(primary) < rows:
        yield f"{rows - len(primary):,} rows lack the treatment or an outcome, and were left out."
    if (events := len(primary) - counts.max()) < _FEW_EVENTS:
        yield (
            f"Only {events} rows differ from the usual value of {options.primary!r}, so these "
            "sizes are rough."
        )
    if len(values) > 2 and not options.reward_range:
        yield (
            "A live experiment needs the outcome's range in advance. This plan takes the pilot's, "
            f"{values[0]:g} to {values[-1]:g}. If more is possible, give --reward-range."
        )
