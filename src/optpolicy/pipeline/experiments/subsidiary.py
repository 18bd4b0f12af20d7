"""Simulations of the intervals for a subsidiary outcome."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from optpolicy.common.registry import reference
from optpolicy.common.validation import Strict
from optpolicy.inference.scenarios.registry import SCENARIOS
from optpolicy.pipeline.steps import Figure, Settings, Step


def _known(name: str) -> str:
    reference(name, SCENARIOS, "scenario")
    return name


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("lists a value twice")
    return values


Scenario = Annotated[str, AfterValidator(_known)]
Rows = Annotated[int, Field(ge=100, le=2_000_000)]
Listed = (Field(min_length=1), AfterValidator(_distinct))
Scenarios = Annotated[list[Scenario], *Listed]


class Curves(Settings):
    """The true primary and subsidiary means against the threshold."""

    scenarios: Scenarios = Field(description="Scenarios whose policies are thresholds.")

    def outputs(self) -> Sequence[Figure]:
        table = Step(
            "instances",
            "scenarios",
            "optpolicy.pipeline.tasks.scenarios:curves",
            {"scenarios": self.scenarios},
        )
        caption = (
            "The true primary (top) and subsidiary (bottom) means of the policy that treats above "
            "a threshold. The optimal thresholds, and the target that they give, are marked."
        )
        return [Figure("scenarios", table, "optpolicy.plots.scenarios:curves", caption)]


class _Analysed(Settings):
    draws: int = Field(ge=200, le=100_000, description="Bootstrap draws.")
    alpha: float = Field(ge=0.01, le=0.5, description="One minus the confidence level.")


class _Repeated(_Analysed):
    repetitions: int = Field(ge=2, le=1_000_000, description="Simulated trials for each case.")

    def summary(
        self, name: str, cases: Sequence[Mapping[str, Any]], seconds_a_case: float = 0.05
    ) -> Step:
        """Return the table of coverage and width over repeated trials of each case."""
        runs = Step(
            "inference",
            name,
            "optpolicy.pipeline.tasks.coverage:intervals",
            {"draws": self.draws, "alpha": self.alpha},
            replicates=self.repetitions,
            cases=cases,
            seconds=sum(seconds_a_case + 2e-6 * case["rows"] for case in cases),
            memory_mb=500 + max(case["rows"] for case in cases) // 1000,
        )
        function = "optpolicy.pipeline.tasks.coverage:summarise"
        return Step("summaries", name, function, {"alpha": self.alpha}, {"runs": runs})


_BARS = " Bars are 95% Monte Carlo intervals."


class Coverage(_Repeated):
    """Coverage and width of every method, beside the talk's table."""

    scenarios: Scenarios = Field(description="Scenarios to simulate.")
    rows: Rows = Field(description="Rows of each trial.")

    def outputs(self) -> Sequence[Figure]:
        table = self.summary(
            "coverage", [{"scenario": s, "rows": self.rows} for s in self.scenarios]
        )
        covers = (
            "How often each interval holds the whole range of the subsidiary mean over the optimal "
            "policies, beside the talk's figures. The last row is the interval for the optimal "
            "primary value."
        )
        widths = "Mean width of each interval. Hollow bars belong to methods that cover too rarely."
        return [
            Figure("coverage", table, "optpolicy.plots.coverage:coverage", covers + _BARS),
            Figure("interval_widths", table, "optpolicy.plots.coverage:widths", widths),
        ]


class ThreeDimensions(_Repeated):
    """Coverage and width over boxes in three covariates, with poor overlap."""

    rows: Rows = Field(description="Rows of each trial.")

    def outputs(self) -> Sequence[Figure]:
        case = {"scenario": "three_dimensional", "rows": self.rows}
        table = self.summary("coverage_3d", [case], seconds_a_case=0.13)
        caption = "Coverage and mean width with three covariates, binary outcomes and poor overlap."
        return [Figure("coverage_3d", table, "optpolicy.plots.coverage:both", caption + _BARS)]


