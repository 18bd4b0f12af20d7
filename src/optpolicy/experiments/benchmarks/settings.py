"""Speed and sample counts beside those of peers."""

from typing import Annotated, Literal

from pydantic import Field

from optpolicy.common.registry import reference
from optpolicy.pipeline.sections import Section, known

BENCHMARKS: dict[str, str] = {
    "live_experiment": "optpolicy.experiments.benchmarks.live:live_experiment",
    "service": "optpolicy.experiments.benchmarks.service:service",
    "rho_random": "optpolicy.experiments.benchmarks.design:random_policies",
    "rho_near_optimal": "optpolicy.experiments.benchmarks.design:near_optimal_policies",
    "rho_large": "optpolicy.experiments.benchmarks.design:large_class",
    "against_uniform": "optpolicy.experiments.benchmarks.bandits:against_uniform",
    "batched_simulation": "optpolicy.experiments.benchmarks.bandits:batched_simulation",
    "against_rage": "optpolicy.experiments.benchmarks.pricing:against_rage",
    "many_prices": "optpolicy.experiments.benchmarks.pricing:many_prices",
    "bootstrap": "optpolicy.experiments.benchmarks.inference:bootstrap",
    "tree_search": "optpolicy.experiments.benchmarks.inference:tree_search",
    "tree_inference": "optpolicy.experiments.benchmarks.inference:tree_inference",
    "stump_inference": "optpolicy.experiments.benchmarks.inference:stump_inference",
    "whole_job": "optpolicy.experiments.benchmarks.study:whole_job",
    "default_rule": "optpolicy.experiments.benchmarks.study:default_rule",
    "twenty_designs": "optpolicy.experiments.benchmarks.rules:twenty_designs",
    "acic": "optpolicy.experiments.benchmarks.acic:average_effect",
    "first_infer": "optpolicy.experiments.benchmarks.study:first_infer",
}


class Benchmarks(Section):
    """Each benchmark at each scale, in a process of its own."""

    names: list[Annotated[str, known(BENCHMARKS, "benchmark")]] = Field(
        description="What to measure."
    )
    scales: list[Literal[1, 10]] = Field(min_length=1, description="Multiples of the base size.")

    timed = True

    def references(self) -> dict[str, str]:
        """Return each benchmark's `module:name`, by its name in paths."""
        return {n.replace(":", "."): reference(n, BENCHMARKS, "benchmark") for n in self.names}

    def captions(self) -> dict[str, str]:
        caption = "Each peer's CPU time, sample count or loss over ours, on the same problem."
        return {"benchmarks": caption} if self.names else {}


EXPERIMENTS: dict[str, type[Section]] = {"benchmarks": Benchmarks}
