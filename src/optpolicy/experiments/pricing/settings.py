"""The pricing experiments' sections of the config."""

from typing import Annotated, Any

from pydantic import Field

from optpolicy.bandits.loop import MAX_BUDGET
from optpolicy.common.validation import Strict
from optpolicy.pipeline.instances import InstanceSpec
from optpolicy.pipeline.sections import Section, Sweep, grid, known
from optpolicy.pricing.learners.registry import LEARNERS

_SECONDS_PER_RUN = 0.15
_CENSORED = (
    " Sample counts are medians with 95% intervals; an open triangle marks a median beyond the "
    "budget."
)


Algorithm = Annotated[str, known(LEARNERS, "pricing algorithm")]
Epsilon = Annotated[float, Field(gt=0, le=1e12)]
PriceCount = Annotated[int, Field(ge=2, le=10_000_000)]


class _PricingRuns(Section):
    delta: float = Field(gt=0, lt=1, description="The chance of error allowed.")
    budget: int = Field(ge=100, le=MAX_BUDGET, description="Samples after which a run is censored.")
    repetitions: int = Field(ge=2, le=1_000_000, description="Runs of each algorithm in each case.")

    def _sweep(self, instance: InstanceSpec, cases: list[dict[str, Any]], **shared: Any) -> Sweep:
        shared = {"delta": self.delta, "budget": self.budget, **shared}
        return Sweep(cases, self.repetitions, _SECONDS_PER_RUN * len(cases), shared, [instance])


class _Compared(_PricingRuns):
    algorithms: list[Algorithm] = Field(min_length=1, description="The learners to compare.")


class _Swept(_Compared):
    epsilons: list[Epsilon] = Field(min_length=1, description="Losses of revenue accepted.")

    def _by_epsilon(self, instance: InstanceSpec) -> Sweep:
        cases = grid(algorithm=self.algorithms, epsilon=self.epsilons)
        return self._sweep(instance, cases, label=instance.label)


class PriceAllocation(_Compared):
    """Where each learner posts its prices, beside the optimal design."""

    instance: InstanceSpec = Field(description="A pricing instance with a theta.")
    epsilon: Epsilon = Field(description="The loss of revenue accepted.")

    def goal(self) -> dict[str, Any]:
        """Return what the optimal design depends on."""
        return {"epsilon": self.epsilon}

    def sweeps(self) -> dict[str, Sweep]:
        cases = grid(algorithm=self.algorithms)
        return {"price_allocation": self._sweep(self.instance, cases, epsilon=self.epsilon)}

    def captions(self) -> dict[str, str]:
        return {
            "price_allocation": "The share of samples at each price (bars) over the revenue curve "
            "(line). Each title gives the median cost of a run's own allocation: the objective of "
            "ρ(ε), over ρ(ε)."
        }


class PriceAccuracy(_Swept):
    """Samples against ε, beside the lower bound."""

    instance: InstanceSpec = Field(description="One with a theta, one peak and Gaussian noise.")

    def goal(self) -> dict[str, Any]:
        """Return what the bounds depend on."""
        return {"epsilons": sorted(set(self.epsilons)), "delta": self.delta}

    def sweeps(self) -> dict[str, Sweep]:
        return {"price_accuracy": self._by_epsilon(self.instance)}

    def captions(self) -> dict[str, str]:
        return {
            "price_accuracy": "Samples to certify a price within ε of the best, beside the lower "
            "bound as δ → 0 (dashed) and the talk's formula, which is a bound at ε = 0 (dotted)."
            + _CENSORED
        }


class WrongDemand(_Swept):
    """What it costs when the true curve lies outside the basis."""

    instances: list[InstanceSpec] = Field(min_length=1, description="Pricing instances.")

    def sweeps(self) -> dict[str, Sweep]:
        return {f"wrong_demand/{i}": self._by_epsilon(s) for i, s in enumerate(self.instances)}

    def captions(self) -> dict[str, str]:
        return {
            "wrong_demand": "The share of runs that certify a price more than ε short of the best, "
            f"the mean revenue lost and the samples, with a row for each instance.{_CENSORED}"
        }


class Reach(Strict):
    """A learner, and the longest list of prices to give it."""

    algorithm: Algorithm = Field(description="The learner.")
    up_to: PriceCount = Field(description="The most prices that it is run on.")


class PriceCounts(_PricingRuns):
    """Samples and time against the number of prices."""

    instance: InstanceSpec = Field(description="Its prices are replaced by even lists.")
    epsilon: Epsilon = Field(description="The loss of revenue accepted.")
    counts: list[PriceCount] = Field(min_length=1, description="The lengths of the lists.")
    learners: list[Reach] = Field(min_length=1, description="The learners to compare.")

    timed = True

    def sweeps(self) -> dict[str, Sweep]:
        pairs = [
            (each.algorithm, min(n, each.up_to)) for each in self.learners for n in self.counts
        ]
        cases = [{"algorithm": name, "prices": count} for name, count in dict.fromkeys(pairs)]
        return {"price_counts": self._sweep(self.instance, cases, epsilon=self.epsilon)}

    def captions(self) -> dict[str, str]:
        caption = "Samples and median CPU time of a run against the number of prices."
        return {"price_counts": caption + _CENSORED}


class ArmIdentification(_Compared):
    """How soon each learner's leader is the best arm, and how soon it can say so."""

    instance: InstanceSpec = Field(description="A linear instance with one context.")

    def sweeps(self) -> dict[str, Sweep]:
        return {"arm_identification": self._sweep(self.instance, grid(algorithm=self.algorithms))}

    def captions(self) -> dict[str, str]:
        return {
            "arm_identification": "The share of runs whose leader is the best arm, and the share "
            "that have stopped, against samples. A stopped run keeps its answer. Bands are 95% "
            "intervals."
        }


EXPERIMENTS: dict[str, type[Section]] = {
    "price_allocation": PriceAllocation,
    "price_accuracy": PriceAccuracy,
    "price_counts": PriceCounts,
    "arm_identification": ArmIdentification,
    "wrong_demand": WrongDemand,
}
