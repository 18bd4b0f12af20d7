"""Designs for a class that is reached only through its oracle, by Frank-Wolfe on the dual.

Each step asks the oracle for the policies that the current design serves worst, adds them to the
support of λ, and solves the dual again on that support. A sparse λ gives the action probabilities
in closed form, in any context.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.design.queries import Queries, total
from optpolicy.design.result import Design
from optpolicy.design.tabular import cell_costs, cell_masses, tabular_design
from optpolicy.policies.base import Contexts, Policy

_SLACK = 1e-6  # a smaller gain may be rounding, on which a search would never end


@dataclass(frozen=True, eq=False)
class SparseDesign:
    """p_ca ∝ sqrt(Σ_π w_π t_ca(π)) over the `support`, mixed with a `share` of uniform play."""

    reference: Policy
    support: tuple[Policy, ...]
    masses: FloatArray
    share: float
    actions: int

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the action probabilities [rows, actions], for contexts seen before or not."""
        table = [policy.predict(contexts) for policy in self.support]
        return self.given(table, self.reference.predict(contexts))

    def given(self, table: Sequence[IntArray], own: IntArray) -> FloatArray:
        """Return the same from the actions of the support, and of the reference, in each row."""
        cells = np.array(table, np.intp).reshape(-1, len(own)) + self.actions * np.arange(len(own))
        loads = np.bincount(cells.ravel(), self.masses.repeat(len(own)), len(own) * self.actions)
        roots = np.sqrt(cell_masses(loads.reshape(-1, self.actions).astype(float), own))
        roots[~roots.any(axis=1)] = 1
        shaped = roots / roots.sum(axis=1, keepdims=True)
        return (1 - self.share) * shaped + self.share / self.actions


@dataclass(frozen=True, eq=False)
class Landscape:
    """What is known of the class: ν as `weights` on `contexts`, and each policy's value.

    A policy's value is its total of `rewards` [rows, actions], and `reference` has the largest.
    Gaps below `epsilon`, which is positive, count as `epsilon`.
    """

    contexts: Contexts
    weights: FloatArray
    rewards: FloatArray
    reference: Policy
    epsilon: float

    @cached_property
    def own(self) -> IntArray:
        """The reference's action in each row."""
        return self.reference.predict(self.contexts)

    @cached_property
    def losses(self) -> FloatArray:
        """What each action in each row adds to a policy's gap."""
        return self.rewards[np.arange(len(self.own)), self.own][:, None] - self.rewards


@dataclass(frozen=True)
class SolverProgress:
    """The bounds on the best cost after a step, the support's size and the queries so far."""

    lower: float
    upper: float
    support: int
    queries: int


@dataclass(frozen=True, eq=False)
class Solution:
    """The cheapest design found, with its cost as the last `SolverProgress.upper`.

    `rivals` are the policies that still matter to it, from which a similar problem can start.
    """

    design: SparseDesign
    history: tuple[SolverProgress, ...]
    rivals: tuple[Policy, ...]


