"""The ways in which a learner says how to play a batch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.base import Contexts, Policy
from optpolicy.policies.conditions import rule_from_dict
from optpolicy.policies.grid import Grid
from optpolicy.rules.tree import Node

_ARRAYS = ("weights", "unknown", "noise")


@dataclass(frozen=True, eq=False)
class TableProposal:
    """Probabilities [contexts, actions] for the problem's contexts, which are a batch's rows."""

    size: int
    table: FloatArray

    @property
    def floor(self) -> float:
        """The least probability."""
        return float(self.table.min())

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the table or, given only some of a listed problem's contexts, their rows."""
        return self.table if len(contexts) == len(self.table) else self.table[contexts[:, 0]]


@dataclass(frozen=True, eq=False)
class ArmProposal:
    """The same `chances` of the actions in any context."""

    size: int
    chances: FloatArray

    @classmethod
    def uniform(cls, size: int, actions: int) -> "ArmProposal":
        """Return the proposal that plays every action equally often."""
        return cls(size, np.full(actions, 1 / actions))

    @property
    def floor(self) -> float:
        """The least probability."""
        return float(self.chances.min())

    def to_dict(self) -> dict[str, Any]:
        """Return the proposal as JSON values."""
        return {"size": self.size, "chances": self.chances.tolist()}

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the chances for each row."""
        return np.tile(self.chances, (len(contexts), 1))


@dataclass(frozen=True, eq=False)
class RivalProposal:
    """Play where the rivals disagree with the leader: p_ca ∝ s·sqrt(Σ_π w_π t_ca(π)).

    `noise` holds s² [the leader's action, action]. The weight `unknown` stands for rivals not yet
    found. It is shared evenly among the other actions, or varies with them as `noise` does.
    No probability is below `floors`, which may differ by action. The actions that are
    `benched` get no more than that.
    """

    size: int
    leader: Policy
    rivals: tuple[Policy, ...]
    weights: FloatArray
    unknown: FloatArray | float
    noise: FloatArray
    floors: FloatArray | float
    benched: tuple[int, ...] = ()

    @property
    def floor(self) -> float:
        """The least that a probability can be."""
        return float(np.min(self.floors))

    @classmethod
    def from_dict(cls, document: Mapping[str, Any], grid: Grid) -> "RivalProposal":
        """Return the proposal that `to_dict` wrote."""
        leader, *rivals = (rule_from_dict(each, grid) for each in document["policies"])
        weights, unknown, noise = (np.array(document[name], float) for name in _ARRAYS)
        size, floors = document["size"], np.array(document["floor"])
        benched = tuple(document.get("benched", ()))
        return cls(size, leader, tuple(rivals), weights, unknown, noise, floors, benched)

    def to_dict(self) -> dict[str, Any]:
        """Return the proposal as JSON values. Its policies must be rules over a grid."""
        policies = [cast(Node, each).to_dict() for each in (self.leader, *self.rivals)]
        numbers = {"size": self.size, "floor": np.asarray(self.floors).tolist()}
        arrays = {name: np.asarray(getattr(self, name)).tolist() for name in _ARRAYS}
        return {"policies": policies, "benched": list(self.benched), **numbers, **arrays}

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the action probabilities [rows, actions], for contexts seen before or not."""
        rows, actions = np.arange(len(contexts)), len(self.noise)
        choices = self.leader.predict(contexts)
        load = np.broadcast_to(self.unknown / (actions - 1), self.noise.shape).take(choices, 0)
        cells, firsts = load.reshape(-1), actions * rows
        for rival, weight in zip(self.rivals, self.weights, strict=True):
            cells[firsts + rival.predict(contexts)] += weight
        load[rows, choices] = load[:, self.benched] = 0
        load[rows, choices] = np.maximum(load.sum(axis=1), np.finfo(float).eps)
        return with_floor(np.sqrt(load * self.noise.take(choices, 0)), self.floors)


def read_proposal(document: Mapping[str, Any], grid: Grid) -> ArmProposal | RivalProposal:
    """Return the proposal that either's `to_dict` wrote."""
    if "chances" in document:
        return ArmProposal(document["size"], np.array(document["chances"]))
    return RivalProposal.from_dict(document, grid)


def floors_of(proposal: Any) -> FloatArray | float:
    """Return the least probability of each action, or else that of all."""
    return getattr(proposal, "floors", proposal.floor)


def with_floor(demand: FloatArray, floors: FloatArray | float) -> FloatArray:
    """Return rows that sum to 1, nearly in proportion to `demand`, and nowhere below `floors`.

    A row with no demand is uniform. The floors of a row must sum to at most 1.
    """
    demand = np.where(demand.any(axis=1, keepdims=True), demand, 1)
    above = np.maximum(demand / demand.sum(axis=1, keepdims=True) - floors, 0)
    above += 1e-200 * (demand > 0)
    spare = np.maximum(1 - np.full(demand.shape, floors).sum(axis=1, keepdims=True), 0)
    return floors + spare * (above / above.sum(axis=1, keepdims=True))
