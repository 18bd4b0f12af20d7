"""The options of `plan`. Each is one field, which is its keyword and its flag."""

from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, create_model, model_validator

from optpolicy.common.flags import Flag, items, numbers
from optpolicy.common.validation import Strict
from optpolicy.live.settings import RewardRange, low_high
from optpolicy.pricing.ladder.question import Question
from optpolicy.study.options.rules import MAX_COVARIATES, RuleOptions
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
_CAPS = ("at_most", "at_least", "budget", "tolerance")
_UNUSED = ("usual", "costs", "rule", "alpha", "full_joint", "draws")
_WORDS = ("version", "title", "source", "outcome_names", "table")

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


class RulePlan(Precision, ColumnOptions, RuleOptions):
    """The plan of a search for a rule."""

    covariates: Annotated[Names, _pilot("What a rule may use.", "COL,...", items)] = Field(
        default_factory=list, max_length=MAX_COVARIATES
    )
    policies: Annotated[
        str, _pilot("threshold, box, stump (the default), tree, score or auto.", "CLASS")
    ] = "stump"
    reward_range: Annotated[
        RewardRange | None,
        _pilot("The outcome's least and greatest. Default: as seen.", "LOW,HIGH", low_high),
    ] = None

    @model_validator(mode="after")
    def _range_can_be_squared(self) -> Self:
        if self.reward_range and self.reward_range[1] - self.reward_range[0] >= 1e100:
            raise ValueError("reward_range: the ends must be less than 1e100 apart")
        return self


class PilotPlan(RulePlan, Study):
    """The plan from a pilot, which is read as this study's trial would be."""

    @model_validator(mode="after")
    def _can_be_planned(self) -> Self:
        for name in (name for name in _CAPS if getattr(self, name) not in (None, {})):
            raise ValueError(
                f"No size is planned under {name!r}: it would turn on how near the best rule lies "
                "to that limit, which a pilot cannot tell. Leave it out, list the outcome under "
                "--subsidiary, and read the widths of its intervals."
            )
        columns = [*self.treatments, *self.outcomes, *self.covariates]
        refuse_repeats(columns, "The column {!r} has two roles.", name_key)
        return self


class GuessedPlan(RulePlan):
    """The plan from guesses. A table, if there is one, gives only the covariates."""

    rates: Annotated[
        dict[Name, Number],
        by_arm("rate"),
        Field(max_length=MAX_ARMS),
        _pilot("Each arm's guessed rate or mean.", "ARM=RATE,...", numbers),
    ]
    sd: Annotated[
        Annotated[float, Field(gt=0)] | None,
        _pilot("With rates: the standard deviation, unless the outcome is 0 or 1.", "SD"),
    ] = None
    lower_is_better: Annotated[bool, _pilot("Minimise the primary outcome.")] = False
    allow_repeats: AllowRepeats = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if len(self.rates) < 2:
            raise ValueError("give rates for at least two arms")
        if self.sd and not self.reward_range:
            raise ValueError("sd goes with rates and reward_range")
        refuse_repeats(self.covariates, "The column {!r} is listed twice.", name_key)
        return self


class PricePlan(Question, Precision):
    """The plan of a price test. ε is a share of the best profit."""

    demand: Annotated[
        dict[Number, Number],
        Flag(
            "Guessed chances of a sale at some prices.", "PRICE=RATE,...", numbers, "A price test"
        ),
    ]


_OFFERED: dict[str, Any] = {
    name: (field.annotation, field)
    for model in (Precision, GuessedPlan, PilotPlan, PricePlan)
    for name, field in model.model_fields.items()
    if name not in (*_CAPS, *_UNUSED, *_WORDS)
}
PlanOptions = create_model("PlanOptions", **_OFFERED)
"""The flags and keywords that are offered. A study's others change no size, or are refused."""
