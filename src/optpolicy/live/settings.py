"""What `new` fixes for the life of an experiment."""

import math
import re
import secrets
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from optpolicy.common.errors import InputError
from optpolicy.common.flags import Flag, items, numbers, numbers_or_one
from optpolicy.common.validation import Strict
from optpolicy.policies.registry import BuiltInClass
from optpolicy.pricing.ladder.question import Question
from optpolicy.tables.labels import name_key
from optpolicy.tables.options import (
    EVERY_COLUMN,
    ColumnOptions,
    Name,
    Names,
    Number,
    listed,
    refuse_repeats,
)

# Each action and each covariate is a column of the store, and SQLite allows 2,000.
MAX_ACTIONS = MAX_COVARIATES = 100
MAX_OUTCOMES = 20  # each adds a dozen sums for every context and action
RESERVED = ("id", "action", "probability", "reward")
CENTURY = 36_500  # days; a longer wait would reach back past the calendar
_SERVING, _RULE = "Serving one unit at a time", "A search for a rule"

Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)
]
"""An action's name, which is handed back as it was typed."""


def logged_columns(action: str, outcomes: Iterable[str]) -> list[str]:
    """Return the columns of an export that are neither covariates nor named with a colon."""
    paired = [f"{prefix}{name}" for name in outcomes for prefix in ("", "default_")]
    return ["id", "batch", action, "probability", "counted", *paired]


def low_high(values: list[str]) -> list[str]:
    """Read LOW,HIGH."""
    if len(ends := values[-1].split(",")) != 2:
        raise InputError("It takes two numbers with a comma between, such as 0,1.")
    return ends


def _ranges(values: list[str]) -> dict[str, list[str]]:
    """Read NAME=LOW:HIGH items, or NAME=LOW,HIGH."""
    ranges = {}
    for item in re.split(r",(?=[^,=]*=)", ",".join(values)):
        name, _, span = item.rpartition("=")
        if not name or name in ranges or len(ends := re.split("[:,]", span)) != 2:
            raise InputError("Give each name once, with its range: unsubscribed=0:1,spend=0:500")
        ranges[name] = ends
    return ranges


def _by_outcome(default: Any) -> Any:
    return default if default is None or isinstance(default, Mapping) else {EVERY_COLUMN: default}


def _unless_worst(default: Any) -> Any:
    return None if isinstance(default, str) and default == "worst" else default


def _low_to_high(ends: tuple[float, float]) -> tuple[float, float]:
    if not 0 < ends[1] - ends[0] < math.inf:
        raise ValueError("give the least reward and then the greatest, as in 0,1")
    return ends


Range = Annotated[tuple[Number, Number], BeforeValidator(listed)]
RewardRange = Annotated[Range, AfterValidator(_low_to_high)]


class Common(ColumnOptions):
    """What every kind of experiment has: a goal, and the seed of its randomisation."""

    epsilon: Annotated[Number, Flag("How far below the best is good enough.", "E")] = Field(gt=0)
    delta: Annotated[float, Flag("The chance of error allowed. Default: 0.05.", "D")] = Field(
        default=0.05, gt=0, lt=1
    )
    seed: Annotated[int, Flag("Fixes the randomisation. Default: unforeseeable.", "N")] = Field(
        default_factory=lambda: secrets.randbits(128), ge=0
    )
    min_days: Annotated[
        float, Flag("Do not stop before the counted units span so many days.", "DAYS")
    ] = Field(default=0, ge=0, le=CENTURY)
    batch_size: Annotated[
        int | None, Flag("End a batch at so many units. Default: it grows.", "N", panel=_SERVING)
    ] = Field(default=None, ge=1, lt=2**63)
    batch_hours: Annotated[
        float, Flag("End a batch after so many hours. Default: 24.", "H", panel=_SERVING)
    ] = Field(default=24, gt=0, le=24 * CENTURY)

    @field_validator("events", "bands")
    @classmethod
    def _given_as_they_are(cls, defined: dict[str, Any]) -> dict[str, Any]:
        if defined:
            raise ValueError("an experiment defines no columns, so make them before you pass them")
        return defined


