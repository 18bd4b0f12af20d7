"""Where a search for a rule stands: whether to stop, what to deploy, and what that will do."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import Field, GetPydanticSchema, field_serializer

from optpolicy.live.monitoring.summary import RuleMean, Summary
from optpolicy.live.progress import Progress, rounded_up
from optpolicy.rules.rule import Rule


@dataclass(frozen=True, repr=False)
class MonitoredRule(Rule):
    """The recommended rule, with each outcome's `estimate`, `interval` and `lift` under it."""

    outcomes: dict[str, RuleMean] = field(default_factory=dict, compare=False)


class Status(Summary, Progress):
    """Where a search for a rule stands. It has the attributes of `Progress` and `Summary` too.

    Attributes
    ----------
    policy
        The recommended rule. It is None only under caps, while no rule is certified to keep them.
    splits
        What a rule may ask of each covariate.
    remaining_samples
        An estimate, with no guarantee, of how many more units must be counted.
    worst_case_samples
        The count by which it must stop. It grows by the units counted while an action is sidelined,
        and is None if there is a cap or an unknown outcome.
    sidelined
        The actions that are clearly behind, with the small share of new units that each gets.

    Examples
    --------
    >>> import optpolicy
    >>> goal = {"reward_range": (0, 1), "epsilon": 0.1}
    >>> status = optpolicy.Experiment.new("status.db", actions=["a", "b"], **goal).status()
    >>> status.stopped, status.arms["b"]["reward"].interval
    (False, (0.0, 1.0))
    """

    policy: Annotated[MonitoredRule | None, GetPydanticSchema(lambda _, schema: schema(Any))]
    splits: dict[str, str] = Field(exclude=True)
    remaining_samples: int
    worst_case_samples: int | None
    sidelined: dict[str, float]

    @field_serializer("policy")
    def _described(self, policy: MonitoredRule | None) -> dict[str, Any] | None:
        keys = "rule", "outline", "splits", "outcomes"
        return {key: getattr(policy, key) for key in keys} if policy else None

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
        if self.infeasible:
            yield "Stopped: no rule can keep the caps."
        elif self.stopped:
            yield "Stopped: no more units are needed."
        elif self.samples and self.held:
            yield f"Running: {self.hold()}"
        elif self.samples:
            yield f"Running: about {_rough(self.remaining_samples)} more units must be counted."
        else:
            yield "Running: there is no answer until a batch is counted."
            return
        if self.policy:
            yield f"{'Deploy' if self.stopped else 'Rule so far'}: {self.policy.rule}"
            yield (
                f"With probability {1 - self.delta:.12g}, it is within "
                f"{rounded_up(self.certified_epsilon)} of {self.benchmark()} "
                f"(the goal is {self.epsilon:g})."
            )
        yield from self.verdict()
        for action, share in self.sidelined.items():
            yield f"{action} is clearly behind, and gets {100 * share:.2g}% of randomised units."

    def details(self) -> Iterator[str]:
        """Yield what the rule and each action will do."""
        if self.samples:
            yield from self.table()


def _rough(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
