"""The section of the config for the coverage of a live experiment's intervals."""

from pydantic import Field

from optpolicy.pipeline.sections import Section, Sweep, grid


class Anytime(Section):
    """Coverage at all looks of the anytime intervals, beside Wald's."""

    epsilon: float = Field(ge=0.005, lt=1, description="Where each experiment stops.")
    delta: float = Field(ge=0.01, le=0.5, description="One minus the confidence level.")
    repetitions: int = Field(ge=2, le=1_000_000, description="Experiments in each scenario.")

    def sweeps(self) -> dict[str, Sweep]:
        shared = {"epsilon": self.epsilon, "delta": self.delta}
        return {"anytime": Sweep(grid(scenario=["clear", "tie"]), self.repetitions, 0.5, shared)}

    def captions(self) -> dict[str, str]:
        return {
            "anytime": "How often an interval was right at every look of a live experiment, from "
            "1,000 units to its stop (left), and its mean width at the stop (right). Bars are 95% "
            "Monte Carlo intervals."
        }


EXPERIMENTS = {"anytime": Anytime}
