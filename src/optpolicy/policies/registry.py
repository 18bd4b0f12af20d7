"""The classes of rules by name. Each is built as `Name(grid, actions)`."""

from collections.abc import Collection
from inspect import isabstract
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from optpolicy.common.errors import InputError
from optpolicy.common.flags import Flag
from optpolicy.common.registry import resolve

if TYPE_CHECKING:
    import pandas as pd

    from optpolicy.policies.grid import Cuts, Grid
    from optpolicy.policies.rule_class import RuleClass

POLICY_CLASSES = {
    "threshold": "optpolicy.policies.regions:Thresholds",
    "box": "optpolicy.policies.regions:Boxes",
    "orthant": "optpolicy.policies.regions:Orthants",
    "stump": "optpolicy.policies.regions:Stumps",
    "tree": "optpolicy.policies.trees:Trees",
}


def _built_in(name: str) -> str:
    if name not in POLICY_CLASSES:
        raise ValueError(f"choose from {', '.join(POLICY_CLASSES)}")
    return name


BuiltInClass = Annotated[
    str,
    AfterValidator(_built_in),  # a plug-in's name in a store would make opening it run code
    Flag("threshold, box, stump (the default) or tree.", "CLASS", panel="A search for a rule"),
]
"""The option `policies` of a live experiment, and of its plan."""


def class_over(name: str, grid: "Grid", actions: int) -> "RuleClass":
    """Return the named class over a grid that is already made."""
    from optpolicy.policies.regions import Constants  # checking a name needs no numpy
    from optpolicy.policies.rule_class import RuleClass

    kind = resolve(name, POLICY_CLASSES, "policy class")
    if not (isinstance(kind, type) and issubclass(kind, RuleClass)) or isabstract(kind):
        raise InputError(f"{name!r} is not a policy class. Subclass RuleClass, such as Stumps.")
    return kind(grid, actions) if grid.covariates else Constants(grid, actions)


def policy_class(
    name: str,
    frame: "pd.DataFrame",
    actions: int,
    cuts: "Cuts | None" = None,
    as_typed: Collection[str] = (),
) -> "RuleClass":
    """Return the named class over the frame's columns.

    `cuts` is a number of quantiles, or cut points by column. Without it the class has the most
    quantiles, up to the default, that leave it small enough for inference, and its `notes` say so.
    """
    from optpolicy.policies.grid import QUANTILES, Grid  # checking a name needs no pandas

    if cuts is not None:
        return class_over(name, Grid.fit(frame, cuts, as_typed), actions)
    for count in range(QUANTILES, 0, -1):
        rules = class_over(name, Grid.fit(frame, count, as_typed), actions)
        if rules.size > rules.most_listed:
            continue
        if count < QUANTILES:
            rules.notes = (
                f"Covariates are cut at {count} quantile{'s' * (count > 1)}, not {QUANTILES}, to "
                f"keep the class within {rules.most_listed:,} policies. Fewer covariates would "
                "allow finer cuts.",
            )
        return rules
    raise rules.too_large("inference, even with one cut for each covariate")
