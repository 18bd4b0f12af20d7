"""The options of `plan`. Each is one field, which is its keyword and its flag."""

from functools import partial
from typing import Annotated, Self

from pydantic import Field, model_validator

from optpolicy.common.flags import Flag, items, numbers
from optpolicy.common.validation import Strict
from optpolicy.live.settings import MAX_COVARIATES, RewardRange, low_high
from optpolicy.policies.registry import BuiltInClass
from optpolicy.pricing.ladder.question import Question
from optpolicy.study.options.goal import MAX_SUBSIDIARY
from optpolicy.study.options.trial import MAX_ARMS, by_arm
from optpolicy.study.spec import Study
from optpolicy.tables.labels import name_key
from optpolicy.tables.options import (
    AllowRepeats,
    ColumnOptions,
    Name,
    Names,
    Number,
    refuse_repeats,
)

MAX_RUNS = 1_000

_goal = partial(Flag, panel="The goal")
_pilot = partial(Flag, panel="The pilot, or guesses in its place")


class Precision(Strict):
    """What every plan is asked for."""

    epsilon: Annotated[Number, _goal("The loss against the best that you accept.", "E")] = Field(
        gt=0
    )
    delta: Annotated[float, _goal("The chance of a wrong answer. Default: 0.05.", "D")] = Field(
        default=0.05, ge=0.001, le=0.5
    )
    runs: Annotated[
        Annotated[int, Field(ge=1, le=MAX_RUNS)] | None,
        _goal("Simulated experiments. Default: 7 to 21, by their cost.", "N"),
    ] = None
    seed: Annotated[int, _goal("Fixes the simulation. Default: 0.", "N")] = Field(default=0, ge=0)


class RulePlan(ColumnOptions, Precision):
    """The plan of a search for a rule."""

    treatment: Annotated[Name | None, _pilot("The arm that each row received.", "COL")] = None
    primary: Annotated[Name | None, _pilot("The outcome that the rule optimises.", "COL")] = None
    lower_is_better: Annotated[bool, _pilot("Minimise the primary outcome.")] = False
    subsidiary: Annotated[Names, _pilot("Side effects or costs.", "COL,...", items)] = Field(
        default_factory=list, max_length=MAX_SUBSIDIARY
    )
    covariates: Annotated[Names, _pilot("What a rule may use.", "COL,...", items)] = Field(
        default_factory=list, max_length=MAX_COVARIATES
    )
    policies: BuiltInClass = "stump"
    allow_repeats: AllowRepeats = False
    rates: Annotated[
        Annotated[dict[Name, Number], by_arm("rate"), Field(max_length=MAX_ARMS)] | None,
        _pilot("Each arm's guessed rate or mean.", "ARM=RATE,...", numbers),
    ] = None
    sd: Annotated[
        Annotated[float, Field(gt=0)] | None,
        _pilot("With rates: the standard deviation, unless the outcome is 0 or 1.", "SD"),
    ] = None
    reward_range: Annotated[
        RewardRange | None,
        _pilot("The outcome's least and greatest. Default: as seen.", "LOW,HIGH", low_high),
    ] = None

    @property
    def columns(self) -> list[str]:
        """All that is read from the table."""
        return [*filter(None, [self.treatment, self.primary]), *self.subsidiary, *self.covariates]

    def study(self) -> Study:
        """Return the study that reads the pilot. It may lack covariates, and `NA` is no arm."""
        treatment = self.treatment or ""
        no_arm = ColumnOptions(
            missing={treatment: sorted(self.missing_words(treatment))}, format=self.format
        )
        shared = {name: value for name, value in self.adding(no_arm) if name in Study.model_fields}
        return Study.model_construct(**shared)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.rates is None and not (self.treatment and self.primary):
            raise ValueError("name the pilot's --treatment and --primary, or guess --rates")
        if self.rates is not None and (self.treatment or self.primary or self.subsidiary):
            raise ValueError("rates stand in for a pilot's treatment and outcomes; give only one")
        if self.rates is not None and len(self.rates) < 2:
            raise ValueError("give rates for at least two arms")
        if self.sd and not (self.rates and self.reward_range):
            raise ValueError("sd goes with rates and reward_range")
        if self.reward_range and self.reward_range[1] - self.reward_range[0] >= 1e100:
            raise ValueError("reward_range: the ends must be less than 1e100 apart")
        refuse_repeats(self.columns, "The column {!r} has two roles.", name_key)
        return self


class PricePlan(Question, Precision):
    """The plan of a price test. ε is a share of the best profit."""

    demand: Annotated[
        dict[Number, Number],
        Flag(
            "Guessed chances of a sale at some prices.", "PRICE=RATE,...", numbers, "A price test"
        ),
    ]


class Flags(PricePlan, RulePlan):
    """The flags of the command, which serves both."""
