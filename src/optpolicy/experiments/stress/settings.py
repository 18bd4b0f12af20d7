"""The stress experiment's section of the config."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from optpolicy.common.validation import Strict
from optpolicy.experiments.coverage.settings import Listed, Repeated, Rows, Scenario
from optpolicy.pipeline.sections import Sweep


class Case(Strict):
    """A scenario at one size."""

    scenario: Scenario = Field(description="The scenario to simulate.")
    rows: Rows = Field(description="Rows of each trial.")
    slow: bool = Field(default=False, description="Run a quarter of the repetitions.")


class Stress(Repeated):
    """Coverage where the assumptions are strained, and how often users are warned."""

    cases: Annotated[list[Case], *Listed] = Field(description="The rows of the table.")

    def sweeps(self) -> dict[str, Sweep]:
        sweeps = {}
        for name, slow, seconds in (("stress", False, 0.05), ("stress/slow", True, 0.27)):
            cases = [case.model_dump(exclude={"slow"}) for case in self.cases if case.slow == slow]
            if cases:
                sweep = self.trials(cases, seconds)
                sweeps[name] = replace(
                    sweep,
                    replicates=max(self.repetitions // 4, 2) if slow else self.repetitions,
                    shared={**sweep.shared, "deciding": True},
                )
        return sweeps

    def captions(self) -> dict[str, str]:
        return {
            "stress": "Coverage under strain. Shaded cells fall short of the nominal level by more "
            "than Monte Carlo error. The advice and the one-step interval count only the trials "
            "that show them. The last two columns are the shares of trials that drew a warning "
            "or a refusal."
        }


EXPERIMENTS = {"stress": Stress}