class RuleSettings(Common):
    """The question that a search for a rule asks."""

    actions: Annotated[
        list[Label],
        BeforeValidator(listed),
        Flag("What a unit can be given.", "NAME,...", items, _RULE),
    ] = Field(min_length=2, max_length=MAX_ACTIONS)
    reward_range: Annotated[
        RewardRange,
        Flag("The least and the greatest possible reward.", "LOW,HIGH", low_high, _RULE),
    ]
    policies: BuiltInClass = "stump"
    covariates: Annotated[
        Names, Flag("What a rule may use. Default: all.", "COL,...", items, _RULE)
    ] = Field(default_factory=list)
    adjust: Annotated[
        Names, Flag("Covariates that only take noise out of the bets.", "COL,...", items, _RULE)
    ] = Field(default_factory=list)
    outcomes: Annotated[
        dict[Name, Range],
        Flag("Further outcomes, with their ranges.", "NAME=LOW:HIGH,...", _ranges, _RULE),
    ] = Field(default_factory=dict, max_length=MAX_OUTCOMES)
    at_most: Annotated[
        dict[Name, Number], Flag("Caps on their means.", "NAME=NUMBER,...", numbers, _RULE)
    ] = Field(default_factory=dict)
    at_least: Annotated[
        dict[Name, Number], Flag("Floors on their means.", "NAME=NUMBER,...", numbers, _RULE)
    ] = Field(default_factory=dict)
    margins: Annotated[
        dict[Name, Number],
        Flag(
            "Rules closer than this to a cap or a floor need not be matched.",
            "NAME=NUMBER,...",
            numbers,
            _RULE,
        ),
    ] = Field(default_factory=dict)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The range of each outcome, the reward first."""
        return {"reward": self.reward_range, **self.outcomes}

    @property
    def width(self) -> float:
        """The length of the reward range."""
        return self.reward_range[1] - self.reward_range[0]

    @field_validator("actions")
    @classmethod
    def _distinct(cls, actions: list[str]) -> list[str]:
        refuse_repeats(actions, "name each action once ({!r} is there twice)")
        return actions

    @field_validator("outcomes")
    @classmethod
    def _own_columns(cls, outcomes: dict[str, Range]) -> dict[str, Range]:
        names = logged_columns("action", ["reward", *outcomes])
        refuse_repeats(names, "the name {!r} is taken", name_key)
        for name, (low, high) in outcomes.items():
            if not 0 < high - low < math.inf:
                raise ValueError(f"give the least value of {name!r}, and then the greatest")
        return outcomes

    @model_validator(mode="after")
    def _something_to_learn(self) -> Self:
        if self.epsilon >= self.width:
            raise ValueError(
                f"epsilon is in the reward's units, and every rule is within {self.epsilon:g} of "
                f"the best when rewards span {self.width:g}"
            )
        return self


class PriceSettings(Question, Common):
    """The question that a price test asks. `epsilon` is a share of the best profit."""


class Closable(Strict):
    """Batches that are to wait no longer."""

    close: Annotated[
        list[Annotated[int, Field(ge=1, lt=2**63)]],
        BeforeValidator(listed),
        Flag("Wait no longer for these batches.", "BATCH,...", items),
    ] = Field(default_factory=list)
    close_after: Annotated[
        float | None, Flag("Wait no longer for batches whose last unit is this old.", "DAYS")
    ] = Field(default=None, ge=0, le=CENTURY)


class Closing(Closable):
    """Those batches, and what stands for the outcomes that they miss.

    `default` is by outcome, with None for the worst case.
    """

    default: Annotated[
        dict[Name, Annotated[Number | None, BeforeValidator(_unless_worst)]] | None,
        BeforeValidator(_by_outcome),
        Flag("Stands for what they miss: a number, or worst.", "[NAME=]VALUE,...", numbers_or_one),
    ] = None

    @model_validator(mode="after")
    def _together(self) -> Self:
        if (bool(self.close) or self.close_after is not None) != bool(self.default):
            raise ValueError(
                "name both the batch and the reward for its missing units, as in --close 1 "
                "--default 0"
            )
        return self
