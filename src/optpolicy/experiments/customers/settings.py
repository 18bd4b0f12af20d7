"""The experiment on how many customers it takes to certify a rule."""

from typing import Annotated

from pydantic import Field

from optpolicy.pipeline.sections import Section, Sweep, grid, known
from optpolicy.policies.registry import POLICY_CLASSES


class Customers(Section):
    """Customers to certify a rule on a made-up e-mail trial, live and in a fixed trial."""

    policies: list[Annotated[str, known(POLICY_CLASSES, "policy class")]] = Field(
        min_length=1, description="The classes."
    )
    epsilons: list[Annotated[float, Field(ge=1e-6, le=1)]] = Field(
        min_length=1, description="The values of ε."
    )
    delta: float = Field(gt=0, lt=0.5, description="δ, the chance of error that is allowed.")
    repetitions: int = Field(ge=2, le=1_000_000, description="Live runs in each case.")

    def sweeps(self) -> dict[str, Sweep]:
        cases = grid(method=["nominees"], policies=self.policies, epsilon=self.epsilons)
        return {
            "customers": Sweep(cases, self.repetitions, 0.5 * len(cases), {"delta": self.delta})
        }

    def captions(self) -> dict[str, str]:
        return {
            "customers": "Customers until a rule is certified within ε of the best, at δ = "
            f"{self.delta:g}: the median, and the range from the 20% to the 80% quantile. A fixed "
            "trial splits them equally, and must choose its size in advance, so its upper end is "
            "the one to compare. Its sizes are from the Gaussian limit of infer's regret bound, "
            "over at most 400,000 rules."
        }


EXPERIMENTS: dict[str, type[Section]] = {"customers": Customers}
