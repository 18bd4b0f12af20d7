"""The price tests' section of the config."""

from typing import Annotated, Literal

from pydantic import Field

from optpolicy.bandits.loop import MAX_BUDGET
from optpolicy.experiments.price_tests.curves import CURVES
from optpolicy.pipeline.sections import Section, Sweep, grid

_SECONDS, _MONOTONE_SECONDS = 0.12, 3.0  # for a run

Method = Literal["unguarded", "monotone", "equal_split", "discretised", "posterior"]
Curve = Annotated[str, Field(pattern=f"^({'|'.join(CURVES)})$")]


class _Goal(Section):
    epsilon: float = Field(ge=0.001, lt=1, description="The share of profit that may be lost.")
    delta: float = Field(gt=0, lt=1, description="The chance of error allowed.")
    budget: int = Field(
        ge=100, le=MAX_BUDGET, description="Customers after which a run is censored."
    )


class PriceTests(_Goal):
    """Customers and errors on eight demand curves, and where the prices are posted."""

    repetitions: int = Field(ge=2, le=1_000_000, description="Runs of `shape` on each curve.")
    others: list[Method] = Field(min_length=1, description="The methods to set beside it.")
    other_repetitions: int = Field(ge=2, le=1_000_000, description="Runs of each of those.")
    monotone_curves: list[Curve] = Field(
        default=list(CURVES),
        min_length=1,
        description="The curves on which `monotone`, which is slow, is run.",
    )

    def sweeps(self) -> dict[str, Sweep]:
        shared = self.model_dump(include={"epsilon", "delta", "budget"})
        shape = grid(curve=list(CURVES), method=["shape"])
        others = [
            case
            for case in grid(curve=list(CURVES), method=self.others)
            if case["method"] != "monotone" or case["curve"] in self.monotone_curves
        ]
        seconds = sum(
            _MONOTONE_SECONDS if own["method"] == "monotone" else _SECONDS for own in others
        )
        return {
            "price_tests/shape": Sweep(shape, self.repetitions, _SECONDS * len(shape), shared),
            "price_tests/others": Sweep(others, self.other_repetitions, seconds, shared),
        }

    def captions(self) -> dict[str, str]:
        return {
            "price_tests": "Mean customers to certify a price, with two standard errors, and the "
            "runs that lost more than ε against the best cent of the range. A cross marks a "
            "method that did so in more than a share δ of its runs, and an arrow a mean that the "
            "budget cut short. The dotted line is the lower bound for the default ladder.",
            "price_postings": "The share of the default test's customers at each price (bars), "
            "under the true profit (line). The shaded prices are within ε of the best.",
        }


class RetailPrices(_Goal):
    """The default price test on random curves with left-digit bias and drops at round prices."""

    curves: int = Field(ge=2, le=1_000_000, description="The curves, which get one run each.")

    def sweeps(self) -> dict[str, Sweep]:
        shared = self.model_dump(exclude={"curves"})
        return {"retail_prices": Sweep([{}], self.curves, _SECONDS, shared)}

    def captions(self) -> dict[str, str]:
        return {
            "retail_prices": "One run of the default price test on each random retail curve. Left: "
            "its customers, against the lower bound for that curve's ladder. Right: the share of "
            "the runs whose price loses more than so much."
        }


EXPERIMENTS: dict[str, type[Section]] = {"price_tests": PriceTests, "retail_prices": RetailPrices}
