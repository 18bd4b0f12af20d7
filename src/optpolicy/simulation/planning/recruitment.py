"""Who enters a planned trial, and how the arms are given out."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray, IntArray

MANY_CLUSTERS = 300  # their variance is then right to about 8%, and Student's law is nearly normal


@dataclass(frozen=True, eq=False)
class Cohort:
    """One trial's rows. Each is a copy of one of the `people`, with the `chance` of its arm.

    `shocks` [rows, outcomes] are the outcomes' noise, with a variance of 1.
    """

    people: IntArray
    arms: IntArray
    chance: FloatArray
    shocks: FloatArray
    clusters: IntArray | None = None
    weights: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Recruitment:
    """People who enter one by one, and get the arms with their own `chances` [people, arms].

    `weights` are their sampling weights.
    """

    chances: FloatArray
    weights: FloatArray | None

    @classmethod
    def even(cls, people: int, arms: int) -> "Recruitment":
        """Return the plainest: equal chances, and no weights."""
        return Recruitment(np.full((people, arms), 1 / arms), None)

    @property
    def shares(self) -> FloatArray:
        """Each person's share of the population."""
        weights = np.ones(len(self.chances)) if self.weights is None else self.weights
        return np.asarray(weights / weights.sum())

    @property
    def arm_shares(self) -> FloatArray:
        """Each arm's share of the rows."""
        return np.asarray(self.chances.mean(axis=0))

    @property
    def cluster_size(self) -> float:
        """The mean number of rows in a cluster, or 0 if there are none."""
        return 0.0

    def draw(self, size: int, outcomes: int, rng: np.random.Generator) -> Cohort:
        """Return a trial of so many rows."""
        people = np.resize(rng.permutation(len(self.chances)), size)
        ends = self.chances[people].cumsum(axis=1)[:, :-1]
        arms = (rng.random((size, 1)) > ends).sum(axis=1)
        return self._cohort(people, arms, rng.normal(size=(size, outcomes)), None)

    def _cohort(
        self, people: IntArray, arms: IntArray, shocks: FloatArray, clusters: IntArray | None
    ) -> Cohort:
        weights = None if self.weights is None else self.weights[people]
        return Cohort(people, arms, self.chances[people, arms], shocks, clusters, weights)


@dataclass(frozen=True, eq=False)
class Replication(Recruitment):
    """Copies of a pilot's `clusters`, each with its `arms` and its `shocks` [people, outcomes].

    A copy's shocks change sign together, as in the wild cluster bootstrap (Cameron, Gelbach and
    Miller 2008). That keeps whatever a cluster's rows share, and how its arms were given out.
    Without clusters each row is one, and only the chance of its own arm need be known.
    """

    arms: IntArray
    shocks: FloatArray
    clusters: IntArray

    @property
    def arm_shares(self) -> FloatArray:
        return np.bincount(self.arms) / len(self.arms)

    @property
    def cluster_size(self) -> float:
        return len(self.clusters) / len(np.unique(self.clusters))

    def draw(self, size: int, outcomes: int, rng: np.random.Generator) -> Cohort:
        members = list(pd.Series(self.clusters).groupby(self.clusters).indices.values())
        chosen = np.resize(rng.permutation(len(members)), math.ceil(size / self.cluster_size))
        people = np.concatenate([members[each] for each in chosen])
        copies = np.repeat(np.arange(len(chosen)), [len(members[each]) for each in chosen])
        shocks = self.shocks[people, :outcomes] * rng.choice([-1, 1], len(chosen))[copies, None]
        return self._cohort(people, self.arms[people], shocks, copies)


def some_rows(
    rows: int, clusters: IntArray | None, most: int, rng: np.random.Generator
) -> IntArray:
    """Return about `most` of so many rows at random, in whole clusters, and many of those."""
    units = np.arange(rows) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    count, least = int(units.max()) + 1, 1 if clusters is None else MANY_CLUSTERS
    return np.flatnonzero(rng.permutation(count)[units] < max(count * most / rows, least))
