"""A study: everything about an analysis but the data. Keywords, flags and YAML all reach it."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from optpolicy.common.errors import InputError
from optpolicy.common.flags import Flag
from optpolicy.common.validation import validate
from optpolicy.study.options.goal import Goal
from optpolicy.study.options.rules import RuleOptions
from optpolicy.study.options.trial import TrialOptions
from optpolicy.tables.labels import harmless, name_key
from optpolicy.tables.options import ColumnOptions, Name, by_column, listed

BOOTSTRAP_STREAM, SCORE_STREAM = 1, 2  # beside the seed, which alone draws the folds

_flag = partial(Flag, panel="The intervals")
_Text = Annotated[str, AfterValidator(harmless)]


class Study(ColumnOptions, RuleOptions, TrialOptions, Goal):
    """The options of `infer`, which docs/guide/own-data.md explains one by one."""

    alpha: Annotated[float, _flag("One less the confidence. Default: 0.05.", "A")] = Field(
        default=0.05, ge=0.001, le=0.5
    )
    simultaneous: Annotated[bool, _flag("Cover all subsidiary outcomes at once.")] = False
    full_joint: Annotated[bool, _flag("Search for `joint` even in a very large class.")] = False
    draws: Annotated[int, _flag("Bootstrap draws. Default: 2000.", "N")] = Field(
        default=2000, ge=100, le=100_000
    )
    seed: Annotated[int, _flag("Fixes folds and draws. Default: 0.", "N")] = Field(default=0, ge=0)

    version: Literal[1] = Field(default=1, description="The format of a study file.")
    title: _Text | None = Field(default=None, description="The report's heading.")
    source: _Text | None = Field(default=None, description="The data's citation, for the report.")
    outcome_names: dict[Name, Name] = Field(
        default_factory=dict, description="What to call each outcome's column."
    )
    covariate_names: dict[Name, Name] = Field(
        default_factory=dict, description="What to call each covariate's column."
    )
    table: str | None = Field(default=None, description="In a study file, the table's path.")

    def called(self, column: str) -> str:
        """Return what the findings call an outcome's or a covariate's column."""
        names = self.covariate_names | self.outcome_names
        return {name_key(key): name for key, name in names.items()}.get(name_key(column), column)


def make_study(
    saved: Mapping[str, Any],
    given: Mapping[str, Any],
    what: str = "The study",
    kind: type[Study] = Study,
) -> Study:
    """Return the study of a file's options and of others, which replace the file's.

    The table's format is replaced key by key, and missing codes are added to the file's.
    """
    given = {key: value for key, value in given.items() if value is not None}
    options = {**saved, **given}
    if all(isinstance(part.get("format"), Mapping) for part in (saved, given)):
        options["format"] = {**saved["format"], **given["format"]}
    if "missing" in saved and "missing" in given:
        options["missing"] = {}
        for part in (saved, given):
            for column, codes in by_column(part["missing"]).items():
                options["missing"].setdefault(column, []).extend(listed(codes))
    required = [key for key, field in kind.model_fields.items() if field.is_required()]
    lacking = [f"--{key}" for key in required if key not in options]
    if lacking and options.keys() <= kind.model_fields.keys():
        raise InputError(f"{what} needs columns for {' and '.join(lacking)}.")
    return validate(kind, options, what)
