"""The sections of the config on plain arms and on drift."""

from pydantic import Field

from optpolicy.experiments.duels.arms import CASES
from optpolicy.experiments.duels.drift import SWINGS, TESTS
from optpolicy.pipeline.sections import Section, Sweep, grid


class PlainArms(Section):
    """Units to certify one of a few arms, beside the lower bound."""

    repetitions: int = Field(ge=2, le=1_000_000, description="Runs in each case.")

    def sweeps(self) -> dict[str, Sweep]:
        cases = grid(case=list(CASES))
        return {"plain_arms": Sweep(cases, self.repetitions, 0.03 * len(cases), {})}

    def captions(self) -> dict[str, str]:
        return {
            "plain_arms": "Mean units until pairwise bets certify an arm, with two standard "
            "errors, and the runs that were wrong. A bar marks the lower bound, for clicks."
        }


class Drift(Section):
    """Errors and units of each live certificate, while all rates rise and fall together."""

    delta: float = Field(gt=0, lt=1, description="The chance of error allowed.")
    repetitions: int = Field(ge=2, le=1_000_000, description="Runs in each case.")

    def sweeps(self) -> dict[str, Sweep]:
        cases = grid(test=list(TESTS), drift=list(SWINGS))
        return {"drift": Sweep(cases, self.repetitions, 0.08 * len(cases), {"delta": self.delta})}

    def captions(self) -> dict[str, str]:
        return {
            "drift": "Left: the share of runs with a false certificate, with its 95% interval. "
            "Right: mean units to stop, with two standard errors. A bar marks the lower bound "
            "without drift, where it is known. The test of a cap runs for three weeks."
        }


EXPERIMENTS: dict[str, type[Section]] = {"plain_arms": PlainArms, "drift": Drift}
