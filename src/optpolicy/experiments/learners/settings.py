"""Experiments on how many samples the learners need, and how often they err."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from optpolicy.bandits.learners.registry import LEARNERS
from optpolicy.bandits.loop import MAX_BUDGET
from optpolicy.experiments.labels import instance_label
from optpolicy.pipeline.instances import InstanceSpec
from optpolicy.pipeline.sections import Section, Sweep, grid, known
from optpolicy.policies.registry import POLICY_CLASSES

_BARS = (
    " Bars are two standard errors. Where runs hit the budget, an open marker with an arrow shows "
    "a lower bound on the mean."
)


def _named_apart(specs: list[InstanceSpec]) -> list[InstanceSpec]:
    if len({spec.label for spec in specs}) < len(specs):
        raise ValueError("two instances have the same name; give one of them a `name`")
    return specs


Delta = Annotated[float, Field(gt=0, lt=1)]
Epsilon = Annotated[float, Field(ge=0)]
PositiveEpsilon = Annotated[float, Field(ge=1e-6)]
Instances = Annotated[list[InstanceSpec], Field(min_length=1), AfterValidator(_named_apart)]


class _Runs(Section):
    algorithms: list[Annotated[str, known(LEARNERS, "algorithm")]] = Field(
        min_length=1, description=f"{', '.join(LEARNERS)}, or your own as module:Name."
    )
    repetitions: int = Field(ge=2, le=1_000_000, description="Runs of each learner in each case.")
    budget: int = Field(ge=1, le=MAX_BUDGET, description="A run is censored at this many samples.")

    def _sweep(
        self,
        seconds: float,
        axes: Mapping[str, Sequence[Any]],
        instances: Sequence[InstanceSpec] = (),
        **shared: Any,
    ) -> Sweep:
        """Return the runs of every learner at every point of `axes`; one takes `seconds`."""
        cases = grid(algorithm=self.algorithms, **axes)
        shared = {"budget": self.budget, **shared}
        return Sweep(cases, self.repetitions, seconds * len(cases), shared, instances)

    def _on(self, specs: list[InstanceSpec], deltas: list[float], epsilons: list[float]) -> Sweep:
        labels = [spec.label for spec in specs]
        return self._sweep(0.02, {"instance": labels, "delta": deltas, "epsilon": epsilons}, specs)


class SamplesAgainstSize(_Runs):
    """Samples to find the best policy of the hard instance exactly."""

    sizes: list[Annotated[int, Field(ge=2, le=1_000)]] = Field(
        min_length=1, description="The numbers m of contexts, and of policies."
    )
    gap: float = Field(ge=1e-6, le=1e6, description="Δ, the reward of the right action.")
    delta: Delta = Field(description="δ, the chance of error that is allowed.")

    def sweeps(self) -> dict[str, Sweep]:
        family = [
            InstanceSpec(name=f"m={m}", generator="hard", arguments={"size": m, "gap": self.gap})
            for m in self.sizes
        ]
        sweep = self._sweep(0.02, {"size": self.sizes}, family, delta=self.delta, epsilon=0.0)
        return {"samples_against_m": sweep}

    def captions(self) -> dict[str, str]:
        return {
            "regret": "Regret is the reward lost against the best policy. Left: its mean, up to "
            "the last size that every run of a learner reached; the lines of learners that sample "
            "both actions evenly coincide. Right: that of equally many "
            "samples (the dotted line), against the samples needed to name the best policy, which "
            "a run at its budget understates. Bars are two standard errors.",
            "samples_against_m": f"Mean samples on the hard instance at δ = {self.delta:g} and "
            "ε = 0, with the lower bound for any learner and that for regret minimisers, taking "
            f"α = |A| log|Π|. Slopes are fitted to the larger half of the sizes.{_BARS}",
        }


class SamplesOverYardstick(_Runs):
    """Samples over N₀ = 2σ²ρ(ε) log(|Π|/δ), across instances."""

    instances: Instances = Field(description="Tabular or linear instances.")
    delta: Delta = Field(description="δ, the chance of error that is allowed.")
    epsilon: Epsilon = Field(description="ε, the loss of value that is allowed.")

    def sweeps(self) -> dict[str, Sweep]:
        return {"samples_over_yardstick": self._on(self.instances, [self.delta], [self.epsilon])}

    def captions(self) -> dict[str, str]:
        return {
            "samples_over_yardstick": "Mean samples over N₀ = 2σ²ρ log(|Π|/δ) at δ = "
            f"{self.delta:g} and ε = {self.epsilon:g}, with σ = ½ for Bernoulli rewards. The lower "
            "bound holds for Gaussian noise and ε = 0. The minimax size is told the least gap. "
            f"Neither it nor the oracle-based learner uses a linear instance's features.{_BARS}"
        }


class SamplesAgainstGoal(_Runs):
    """Samples on one instance as δ shrinks at ε = 0, and as ε shrinks."""

    instance: InstanceSpec = Field(description="A tabular or linear instance with no tie.")
    deltas: list[Delta] = Field(min_length=1, description="The values of δ, each at ε = 0.")
    epsilons: list[PositiveEpsilon] = Field(min_length=1, description="The values of ε.")
    delta: Delta = Field(description="The δ that goes with `epsilons`.")

    def sweeps(self) -> dict[str, Sweep]:
        return {
            "samples_against_delta": self._on([self.instance], self.deltas, [0.0]),
            "samples_against_epsilon": self._on([self.instance], [self.delta], self.epsilons),
        }

    def captions(self) -> dict[str, str]:
        start = f"Mean samples on the instance “{instance_label(self.instance.label)}” against"
        return {
            "samples_against_delta": f"{start} δ, at ε = 0.{_BARS}",
            "samples_against_epsilon": f"{start} ε, at δ = {self.delta:g}.{_BARS}",
        }


class ErrorRates(_Runs):
    """How often a learner stops with a policy that is more than ε from the best."""

    instances: Instances = Field(description="Instances whose gaps are just above ε.")
    deltas: list[Delta] = Field(min_length=1, description="The values of δ.")
    epsilon: Epsilon = Field(description="ε, the loss of value that is allowed.")

    def sweeps(self) -> dict[str, Sweep]:
        return {"error_rates": self._on(self.instances, self.deltas, [self.epsilon])}

    def captions(self) -> dict[str, str]:
        return {
            "error_rates": "The share of runs that stop with a policy more than ε = "
            f"{self.epsilon:g} from the best, with 95% Clopper-Pearson intervals. The guarantee is "
            "the diagonal. A run that hits the budget counts as an error in the interval's upper "
            "end."
        }


class Digits(_Runs):
    """The handwritten digits as a ten-action bandit, over a class that is too large to list."""

    policies: Annotated[str, known(POLICY_CLASSES, "policy class")] = Field(
        description="The class."
    )
    cuts: int = Field(ge=1, le=19, description="Cut points for each of the 16 covariates.")
    epsilons: list[PositiveEpsilon] = Field(min_length=1, description="The values of ε.")
    delta: Delta = Field(description="δ, the chance of error that is allowed.")

    @field_validator("algorithms")
    @classmethod
    def _need_no_list(cls, names: list[str]) -> list[str]:
        if listing := {"elimination", "exp4", "ilovetoconbandits"}.intersection(names):
            raise ValueError(f"{min(listing)} needs a listed class of policies")
        return names

    def sweeps(self) -> dict[str, Sweep]:
        shared = self.model_dump(include={"policies", "cuts", "delta"})
        return {"digits": self._sweep(0.8, {"epsilon": self.epsilons}, **shared)}

    def captions(self) -> dict[str, str]:
        return {
            "digits": f"The digits as a ten-action bandit at δ = {self.delta:g}: mean samples, and "
            f"the largest shortfall in accuracy of any run's policy from the best one.{_BARS}"
        }


EXPERIMENTS: dict[str, type[Section]] = {
    "samples_against_m": SamplesAgainstSize,
    "samples_over_yardstick": SamplesOverYardstick,
    "samples_against_goal": SamplesAgainstGoal,
    "error_rates": ErrorRates,
    "digits": Digits,
}
