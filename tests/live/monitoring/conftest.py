from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from optpolicy.live.monitoring.monitor import Monitor
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over


@dataclass
class Shop:
    """Six age bands and an idle covariate. Arm b suits the young, and c the old but harms most."""

    policies: object
    contexts: np.ndarray
    means: np.ndarray

    def monitor(self, **options):
        outcomes = options.pop("outcomes", {"reward": (0, 1), "harm": (0, 1)})
        options = {"epsilon": 0.05, "delta": 0.05} | options
        return Monitor(self.policies, ["a", "b", "c"], outcomes, **options)

    def batch(self, size, rng, proposal=None):
        """Return the fields of `Units`. By default play is uneven."""
        rows = rng.integers(len(self.contexts), size=size)
        contexts = self.contexts[rows]
        if proposal:
            chances, floor = proposal.probabilities(contexts), proposal.floor
        else:
            chances, floor = np.where(rows[:, None] % 3 == np.arange(3), 0.6, 0.2), 0.2
        actions = (chances.cumsum(axis=1)[:, :-1] <= rng.random((size, 1))).sum(axis=1)
        outcomes = (rng.random((size, 2)) < self.means[rows, actions]).astype(float)
        return contexts, chances, floor, actions, outcomes

    @property
    def rules(self):
        return [self.policies.policy(*pair) for pair in self.policies.pairs().tolist()]

    def truth(self, rule):
        return self.means[np.arange(len(self.contexts)), rule.predict(self.contexts)].mean(axis=0)


@pytest.fixture(scope="session")
def make_shop():
    def make(name="stump", *, tie=False, covariates=True):
        frame = pd.DataFrame({"age": np.repeat(np.arange(6), 2), "idle": np.tile([0, 1], 6)})
        grid = Grid.fit(frame) if covariates else Grid(())
        rewards = np.where(frame[["age"]] < 3, [0.2, 0.6, 0.3], [0.2, 0.3, 0.6])
        if tie:
            rewards[:, 1:] = 0.5
        means = np.stack([rewards, np.tile([0.1, 0.2, 0.5], (12, 1))], axis=-1)
        return Shop(class_over(name, grid, 3), grid.encode(frame), means)

    return make