class Rates(_Repeated):
    """Coverage and width against the number of rows."""

    scenarios: Scenarios = Field(description="Scenarios to simulate.")
    rows: Annotated[list[Rows], *Listed] = Field(description="Sizes of the trials.")

    def outputs(self) -> Sequence[Figure]:
        cases = [{"scenario": s, "rows": rows} for s in self.scenarios for rows in self.rows]
        caption = (
            "Coverage (top) and mean width (bottom) against the number of rows. Where the target "
            "is a range, a dashed line gives its width, which no covering interval can go below."
        )
        table = self.summary("coverage_rates", cases)
        return [Figure("coverage_rates", table, "optpolicy.plots.sweeps:rates", caption + _BARS)]


class MarginSweep(_Repeated):
    """Coverage and width as the margin condition weakens."""

    orders: Annotated[list[Annotated[float, Field(ge=0.25, le=100)]], *Listed] = Field(
        description="Orders k of the margin; the condition holds above 2."
    )
    rows: Rows = Field(description="Rows of each trial.")

    def outputs(self) -> Sequence[Figure]:
        cases = [
            {"scenario": "margin_of_order", "order": k, "rows": self.rows} for k in self.orders
        ]
        caption = (
            "Coverage and mean width when the primary effect is sign(x)|x|^(1/k) and the "
            "subsidiary one is sign(x)/2. The margin condition holds for k above 2."
        )
        table = self.summary("margin_sweep", cases)
        return [Figure("margin_sweep", table, "optpolicy.plots.sweeps:margin", caption + _BARS)]


class Case(Strict):
    """A scenario at one size."""

    scenario: Scenario = Field(description="The scenario to simulate.")
    rows: Rows = Field(description="Rows of each trial.")


class Stress(_Repeated):
    """Coverage where the assumptions are strained, and how often users are warned."""

    cases: Annotated[list[Case], *Listed] = Field(description="The rows of the table.")

    def outputs(self) -> Sequence[Figure]:
        caption = (
            "Coverage under strain. Shaded cells fall short of the nominal level by more than "
            "Monte Carlo error. The last column is the share of trials whose data drew a caution."
        )
        table = self.summary("stress", [case.model_dump() for case in self.cases], 0.02)
        return [Figure("stress", table, "optpolicy.plots.coverage:stress", caption)]


class Stages(_Analysed):
    """The two stages, and the pairs of critical values that `joint` may take, on one trial."""

    scenario: Scenario = Field(description="A scenario whose policies are thresholds.")
    rows: Rows = Field(description="Rows of the trial.")

    def outputs(self) -> Sequence[Figure]:
        def step(name: str, function: str) -> Step:
            options = self.model_dump()
            return Step("inference", name, function, options, seeded=True, seconds=5, memory_mb=650)

        return [
            Figure(
                "two_stages",
                step("two_stages", "optpolicy.pipeline.tasks.stages:bands"),
                "optpolicy.plots.stages:stages",
                "One simulated trial. The first stage keeps the thresholds that cannot be told "
                "from the best; the second spans the subsidiary intervals of those kept.",
            ),
            Figure(
                "joint_region",
                step("joint_region", "optpolicy.pipeline.tasks.stages:region"),
                "optpolicy.plots.stages:region",
                "The pairs of critical values (t, u) whose joint event is likely enough for every "
                "policy, on one simulated trial, and the interval's width along their edge. The "
                "pair of two_stage rests on its own union bound, and may lie just outside.",
            ),
        ]


EXPERIMENTS: dict[str, type[Settings]] = {
    "scenarios": Curves,
    "coverage": Coverage,
    "coverage_3d": ThreeDimensions,
    "coverage_rates": Rates,
    "margin_sweep": MarginSweep,
    "stress": Stress,
    "two_stages": Stages,
}
