"""Speed and sample counts beside those of peers."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from optpolicy.common.registry import reference
from optpolicy.pipeline.steps import Figure, Settings, Step

BENCHMARKS: dict[str, str] = {
    "live_experiment": "optpolicy.benchmarks.live:live_experiment",
    "rho_random": "optpolicy.benchmarks.design:random_policies",
    "rho_near_optimal": "optpolicy.benchmarks.design:near_optimal_policies",
    "rho_large": "optpolicy.benchmarks.design:large_class",
    "against_uniform": "optpolicy.benchmarks.bandits:against_uniform",
    "batched_simulation": "optpolicy.benchmarks.bandits:batched_simulation",
    "against_rage": "optpolicy.benchmarks.pricing:against_rage",
    "many_prices": "optpolicy.benchmarks.pricing:many_prices",
    "bootstrap": "optpolicy.benchmarks.inference:bootstrap",
    "tree_search": "optpolicy.benchmarks.inference:tree_search",
    "tree_inference": "optpolicy.benchmarks.inference:tree_inference",
    "stump_inference": "optpolicy.benchmarks.inference:stump_inference",
}


def _known(name: str) -> str:
    reference(name, BENCHMARKS, "benchmark")
    return name


class Benchmarks(Settings):
    """Each benchmark at each scale, in a process of its own."""

    names: list[Annotated[str, AfterValidator(_known)]] = Field(description="What to measure.")
    scales: list[Literal[1, 10]] = Field(min_length=1, description="Multiples of the base size.")

    def outputs(self) -> list[Figure]:
        """Return the figure of ratios. Its table also holds the times and the peak memory."""
        measurements = [
            Step(
                "benchmarks",
                f"{name.replace(':', '.')}/x{scale}",
                "optpolicy.benchmarks.suite:measure",
                {"benchmark": reference(name, BENCHMARKS, "benchmark"), "scale": scale},
                seeded=True,
                seconds=90,
                memory_mb=1800,
            )
            for name in self.names
            for scale in self.scales
        ]
        if not measurements:
            return []
        table = Step(
            "summaries",
            "benchmarks",
            "optpolicy.benchmarks.suite:ratios",
            inputs={"measurements": measurements},
        )
        caption = "Each peer's CPU time or sample count over ours, on the same problem."
        plot = "optpolicy.plots.benchmarks:ratios"
        return [Figure("benchmarks", table, plot, caption, timed=True)]


EXPERIMENTS: dict[str, type[Settings]] = {"benchmarks": Benchmarks}
