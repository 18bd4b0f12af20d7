"""Runs of the learners on listed instances."""

from collections.abc import Mapping
from typing import Any

from optpolicy.bandits.instances import Instance
from optpolicy.bandits.scoring import score
from optpolicy.simulation.runs import simulate_run


def play(
    instances: Mapping[str, Instance], instance: str = "", size: int = 0, **settings: Any
) -> list[dict[str, Any]]:
    """Return one run on the instance of this name, or on the hard instance of this size.

    `settings` are the arguments of `simulate_run`.
    """
    chosen = instances[instance or f"m={size}"]
    return [score(simulate_run(chosen, **settings), chosen, settings["epsilon"])]
