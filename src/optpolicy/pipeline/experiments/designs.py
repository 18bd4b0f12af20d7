"""Experiments on ρ, on its design, and on the solvers that find it."""

from typing import Annotated

from pydantic import Field

from optpolicy.pipeline.experiments.instances import InstanceSpec, design_step, instance_step
from optpolicy.pipeline.steps import Figure, Settings, Step

_TASKS, _PLOTS = "optpolicy.pipeline.tasks.design_studies", "optpolicy.plots.designs"
Deviation = Annotated[float, Field(gt=0, le=1)]


class RhoAgainstSize(Settings):
    """ρ(0) of the hard instance by both solvers."""

    sizes: list[Annotated[int, Field(ge=2, le=2_000)]] = Field(
        min_length=1, description="The numbers m of contexts, and of policies."
    )
    gap: float = Field(ge=1e-6, le=1e6, description="Δ, the reward of the right action.")

    def outputs(self) -> list[Figure]:
        """Return the figure of ρ against m."""
        table = Step("designs", "hard_family", f"{_TASKS}:hard_family", self.model_dump())
        caption = "ρ(0) of the hard instance against m, by both solvers, beside the closed form."
        return [Figure("rho_against_m", table, f"{_PLOTS}:rho_against_size", caption)]


class OptimalDesign(Settings):
    """One instance's optimal design beside the uniform one."""

    instance: InstanceSpec = Field(description="A tabular or linear instance.")
    epsilon: float = Field(ge=0, description="ε; gaps below it count as ε.")

    def outputs(self) -> list[Figure]:
        """Return the figure of both designs."""
        inputs = {
            "instance": instance_step(self.instance),
            "solution": design_step(self.instance, self.epsilon),
        }
        table = Step("summaries", "optimal_design", f"{_TASKS}:beside_uniform", inputs=inputs)
        caption = (
            "The optimal design beside the uniform one: where each samples, and what it costs to "
            "rule out each competitor. A design costs as much as its hardest competitor."
        )
        return [Figure("optimal_design", table, f"{_PLOTS}:beside_uniform", caption)]


class _RandomInstances(Settings):
    policies: list[Annotated[int, Field(ge=2, le=200_000)]] = Field(
        min_length=1, description="The sizes |Π| of the random classes."
    )
    contexts: int = Field(ge=1, le=250, description="The number of equally likely contexts.")
    actions: int = Field(ge=2, le=100, description="The number of actions.")


class FrankWolfe(_RandomInstances):
    """Frank-Wolfe with the true gaps, on classes that can also be listed."""

    deviation: Deviation = Field(description="How often a policy plays at random, not the best.")
    epsilon: float = Field(ge=1e-6, le=1, description="ε; gaps below it count as ε.")
    tolerance: float = Field(ge=1e-3, lt=1, description="The relative gap at which it stops.")
    repetitions: int = Field(ge=2, le=1_000_000, description="Random instances of each size.")

    def outputs(self) -> list[Figure]:
        """Return the figure of its gap, support, queries and cost."""
        steps = Step(
            "designs",
            "frank_wolfe",
            f"{_TASKS}:frank_wolfe_steps",
            self.model_dump(exclude={"policies", "repetitions"}),
            replicates=self.repetitions,
            cases=[{"policies": size} for size in sorted(set(self.policies))],
            seconds=0.1 + 4e-5 * sum(self.policies),
        )
        table = Step(
            "summaries", "frank_wolfe", f"{_TASKS}:frank_wolfe_summary", inputs={"steps": steps}
        )
        caption = (
            "Frank-Wolfe on random classes, with a constrained and with a plain oracle: its "
            "duality gap, its support, its oracle queries and its design's cost over ρ. Bars are "
            "two standard errors."
        )
        return [Figure("frank_wolfe", table, f"{_PLOTS}:frank_wolfe", caption)]


class SolverTime(_RandomInstances):
    """Both solvers' CPU time on random classes."""

    deviations: list[Deviation] = Field(
        min_length=1, max_length=4, description="How often a policy plays at random; a panel each."
    )
    cvxpy_limit: int = Field(ge=0, le=20_000, description="The largest class that cvxpy is given.")

    def outputs(self) -> list[Figure]:
        """Return the figure of time against size."""
        table = Step(
            "designs",
            "solver_time",
            f"{_TASKS}:solver_times",
            self.model_dump(),
            seeded=True,
            seconds=10,
        )
        caption = (
            f"CPU time to certify ρ(0) with {self.contexts} contexts and {self.actions} actions, "
            "by the dual solver and by the rescaled cvxpy program."
        )
        return [Figure("solver_time", table, f"{_PLOTS}:solver_time", caption, timed=True)]


EXPERIMENTS: dict[str, type[Settings]] = {
    "rho_against_m": RhoAgainstSize,
    "optimal_design": OptimalDesign,
    "frank_wolfe": FrankWolfe,
    "solver_time": SolverTime,
}
