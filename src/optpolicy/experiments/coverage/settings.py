"""Simulations of the intervals for a subsidiary outcome."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from optpolicy.experiments.scenarios.registry import SCENARIOS
from optpolicy.pipeline.sections import Section, Sweep, grid, known


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


Scenario = Annotated[str, known(SCENARIOS, "scenario")]
Rows = Annotated[int, Field(ge=100, le=2_000_000)]
Listed = (Field(min_length=1), AfterValidator(_distinct))
Scenarios = Annotated[list[Scenario], *Listed]


class Analysed(Section):
    """How a simulated trial is analysed."""

    draws: int = Field(ge=200, le=100_000, description="Bootstrap draws.")
    alpha: float = Field(ge=0.01, le=0.5, description="One minus the confidence level.")


class Repeated(Analysed):
    """Many simulated trials of each case."""

    repetitions: int = Field(ge=2, le=1_000_000, description="Simulated trials for each case.")

    def trials(self, cases: list[dict[str, Any]], seconds_a_case: float = 0.04) -> Sweep:
        """Return the repeated trials of cases that each have a `scenario` and `rows`."""
        return Sweep(
            cases,
            self.repetitions,
            seconds=sum(seconds_a_case + 2e-6 * case["rows"] for case in cases),
            shared={"draws": self.draws, "alpha": self.alpha},
            memory_mb=500 + max(case["rows"] for case in cases) // 1000,
        )


_BARS = " Bars are 95% Monte Carlo intervals."


class Coverage(Repeated):
    """Coverage and width of every method, beside the talk's table."""

    scenarios: Scenarios = Field(description="Scenarios to simulate.")
    rows: Rows = Field(description="Rows of each trial.")

    def sweeps(self) -> dict[str, Sweep]:
        return {"coverage": self.trials(grid(scenario=self.scenarios, rows=[self.rows]))}

    def captions(self) -> dict[str, str]:
        return {
            "coverage": "How often each interval holds the whole range of the subsidiary mean over "
            "the optimal policies, beside the talk's figures. The last row is the interval for the "
            f"optimal primary value.{_BARS}",
            "interval_widths": "Mean width of each interval. Hollow bars belong to methods that "
            "cover too rarely.",
        }


class ThreeDimensions(Repeated):
    """Coverage and width over boxes in three covariates, with poor overlap."""

    rows: Rows = Field(description="Rows of each trial.")

    def sweeps(self) -> dict[str, Sweep]:
        case = {"scenario": "three_dimensional", "rows": self.rows}
        return {"coverage_3d": self.trials([case], seconds_a_case=0.2)}

    def captions(self) -> dict[str, str]:
        caption = "Coverage and mean width with three covariates, binary outcomes and poor overlap."
        return {"coverage_3d": caption + _BARS}


class Rates(Repeated):
    """Coverage and width against the number of rows."""

    scenarios: Scenarios = Field(description="Scenarios to simulate.")
    rows: Annotated[list[Rows], *Listed] = Field(description="Sizes of the trials.")

    def sweeps(self) -> dict[str, Sweep]:
        return {"coverage_rates": self.trials(grid(scenario=self.scenarios, rows=self.rows))}

    def captions(self) -> dict[str, str]:
        return {
            "coverage_rates": "Coverage (top) and mean width (bottom) against the number of rows. "
            "Where the target is a range, a dashed line gives its width, which no covering "
            f"interval can go below.{_BARS}"
        }


class MarginSweep(Repeated):
    """Coverage and width as the margin condition weakens."""

    orders: Annotated[list[Annotated[float, Field(ge=0.25, le=100)]], *Listed] = Field(
        description="Orders k of the margin; the condition holds above 2."
    )
    rows: Rows = Field(description="Rows of each trial.")

    def sweeps(self) -> dict[str, Sweep]:
        cases = grid(scenario=["margin_of_order"], order=self.orders, rows=[self.rows])
        return {"margin_sweep": self.trials(cases)}

    def captions(self) -> dict[str, str]:
        return {
            "margin_sweep": "Coverage and mean width when the primary effect is sign(x)|x|^(1/k) "
            f"and the subsidiary one is sign(x)/2. The margin condition holds for k above 2.{_BARS}"
        }


EXPERIMENTS: dict[str, type[Section]] = {
    "coverage": Coverage,
    "coverage_3d": ThreeDimensions,
    "coverage_rates": Rates,
    "margin_sweep": MarginSweep,
}