class _Rivals:
    """The policies found so far, and the search for more.

    A constrained oracle can maximise Var/max(Δ, ε)² itself. A plain one sees only the convex hull
    of the points (Δ, Var), so its squared gap is ε(2Δ + ε), the tangent of (Δ + ε)² at Δ = 0.
    """

    def __init__(self, queries: Queries, landscape: Landscape) -> None:
        self._queries, self._landscape = queries, landscape
        self.choices: dict[Policy, IntArray] = {}
        self.gaps: list[float] = []

    def add(self, policy: Policy) -> tuple[IntArray, float]:
        """Keep a policy if it is new and a rival. Return its actions and its effective gap."""
        land, epsilon = self._landscape, self._landscape.epsilon
        choices = policy.predict(land.contexts)
        loss = max(total(land.losses, choices), 0.0)  # an approximate oracle can miss the best
        if self._queries.constrained:
            gap = max(loss, epsilon)
        else:
            gap = math.sqrt(epsilon * (2 * loss + epsilon))
        if policy not in self.choices and land.weights[choices != land.own].any():
            self.choices[policy] = choices
            self.gaps.append(gap)
        return choices, gap

    def solve(self, tolerance: float, start: Design | None) -> Design:
        """Return the design that is best against the policies found."""
        land, table = self._landscape, np.array(list(self.choices.values()))
        if start is not None:
            fresh = len(table) - len(start.multipliers)
            start = replace(start, multipliers=np.pad(start.multipliers, (0, fresh)))
        actions, gaps = land.rewards.shape[1], np.array(self.gaps)
        return tabular_design(
            land.weights, table, land.own, gaps, actions, tolerance=tolerance, start=start
        )

    def worst_cost(self, design: SparseDesign) -> float:
        """Return the design's cost over the whole class, and keep the policies that raise it."""
        land = self._landscape
        table, rows = list(self.choices.values()), np.arange(len(land.own))
        played = design.given(table[: len(design.support)], land.own)  # the earliest rivals
        variances = cell_costs(land.weights, land.own, played)
        known = variances[rows, np.array(table, np.intp).reshape(-1, len(rows))].sum(axis=1)
        cost = float((known / np.square(self.gaps)).max(initial=0))
        search = self._descend if self._queries.constrained else self._dinkelbach
        return search(variances, cost)

    def _descend(self, variances: FloatArray, cost: float) -> float:
        """Ask for the largest variance among ever smaller gaps, skipping those that cannot win."""
        land, limit = self._landscape, math.inf
        while limit > land.epsilon:
            policy = self._queries.best_within(
                land.contexts, variances, land.losses, -math.inf, limit
            )
            if policy is None:
                break
            choices = policy.predict(land.contexts)
            variance, gap = total(variances, choices), total(land.losses, choices)
            if variance > cost * max(gap, land.epsilon) ** 2:
                cost = variance / self.add(policy)[1] ** 2
            limit = math.sqrt(variance / cost) * (1 - _SLACK) if variance else 0.0
        return cost

    def _dinkelbach(self, variances: FloatArray, cost: float) -> float:
        """Maximise the ratio by maximising Var − cost·ε(2Δ + ε) until that is zero."""
        land = self._landscape
        while True:
            policy = self._queries.best(
                land.contexts, variances - 2 * cost * land.epsilon * land.losses
            )
            choices, gap = self.add(policy)
            found = total(variances, choices) / gap**2
            if found <= cost * (1 + _SLACK):
                return cost
            cost = found


def frank_wolfe(
    queries: Queries,
    landscape: Landscape,
    *,
    tolerance: float,
    budget: int,
    start: Sequence[Policy] = (),
) -> Solution:
    """Return a design within a relative gap of `tolerance`, or the best after `budget` queries.

    The first design is uniform. Later ones keep a uniform share that shrinks with the gap, to
    serve the policies not yet found. A step that has begun is finished, whatever the budget.
    """
    rivals, first = _Rivals(queries, landscape), queries.count
    for policy in start:
        rivals.add(policy)
    best = SparseDesign(landscape.reference, (), np.zeros(0), 1.0, landscape.rewards.shape[1])
    lower, upper, dual = 0.0, rivals.worst_cost(best), None
    history = [SolverProgress(lower, upper, 0, queries.count - first)]
    while lower < (1 - tolerance) * upper and queries.count - first < budget:
        dual = rivals.solve(tolerance / 4, dual)
        lower = min(max(lower, dual.lower), upper)
        masses = dual.multipliers * (min(rivals.gaps) / np.array(rivals.gaps)) ** 2
        share = max(1 - lower / upper, tolerance) / 3
        design = replace(best, support=tuple(rivals.choices), masses=masses, share=share)
        cost = rivals.worst_cost(design)
        if cost < upper:
            best, upper = design, cost
        history.append(
            SolverProgress(min(lower, upper), upper, len(best.support), queries.count - first)
        )
    idle = () if dual is None else np.flatnonzero(dual.multipliers < 1e-3 / len(rivals.gaps))
    kept = tuple(policy for place, policy in enumerate(rivals.choices) if place not in idle)
    return Solution(best, tuple(history), kept)
