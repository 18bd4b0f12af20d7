"""Judge a finished run against the truth."""

from typing import Any, Protocol

from optpolicy.bandits.loop import Run

_ROUNDING = 1e-14  # of the values' size: some fifty units in the last place, as a long sum loses


class Solved(Protocol):
    """An instance of any kind, which knows its best choice."""

    @property
    def best_value(self) -> float:
        """The mean reward of the best choice."""

    def gap(self, choice: Any) -> float:
        """Return how far a choice falls short of the best."""


def exceeds(gap: float, epsilon: float, best_value: float) -> bool:
    """Return whether a gap is above ε by more than rounding can explain."""
    return gap > epsilon + _ROUNDING * (abs(best_value) + gap)


def score(run: Run, instance: Solved, epsilon: float) -> dict[str, Any]:
    """Return `samples`, `stopped`, `gap`, and `wrong`: it stopped more than ε short of the best."""
    gap, stopped = instance.gap(run.recommendation), bool(run.stopped)
    wrong = stopped and exceeds(gap, epsilon, instance.best_value)
    return {"samples": int(run.samples), "stopped": stopped, "gap": gap, "wrong": wrong}
