"""`tracking` as a real experiment needs it: fed unit by unit, and kept on disk between commands."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.bandits.certificate import Evidence, OracleRule
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.proposals import RivalProposal
from optpolicy.bandits.tally import Tally, merged
from optpolicy.bandits.tracking import Tracking
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts
from optpolicy.policies.rule_class import RuleClass
from optpolicy.policies.rules import Rule, rule_from_dict

FORMAT_VERSION = 1
_LEAST_PIECE = 200


class ResumableTracking(Tracking):
    """`Tracking` over a class of rules, with rewards in a known range. It decides nothing anew."""

    rule: OracleRule

    def __init__(
        self,
        policies: RuleClass,
        contexts: Contexts,
        reward_range: tuple[float, float],
        *,
        delta: float,
        epsilon: float,
    ) -> None:
        low, high = reward_range
        if not 0 < high - low < 1e100:
            raise InputError(f"The reward range must run from low to high (got {low:g}, {high:g}).")
        weights, sd = np.full(len(contexts), 1 / len(contexts)), (high - low) / 2
        problem = Problem(policies, policies.actions, contexts, weights, sd, (low, high), True)
        super().__init__(problem, delta=delta, epsilon=epsilon)
        self._grid = policies.grid

    def propose(self) -> RivalProposal:
        """Return how to play the next batch. Its `size` is advice, and any size is valid."""
        return self._through_oracle(self.rule)

    def observe_units(
        self,
        proposal: RivalProposal,
        contexts: Contexts,
        actions: IntArray,
        rewards: FloatArray,
        rng: np.random.Generator,
    ) -> None:
        """Learn from all the units that were played under `proposal`, in any order of rows.

        A large batch is shuffled and taken in pieces that double, so that the bets and the reward
        model adapt within it. The shuffle makes a sorted file as good as an unsorted one.
        """
        low, high = self.problem.reward_range
        if not ((low <= rewards) & (rewards <= high)).all():
            raise InputError(f"Every reward must lie between {low:g} and {high:g}.")
        waiting = rng.permutation(len(rewards))
        while len(waiting):
            units, waiting = np.split(waiting, [max(self.rule.samples, _LEAST_PIECE)])
            totals = np.zeros((len(units), 3, self.problem.actions))
            totals[np.arange(len(units)), :, actions[units]] = rewards[units, None] ** [0, 1, 2]
            tally = merged(contexts[units], totals)
            counts, sums, squares = tally.totals.swapaxes(0, 1)
            self.observe(Batch(proposal, tally.contexts, counts.astype(int), sums, squares))

    def state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return all that has been learnt, as JSON values and numeric arrays."""
        fields = dict(vars(self.rule.evidence))
        tally = fields.pop("tally")
        return _write(fields), {"contexts": tally.contexts, "totals": tally.totals}

    def restore(self, document: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go on from the `state()` of a learner that was built with the same arguments."""
        tally = Tally(arrays["contexts"], arrays["totals"])
        self.rule.resume(Evidence(tally, **self._read(document)))

    def proposal_to_dict(self, proposal: RivalProposal) -> dict[str, Any]:
        """Return a proposal as JSON values."""
        return _write(vars(proposal))

    def proposal_from_dict(self, document: Mapping[str, Any]) -> RivalProposal:
        """Return the proposal that `proposal_to_dict` wrote."""
        return RivalProposal(**self._read(document))

    def _read(self, document: Mapping[str, Any]) -> dict[str, Any]:
        fields = dict(document)
        version = fields.pop("format_version", None)
        if version != FORMAT_VERSION:
            raise InputError(
                f"The learner's state has format_version {version!r:.30}, and this release reads "
                f"only version {FORMAT_VERSION}. Upgrade optpolicy."
            )
        for name, value in fields.items():
            if name in ("leader", "policy"):
                fields[name] = rule_from_dict(value, self._grid)
            elif name == "rivals":
                fields[name] = tuple(rule_from_dict(each, self._grid) for each in value)
            elif isinstance(value, list):
                fields[name] = np.array(value, dtype=float)
        return fields


def _write(fields: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return [plain(each) for each in value]
        return value.to_dict() if isinstance(value, Rule) else np.asarray(value).tolist()

    return {"format_version": FORMAT_VERSION} | {name: plain(v) for name, v in fields.items()}
