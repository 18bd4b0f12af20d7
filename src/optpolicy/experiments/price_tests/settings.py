"""The price tests' section of the config."""

from typing import Literal

from pydantic import Field

from optpolicy.bandits.loop import MAX_BUDGET
from optpolicy.experiments.price_tests.curves import CURVES
from optpolicy.pipeline.sections import Section, Sweep, grid

_SECONDS_PER_RUN = {"shape": 0.1, "others": 1.4}

Method = Literal["unguarded", "monotone", "equal_split", "discretised", "posterior"]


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

    def sweeps(self) -> dict[str, Sweep]:
        shared = self.model_dump(include={"epsilon", "delta", "budget"})
        shape, others = (grid(curve=list(CURVES), method=each) for each in (["shape"], self.others))
        return {
            f"price_tests/{name}": Sweep(cases, runs, _SECONDS_PER_RUN[name] * len(cases), shared)
            for name, cases, runs in [
                ("shape", shape, self.repetitions),
                ("others", others, self.other_repetitions),
            ]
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
        return {"retail_prices": Sweep([{}], self.curves, 2 * _SECONDS_PER_RUN["shape"], shared)}

    def captions(self) -> dict[str, str]:
        return {
            "retail_prices": "One run of the default price test on each random retail curve. Left: "
            "its customers, against the lower bound for that curve's ladder. Right: the share of "
            "the runs whose price loses more than so much."
        }


EXPERIMENTS: dict[str, type[Section]] = {"price_tests": PriceTests, "retail_prices": RetailPrices}
