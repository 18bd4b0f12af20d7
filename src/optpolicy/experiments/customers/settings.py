"""The experiment on how many customers it takes to certify a rule."""

from typing import Annotated, Literal

from pydantic import Field

from optpolicy.pipeline.sections import Section, Sweep, grid, known
from optpolicy.policies.registry import POLICY_CLASSES

ShopName = Literal["scores", "revenue to 500", "revenue to 2,000", "a loser"]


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
    shops: list[ShopName] = Field(
        min_length=1, description="The made-up shops with scores, revenue or a losing arm."
    )
    shop_repetitions: int = Field(ge=2, le=1_000_000, description="Runs in each of those.")

    def sweeps(self) -> dict[str, Sweep]:
        cases = grid(method=["nominees"], policies=self.policies, epsilon=self.epsilons)
        shops, shared = grid(shop=self.shops, policies=["arms", "stumps"]), {"delta": self.delta}
        return {
            "customers": Sweep(cases, self.repetitions, 0.5 * len(cases), shared),
            "shops": Sweep(shops, self.shop_repetitions, 0.35 * len(shops), shared),
        }

    def captions(self) -> dict[str, str]:
        return {
            "customers": "Customers until a rule is certified within ε of the best, at δ = "
            f"{self.delta:g}: the median, and the range from the 20% to the 80% quantile. A fixed "
            "trial splits them equally, and must choose its size in advance, so its upper end is "
            "the one to compare. Its sizes are from the Gaussian limit of infer's regret bound, "
            "over at most 400,000 rules.",
            "shops": "Customers until one of the arms, or a stump on age, is certified: the mean, "
            "with two standard errors. The scores are adjusted for a covariate that explains 80% "
            "of their variance, or for five that explain nothing. Both ranges of the revenue hold "
            "nearly the same orders.",
        }


EXPERIMENTS: dict[str, type[Section]] = {"customers": Customers}
