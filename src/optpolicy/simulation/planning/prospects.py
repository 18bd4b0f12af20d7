"""The populations that a plan is tried on, and those that guessed rates make."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.live.settings import MAX_COVARIATES
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import POLICY_CLASSES, class_over, policy_class
from optpolicy.policies.restrictions import Filling
from optpolicy.policies.rule_class import RuleClass
from optpolicy.simulation.planning.options import GuessedPlan, PilotPlan, RulePlan
from optpolicy.simulation.planning.posterior import Truths
from optpolicy.simulation.planning.recruitment import Recruitment, some_rows
from optpolicy.study.options.rules import AUTO, STUMP
from optpolicy.study.search import cuts_of
from optpolicy.study.trial import MAX_CATEGORIES
from optpolicy.tables.reader import Reader, Source

LIVE_PEOPLE = 1_000  # rows that stand for the population: shares are then right to about 1.5%
FIXED_PEOPLE = 20_000
_RUNS, _RUNS_IF_LARGE, _LARGE = 21, 7, 100_000  # so that a plan takes under a minute
_FIXED_ONLY = ("cluster", "weights", "cut_points", "min_leaf_share", "no_missing_splits")


@dataclass(frozen=True, eq=False)
class LiveProspects:
    """The class that a live experiment would search, equally likely people, and their truths."""

    rules: RuleClass
    people: pd.DataFrame
    truths: Truths


@dataclass(frozen=True, eq=False)
class Prospects:
    """What a fixed trial may meet: `people` who enter by a `design`, and truths about them.

    `primary` is on the unit scale, of which 1 is `width` in the user's units, and more of it is
    better. The `subsidiary` outcomes are in their own units. `live` is what a live experiment may
    meet, or why there can be none.
    """

    people: pd.DataFrame
    design: Recruitment
    primary: Truths
    width: float
    live: LiveProspects | str
    warnings: list[str]
    subsidiary: dict[str, Truths] = field(default_factory=dict)


def from_rates(source: Source | None, options: GuessedPlan, rng: np.random.Generator) -> Prospects:
    """Return the one truth in which each arm has its guessed rate for everyone."""
    rates = np.array(list(options.rates.values()))
    people, warnings = _covariates(source, options)
    if not options.sd and options.reward_range not in (None, (0, 1)):
        raise InputError("For an outcome that is not 0 or 1, guess its standard deviation: --sd.")
    if ((rates < 0) | (rates > 1)).any() and not options.reward_range:
        raise InputError("Rates lie from 0 to 1. For other means, give --sd and --reward-range.")
    scale = UnitScale.of(rates, (0, 1), options)
    if options.sd and options.sd > scale.width / 2:
        raise InputError(
            f"In that range the standard deviation can be at most {scale.width / 2:g}."
        )
    live_rules = no_live(options) or live_class(people, len(rates), options)
    people = people.iloc[some_rows(len(people), None, LIVE_PEOPLE, rng)]
    runs = runs_for(live_rules, options)
    sds = np.full((runs, len(rates)), options.sd / scale.width) if options.sd else None
    truths = Truths(np.tile(scale(rates), (runs, len(people), 1)), sds)
    live = live_rules if isinstance(live_rules, str) else LiveProspects(live_rules, people, truths)
    design = Recruitment.even(len(people), len(rates))
    return Prospects(people, design, truths, scale.width, live, warnings)


@dataclass(frozen=True)
class UnitScale:
    """Takes the primary outcome to 0 at its `worst`, and to 1 at its `best`."""

    worst: float
    best: float

    @classmethod
    def of(
        cls, values: FloatArray, usual: tuple[float, float], options: GuessedPlan | PilotPlan
    ) -> "UnitScale":
        """Take the stated range, which must hold the `values`, or else the `usual` one."""
        low, high = options.reward_range or usual
        if values.min() < low or values.max() > high:
            raise InputError(
                f"The outcome runs from {values.min():g} to {values.max():g}, outside the reward "
                "range."
            )
        if options.epsilon >= high - low:
            raise InputError(
                f"epsilon is in the outcome's units, and every rule is within {options.epsilon:g} "
                f"of the best when outcomes span {high - low:g}."
            )
        return cls(high, low) if options.lower_is_better else cls(low, high)

    @property
    def width(self) -> float:
        """The length of the range."""
        return abs(self.best - self.worst)

    def __call__(self, values: FloatArray) -> FloatArray:
        return (values - self.worst) / (self.best - self.worst)


def no_live(options: RulePlan) -> str | None:
    """Return why a live experiment cannot have these options, if it cannot."""
    if isinstance(options, PilotPlan) and options.survival_of(options.primary):
        return "A live experiment cannot use a censored outcome."
    if options.covariates and (options.policies not in POLICY_CLASSES or options.depth == 3):
        return "A live experiment searches a built-in class, and cannot use a learned rule."
    if len(options.covariates) > MAX_COVARIATES:
        return f"A live experiment takes at most {MAX_COVARIATES} covariates."
    lacking = [f"--{name}".replace("_", "-") for name in _FIXED_ONLY if getattr(options, name, 0)]
    return f"A live experiment has no {' or '.join(lacking)}." if lacking else None


def or_constant(covariates: pd.DataFrame) -> pd.DataFrame:
    """Return the covariates, or one that has no split, so that a class is just the arms."""
    return covariates if len(covariates.columns) else covariates.assign(constant=0)


def listed_class(people: pd.DataFrame, arms: int, options: RulePlan, learned: bool) -> RuleClass:
    """Return the class that `infer` would list. Beside a `learned` rule that is the stumps."""
    if not options.covariates:
        return live_class(people, arms, options)
    name = STUMP if learned or options.policies == AUTO else options.policies
    return policy_class(name, people, arms, cuts_of(options), options.as_typed)


def live_class(people: pd.DataFrame, arms: int, options: RulePlan) -> RuleClass:
    """Return the class that a live experiment would search."""
    name = options.policies if options.covariates else STUMP
    return class_over(name, Grid.fit(people, as_typed=options.as_typed), arms)


def runs_for(live: RuleClass | str, options: RulePlan) -> int:
    """Return how many truths to draw."""
    is_large = not isinstance(live, str) and live.size > _LARGE
    return options.runs or (_RUNS_IF_LARGE if is_large else _RUNS)


def _covariates(source: Source | None, options: GuessedPlan) -> tuple[pd.DataFrame, list[str]]:
    if source is None:
        if options.covariates:
            raise InputError("Give the table that has these columns.")
        return or_constant(pd.DataFrame(index=[0])), []
    if not options.covariates:
        raise InputError("With rates, the table only gives covariates. Name some, or omit it.")
    reader = Reader.open(source, options, options.covariates)
    people = pd.DataFrame({name: reader.covariate(name).array for name in options.covariates})
    for name, column in people.select_dtypes("category").items():
        if column.nunique() > MAX_CATEGORIES:
            raise InputError(
                f"The covariate {name!r} has {column.nunique():,} categories, and the limit is "
                f"{MAX_CATEGORIES}. Merge them, or leave it out."
            )
    return Filling.of(people).fill(people) if options.no_missing_splits else people, reader.warnings
