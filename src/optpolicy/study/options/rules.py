"""Options that say which rules are searched."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from optpolicy.common.flags import Flag, items
from optpolicy.common.registry import reference
from optpolicy.common.validation import Strict
from optpolicy.policies.registry import POLICY_CLASSES
from optpolicy.tables.options import Name, Names, Number, listed

MAX_COVARIATES = 200
AUTO, SCORE, STUMP, TREE = "auto", "score", "stump", "tree"

_flag = partial(Flag, panel="The rules")

CutPoints = Annotated[
    Annotated[int, Field(ge=1, le=10_000), Tag("quantiles")]
    | Annotated[dict[Name, Annotated[list[Number], BeforeValidator(listed)]], Tag("by_covariate")],
    Discriminator(lambda value: "by_covariate" if isinstance(value, Mapping) else "quantiles"),
]


class RuleOptions(Strict):
    """The class of policies."""

    covariates: Annotated[Names, _flag("What a rule may use.", "COL,...", items)] = Field(
        min_length=1, max_length=MAX_COVARIATES
    )
    policies: Annotated[
        str, _flag("auto (the default), threshold, box, stump, tree or score.", "CLASS")
    ] = AUTO
    depth: Annotated[
        Annotated[int, Field(ge=2, le=3)] | None, _flag("Of a tree: 2 (the default) or 3.", "N")
    ] = None
    cut_points: Annotated[
        CutPoints | None, _flag("Quantiles at which to cut. Default: 19.", "N")
    ] = None
    min_leaf_share: Annotated[
        Number, _flag("The least share of people in each leaf of a rule.", "SHARE")
    ] = Field(default=0.0, ge=0, le=0.5)
    no_missing_splits: Annotated[
        bool, _flag("Treat a missing value as the median or the commonest label.")
    ] = False
    score_model: Annotated[
        Any, _flag("Learns the score: linear, boosting or module:Class.", "MODEL")
    ] = None

    @field_validator("policies")
    @classmethod
    def _known_class(cls, name: str) -> str:
        reference(name, {AUTO: "", **POLICY_CLASSES, SCORE: ""}, "policy class")
        return name

    @model_validator(mode="after")
    def _suits_the_class(self) -> Self:
        if self.score_model is not None and self.policies != SCORE:
            raise ValueError("A score model needs --policies score.")
        if self.depth is not None and self.policies != TREE:
            raise ValueError("A depth needs --policies tree.")
        if self.depth == 3 and self.cut_points is not None:
            raise ValueError("A tree of depth 3 is learned, and finds its own cut points.")
        if isinstance(self.cut_points, dict) and self.policies == SCORE:
            raise ValueError("A learned score is cut at a number of shares, not by covariate.")
        return self
