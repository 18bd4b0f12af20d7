"""Families of instances. Without a `noise`, rewards are Gaussian with σ = 1."""

from collections.abc import Sequence

import numpy as np

from optpolicy.bandits.instances import Instance, Noise

UNIT_GAUSSIAN = Noise(kind="gaussian", sd=1.0)


def hard(size: int, gap: float = 0.5, noise: Noise = UNIT_GAUSSIAN) -> Instance:
    """Return the instance of Li et al. (2022) on which low regret and fast identification clash.

    It has m = `size` equally likely contexts, two actions, the policies π_i(j) = 1{i = j} and the
    rewards r(c, a) = Δ·1{a = π_1(c)}. Every gap is 2Δ/m, and ρ(0) = 2m/Δ².
    """
    policies = np.eye(size, dtype=np.int32)
    means = gap * (np.arange(2) == policies[0][:, None])
    return Instance(np.full(size, 1 / size), means, policies, noise)


def many_actions(
    contexts: int = 8,
    actions: int = 20,
    policies: int = 200,
    seed: int = 0,
    noise: Noise = UNIT_GAUSSIAN,
) -> Instance:
    """Return an instance in which only two of many actions matter.

    Action 0 pays 0.9, action 1 pays 0.8 and the rest under 0.3. The first policy always plays 0, a
    twentieth of the others mix 0 and 1, and the rest are random. Duplicates are dropped.
    """
    rng = np.random.default_rng(seed)
    means = rng.uniform(0, 0.3, (contexts, actions))
    means[:, :2] = 0.9, 0.8
    table = rng.integers(actions, size=(policies, contexts), dtype=np.int32)
    close = 1 + policies // 20
    table[:close] = rng.integers(2, size=(close, contexts))
    table[0] = 0
    return Instance(np.full(contexts, 1 / contexts), means, np.unique(table, axis=0), noise)


def arms(means: Sequence[float], noise: Noise = UNIT_GAUSSIAN) -> Instance:
    """Return a multi-armed bandit: one context, and one policy for each arm."""
    policies = np.arange(len(means), dtype=np.int32)[:, None]
    return Instance(np.ones(1), np.array([means], dtype=float), policies, noise)


def soare(dimension: int, angle: float, height: float = 1.0) -> Instance:
    """Return the linear bandit of Soare et al. (2014).

    The arms are the unit vectors and one more at `angle` from the first, and θ = height·e₁. The
    second unit vector, a poor arm, tells the two best apart.
    """
    rival = np.zeros(dimension)
    rival[:2] = np.cos(angle), np.sin(angle)
    features = np.vstack([np.eye(dimension), rival])[None]
    theta = height * np.eye(dimension)[0]
    policies = np.arange(dimension + 1, dtype=np.int32)[:, None]
    return Instance(np.ones(1), features @ theta, policies, UNIT_GAUSSIAN, features, theta)
