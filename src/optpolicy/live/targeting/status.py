"""Where a search for a rule stands: whether to stop, what to deploy, and what that will do."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from optpolicy.live.monitoring.summary import Summary
from optpolicy.live.progress import Progress, rounded_up
from optpolicy.rules.rule import Rule


@dataclass(frozen=True, repr=False)
class Policy(Rule):
    """The recommended rule, with each outcome's `estimate`, `interval` and `lift` under it."""

    outcomes: dict[str, dict[str, Any]] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Status(Progress):
    """The `policy` is None only under caps, while no rule is certified to keep them.

    `summary` has the intervals, and `splits` what is searched. `remaining_samples` estimates how
    many more units must be counted, and `worst_case_samples` bounds the total, unless there is a
    cap or an unknown outcome.
    """

    policy: Policy | None
    summary: Summary
    splits: dict[str, str]
    remaining_samples: int
    worst_case_samples: int | None

    def to_dict(self) -> dict[str, Any]:
        """Return what `optpolicy experiment status --json` prints."""
        document, keys = super().to_dict(), ("rule", "outline", "splits", "outcomes")
        summary = document.pop("summary")
        del document["splits"]
        return document | {
            "policy": self.policy and {key: getattr(self.policy, key) for key in keys},
            "arms": summary["arms"],
            "best_rule": summary["best"],
            "caps": summary["caps"],
            "infeasible": summary["infeasible"],
            "withdrawn": summary["withdrawn"],
        }

    def introduction(self) -> Iterator[str]:
        """Yield what `new` says of the search."""
        yield "Rules may ask about:" if self.splits else "With no covariates, it compares actions."
        yield from (f"  {name}: {splits}" for name, splits in self.splits.items())
        yield (
            "How many units it needs depends on the rewards. `optpolicy plan` estimates that from "
            "a pilot or from base rates, and `status` as rewards come in."
        )

    def answer(self) -> Iterator[str]:
        """Yield whether to stop, and what to deploy."""
        if self.summary.infeasible:
            yield "Stopped: no rule can keep the caps."
        elif self.stopped:
            yield "Stopped: no more units are needed."
        elif self.samples:
            yield f"Running: about {_rough(self.remaining_samples)} more units must be counted."
        else:
            yield "Running: there is no answer until a batch is counted."
            return
        if self.policy:
            yield f"{'Deploy' if self.stopped else 'Rule so far'}: {self.policy.rule}"
            yield (
                f"With probability {1 - self.delta:.12g}, it is within "
                f"{rounded_up(self.certified_epsilon)} of {self.summary.benchmark()} "
                f"(the goal is {self.epsilon:g})."
            )
        yield from self.summary.verdict()

    def details(self) -> Iterator[str]:
        """Yield what the rule and each action will do."""
        if self.samples:
            yield from self.summary.lines()


def _rough(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
