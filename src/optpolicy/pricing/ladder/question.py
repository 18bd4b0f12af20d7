"""What a seller states before a price test: the prices, the cost and the segments."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from optpolicy.common.flags import Flag, items, numbers
from optpolicy.common.validation import Strict
from optpolicy.tables.options import Name, Names, Number, listed, refuse_repeats

MAX_LISTED = 200  # every pair of listed prices has a bet of its own
MAX_SEGMENTS = 50
_MAX_PRICE = 1e12  # a cent of it is still some eighty units in the last place
_SHARES_ROUNDING = 0.011  # three thirds typed as 0.33 pass
_PANEL = "A price test"

Shape = Literal["log_concave", "monotone", "none"]

Money = Annotated[Number, Field(ge=0, le=_MAX_PRICE)]


def _spelt(shape: Any) -> Any:
    return shape.strip().lower().replace("-", "_") if isinstance(shape, str) else shape


def _two(ends: Any) -> Any:
    if ends is not None and len(ends := list(listed(ends))) != 2:
        raise ValueError("give the lowest and the highest price, as in 12,40 or 9.5,19.5")
    return ends


class Question(Strict):
    """Which price earns most, where profit is (price − cost) × the chance of a sale?"""

    price_range: Annotated[
        tuple[Money, Money] | None,
        BeforeValidator(_two),
        Flag("The lowest and the highest price to try.", "LOW,HIGH", items, _PANEL),
    ] = None
    prices: Annotated[
        Annotated[list[Money], BeforeValidator(listed), Field(max_length=MAX_LISTED)] | None,
        Flag("The only prices to try.", "PRICE,...", items, _PANEL),
    ] = None
    cost: Annotated[Money, Flag("What one sale costs you. Default: 0.", "C", panel=_PANEL)] = 0.0
    step: Annotated[
        Annotated[Money, Field(ge=1e-6)] | None,
        Flag("Post only multiples of this, such as 0.01.", "S", panel=_PANEL),
    ] = None
    ending: Annotated[
        Money | None,
        Flag("Add this to each multiple: 0.99 gives 12.99, 13.99, ...", "E", panel=_PANEL),
    ] = None
    shape: Annotated[
        Shape | None,
        BeforeValidator(_spelt),
        Flag(
            "monotone: if demand falls, come within epsilon of the whole range. It is slow.",
            "SHAPE",
            panel=_PANEL,
        ),
    ] = None
    guard: Annotated[
        Annotated[float, Field(gt=0, le=1)] | None,
        Flag("The most lost against the whole range, if demand falls.", "SHARE", panel=_PANEL),
    ] = None
    segments: Annotated[
        Names, Flag("Groups of customers that each get a price.", "NAME,...", items, _PANEL)
    ] = Field(default_factory=list, max_length=MAX_SEGMENTS)
    shares: Annotated[
        Mapping[Name, Annotated[float, Field(gt=0, le=1)]],
        Flag("Each segment's share of the customers, if known.", "NAME=SHARE,...", numbers, _PANEL),
    ] = Field(default_factory=dict)

    def most_lost(self, epsilon: float) -> float:
        """Return the most that a stop may lose against all allowed prices, if demand falls."""
        return epsilon if self.shape == "monotone" else max(self.guard or 1, epsilon)

    @property
    def spacing(self) -> float | None:
        """The distance between allowed prices of a range. An `ending` alone means whole units."""
        return self.step or (None if self.ending is None else 1.0)

    @model_validator(mode="after")
    def _something_to_compare(self) -> Self:
        if (self.price_range is None) == (self.prices is None):
            raise ValueError("give either price_range or prices, and not both")
        prices = self.price_range or self.prices or ()
        if len(set(prices)) < 2:
            raise ValueError("a test needs at least two different prices")
        if len(set(prices)) < len(prices):  # as a decimal or thousands comma makes of 19,99,24,99
            raise ValueError("a price is listed twice; write prices as in 19.99,1299")
        if self.price_range and self.price_range[0] > self.price_range[1]:
            raise ValueError("price_range: give the lowest price first")
        if min(prices) <= self.cost:
            raise ValueError(
                f"the price {min(prices):g} is not above the cost of {self.cost:g}, so it cannot "
                "earn anything"
            )
        return self

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        if self.prices is not None and self.spacing:
            raise ValueError("step and ending round a price_range; listed prices stay as they are")
        if self.ending is not None and self.ending >= (self.spacing or 1):
            raise ValueError("ending must be less than step, as in step 1 and ending 0.99")
        return self

    @model_validator(mode="after")
    def _segments_add_up(self) -> Self:
        refuse_repeats(self.segments, "the segment {!r} is named twice")
        if self.shares and set(self.shares) != set(self.segments):
            raise ValueError("shares must name each of the segments, and nothing else")
        total = math.fsum(self.shares.values())
        if self.shares and abs(total - 1) > _SHARES_ROUNDING:
            raise ValueError(f"shares must add up to 1, not {total:g}")
        return self
