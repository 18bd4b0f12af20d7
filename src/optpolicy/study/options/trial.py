"""Options that say how the trial was run, and how its outcomes are modelled."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from optpolicy.common.flags import Flag, grouped, items, nested, numbers_or_one
from optpolicy.common.validation import Strict
from optpolicy.tables.labels import exact, name_key, spell
from optpolicy.tables.options import AllowRepeats, Name, Names, listed, refuse_repeats

MAX_ARMS = 20  # each has its own models, and a line in every table
_ROUNDING = 0.002  # so that 0.333, 0.333, 0.333 is taken for thirds

_flag = partial(Flag, panel="The trial")


def _fraction(value: Any) -> Any:
    if isinstance(value, str) and "/" in value:
        above, _, below = value.partition("/")
        return float(above) / float(below) if float(below) else value
    return value


def by_arm(what: str) -> BeforeValidator:
    """Take a mapping or a pandas series. Otherwise ask for each arm's label and `what`."""

    def mapping(stated: Any) -> dict[Any, Any]:
        if not hasattr(stated, "items"):
            raise ValueError(f"Give each arm's label and {what}.")
        return dict(stated.items())

    return BeforeValidator(mapping)


def _sum_to_one(stated: dict[str, float]) -> dict[str, float]:
    refuse_repeats(list(stated), "The arm {!r} is listed twice.", exact)
    total = sum(stated.values())
    if abs(total - 1) > _ROUNDING:
        raise ValueError(
            f"The probabilities sum to {total:.6g}, and must sum to 1. Fractions such as 1/3 are "
            "understood."
        )
    return stated


Probability = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_fraction)]
Probabilities = Annotated[
    Annotated[
        dict[Name, Probability],
        by_arm("probability, or the name of a column"),
        AfterValidator(_sum_to_one),
        Tag("by_arm"),
    ]
    | Annotated[Name, Tag("column")],
    Discriminator(lambda value: "column" if isinstance(value, str) else "by_arm"),
]


class Survival(Strict):
    """A censored outcome: the `mean` time to an event up to a horizon, or being `alive` at it.

    One column says how the time ended: `event`, or `censored` if 1 means that none happened. A
    `competing` event rules this one out, and is the one summarised if the outcome is `of` it.
    """

    time: Name
    event: Name | None = None
    censored: Name | None = None
    competing: Name | None = None
    horizon: float = Field(gt=0, allow_inf_nan=False)
    summary: Literal["mean", "alive"] = "mean"
    of: Literal["event", "competing"] = "event"

    @model_validator(mode="after")
    def _one_coding(self) -> Self:
        if (self.event is None) == (self.censored is None):
            raise ValueError(
                "Name one column as 'event', if 1 means the event, or as 'censored', if it means "
                "that none was seen."
            )
        if self.of == "competing" and self.competing is None:
            raise ValueError("Name the column of the competing event as 'competing'.")
        return self

    @property
    def columns(self) -> list[str]:
        """The columns that it is made from."""
        return list(filter(None, [self.time, self.event, self.censored, self.competing]))


class TrialOptions(Strict):
    """All that goes into the scores."""

    treatment: Annotated[
        Annotated[Name, Tag("column")] | Annotated[Names, Field(min_length=1), Tag("factors")],
        Discriminator(lambda value: "factors" if isinstance(value, list | tuple) else "column"),
        _flag("The arm that each row received. Several make a factorial trial.", "COL,..."),
    ]
    arms: Annotated[
        dict[Name, Names] | None,
        _flag("Select, rename or merge: 0,high=2,high=3.", "[ARM=]CODE,...", grouped),
    ] = None
    probabilities: Annotated[
        Probabilities | None,
        _flag(
            "Of each arm, or of the arm received. Default: estimated.",
            "ARM=P,...|COL",
            numbers_or_one,
        ),
    ] = None
    cluster: Annotated[Name | None, _flag("Groups of rows that are not independent.", "COL")] = None
    allow_repeats: AllowRepeats = False
    weights: Annotated[Name | None, _flag("How many people each row stands for.", "COL")] = None
    adjust: Annotated[
        Names, _flag("Covariates that the models use, and a rule may not.", "COL,...", items)
    ] = Field(default_factory=list)
    survival: Annotated[
        dict[Name, Survival],
        _flag("A censored outcome: 'NAME: {time: COL, event: COL, horizon: H}'.", "YAML", nested),
    ] = Field(default_factory=dict)
    outcome_model: Annotated[
        Any, _flag("linear, boosting, or any scikit-learn module:Name.", "NAME")
    ] = None
    propensity_model: Annotated[
        Any, _flag("Any scikit-learn classifier, to estimate the probabilities.", "MODULE:NAME")
    ] = None

    @field_validator("arms", mode="before")
    @classmethod
    def _selected_arms(cls, arms: Any) -> Any:
        return (
            arms
            if arms is None or isinstance(arms, Mapping)
            else {spell(a): a for a in listed(arms)}
        )

    @model_validator(mode="after")
    def _distinct_arms(self) -> Self:
        if self.arms is not None:
            refuse_repeats(list(self.arms), "The arm {!r} is listed twice.", exact)
            codes = [code for codes in self.arms.values() for code in codes]
            refuse_repeats(codes, "The treatment code {!r} is in two arms.", exact)
        return self

    @model_validator(mode="after")
    def _one_source_of_probabilities(self) -> Self:
        if self.probabilities is not None and self.propensity_model is not None:
            raise ValueError(
                "A propensity_model estimates the probabilities, so give it or them, not both."
            )
        return self

    @property
    def treatments(self) -> list[str]:
        """The columns that give the arm. In a factorial trial there are several."""
        return [self.treatment] if isinstance(self.treatment, str) else self.treatment

    def survival_of(self, outcome: str) -> Survival | None:
        """Return the definition of an outcome, if it is a censored one."""
        return {name_key(name): own for name, own in self.survival.items()}.get(name_key(outcome))

    @property
    def probability_column(self) -> str | None:
        """The column that holds each row's probability of the arm that it received, if any."""
        return self.probabilities if isinstance(self.probabilities, str) else None

    @property
    def arm_probabilities(self) -> dict[str, float]:
        """The probabilities that are stated by arm, if any."""
        return self.probabilities if isinstance(self.probabilities, dict) else {}
