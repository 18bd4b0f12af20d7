"""What a rule that works through the oracle chooses before a batch, and remembers after it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from optpolicy.bandits.resumable import Arrays, Document, State
from optpolicy.bandits.stopping.tally import Tally
from optpolicy.common.arrays import FloatArray
from optpolicy.policies.base import Policy
from optpolicy.policies.conditions import rule_from_dict
from optpolicy.policies.grid import Grid
from optpolicy.rules.tree import Node

_NUMBERS = ("certified", "samples", "unknown", "unspent", "thin", "held")


@dataclass(frozen=True)
class Nominee:
    """A policy that is tested on the samples after the first `start`, with this share of δ."""

    policy: Policy
    weight: float
    start: int


@dataclass(frozen=True, eq=False)
class BetChoices:
    """All that a guarantee needs to be chosen before a batch's rewards are read.

    `model` holds mean rewards [the leader's action, action]. `challenges` are the bets on the
    `challenger` against each action, if actions can be dropped.
    """

    leader: Policy
    model: FloatArray
    bets: FloatArray
    nominees: tuple[Nominee, ...]
    challenger: int = 0
    challenges: tuple[float, ...] = ()

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], grid: Grid) -> Self:
        """Return the choices that `to_dict` wrote."""
        model, bets = np.array(document["model"]), np.array(document["bets"])
        leader, nominees = rule_from_dict(document["leader"], grid), _read(document, grid)
        challenger, *challenges = document.get("challenge", [0])
        return cls(leader, model, bets, nominees, challenger, tuple(challenges))

    def to_dict(self) -> dict[str, Any]:
        """Return the choices as JSON values. The policies must be rules over a grid."""
        arrays = {"model": self.model.tolist(), "bets": self.bets.tolist()}
        arrays["challenge"] = [self.challenger, *self.challenges]
        return {"leader": cast(Node, self.leader).to_dict(), **arrays, **_written(self.nominees)}


@dataclass(frozen=True, eq=False)
class OracleEvidence:
    """All that a rule remembers, on the unit scale of rewards.

    `policy` is certified to be within `certified` of the best. `rivals` lately stood in the way.
    `bets` is Σλ [nominees, bets], and the tally has a channel for each after those of the summary.
    `lacking` is the log-evidence that each nominee still needs, and `unspent` the weight left for
    later ones. `unknown` counts the samples whose reward was never learnt, and `thin` those
    of batches that sidelined an action. If `held`, the last look was provisional. No best
    policy plays an action that is `dropped`.
    """

    tally: Tally
    leader: Policy
    policy: Policy
    bets: FloatArray
    lacking: FloatArray
    certified: float = 1.0
    samples: int = 0
    unknown: int = 0
    rivals: tuple[Policy, ...] = ()
    nominees: tuple[Nominee, ...] = ()
    unspent: float = 1.0
    thin: int = 0
    held: bool = False
    dropped: tuple[int, ...] = ()

    @classmethod
    def restored(cls, document: Document, arrays: Arrays, grid: Grid) -> Self:
        """Return the evidence that has this `state`."""
        leader, policy, *rivals = (rule_from_dict(each, grid) for each in document["policies"])
        return cls(
            Tally(arrays["contexts"], arrays["totals"]),
            leader,
            policy,
            arrays["bets"],
            arrays["lacking"],
            rivals=tuple(rivals),
            dropped=tuple(document["dropped"]),
            nominees=_read(document, grid),
            **{name: document[name] for name in _NUMBERS},
        )

    def state(self) -> State:
        """Return the evidence as JSON values and numeric arrays."""
        policies = [cast(Node, each).to_dict() for each in (self.leader, self.policy, *self.rivals)]
        numbers = {name: getattr(self, name) for name in _NUMBERS}
        tally = {"contexts": self.tally.contexts, "totals": self.tally.totals}
        document = {
            **numbers,
            "policies": policies,
            "dropped": list(self.dropped),
            **_written(self.nominees),
        }
        return document, {**tally, "bets": self.bets, "lacking": self.lacking}


def _written(nominees: Sequence[Nominee]) -> dict[str, Any]:
    rows = [[cast(Node, each.policy).to_dict(), each.weight, each.start] for each in nominees]
    return {"nominees": rows}


def _read(document: Mapping[str, Any], grid: Grid) -> tuple[Nominee, ...]:
    return tuple(Nominee(rule_from_dict(rule, grid), *rest) for rule, *rest in document["nominees"])
