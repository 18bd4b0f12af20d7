"""The third stage: runs of the learners on listed instances."""

from typing import Any

import numpy as np

from optpolicy.bandits.generators import hard
from optpolicy.bandits.instances import Instance, parse_instance
from optpolicy.bandits.simulate import simulate_run


def on_instance(instance: str, **arguments: Any) -> list[dict[str, Any]]:
    """Return one run on the instance of this name, whose document is `instance_<name>`."""
    others = {key: value for key, value in arguments.items() if not key.startswith("instance_")}
    return _play(parse_instance(arguments[f"instance_{instance}"]), **others)


def on_hard(size: int, gap: float, **arguments: Any) -> list[dict[str, Any]]:
    """Return one run on the hard instance, at ε = 0."""
    return _play(hard(size, gap), epsilon=0.0, **arguments)


def _play(
    instance: Instance,
    algorithm: str,
    delta: float,
    epsilon: float,
    budget: int,
    rng: np.random.Generator,
) -> list[dict[str, Any]]:
    run = simulate_run(instance, algorithm, delta=delta, epsilon=epsilon, budget=budget, rng=rng)
    gap = float(instance.gaps[run.recommendation])
    wrong = run.stopped and gap > epsilon
    return [{"samples": run.samples, "stopped": run.stopped, "gap": gap, "wrong": wrong}]
