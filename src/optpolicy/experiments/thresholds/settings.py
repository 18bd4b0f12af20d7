"""The sections of the config for the figures that are drawn against a threshold."""

from pydantic import Field

from optpolicy.experiments.coverage.settings import Analysed, Rows, Scenario, Scenarios
from optpolicy.pipeline.sections import Section


class Curves(Section):
    """The true primary and subsidiary means against the threshold."""

    scenarios: Scenarios = Field(description="Scenarios whose policies are thresholds.")

    def captions(self) -> dict[str, str]:
        return {
            "scenarios": "The true primary (top) and subsidiary (bottom) means of the policy that "
            "treats above a threshold. The optimal thresholds, and their target, are marked."
        }


class Stages(Analysed):
    """The two stages, and the pairs of critical values that `joint` may take, on one trial."""

    scenario: Scenario = Field(description="A scenario whose policies are thresholds.")
    rows: Rows = Field(description="Rows of the trial.")

    def captions(self) -> dict[str, str]:
        return {
            "two_stages": "One simulated trial. The first stage keeps the thresholds that cannot "
            "be told from the best; the second spans the subsidiary intervals of those kept.",
            "joint_region": "The pairs of critical values (t, u) whose joint event is likely "
            "enough for every policy, on one simulated trial, and the interval's width along their "
            "edge. The two-stage pair rests on its own union bound, and may lie just outside.",
        }


EXPERIMENTS = {"scenarios": Curves, "two_stages": Stages}
