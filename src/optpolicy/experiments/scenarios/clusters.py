"""Trials of clusters that are few, unevenly treated, heavy-tailed, weighted or confounding."""

from dataclasses import replace

import numpy as np

from optpolicy.experiments.scenarios.practice import Altered, also_seeing
from optpolicy.experiments.scenarios.stress import clear_optimum, clustered, log_normal_cost
from optpolicy.inference.scenarios.base import SimulatedTrial
from optpolicy.inference.scenarios.line import NOISE, Line

_SITE_SIZE = 50


def few_treated_clusters() -> Line:
    """As `clustered`, with a fifth of the clusters treated."""
    return replace(clustered(), chances=lambda x: np.tile([0.8, 0.2], (len(x), 1)))


def log_normal_clusters() -> Line:
    """As `log_normal_cost`, in clusters of 5 that share nine tenths of the log's variance."""
    return replace(log_normal_cost(), chances=clustered().chances, cluster_size=5, shared=0.9)


def weighted_clusters() -> Altered:
    """A fifth of all clusters, whose outcomes are higher, make up half of the sample."""

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        favoured = (rng.random(len(trial.arms)) < 0.5)[trial.clusters]
        outcomes = trial.outcomes + (favoured - 0.2)[:, None] / 2
        return replace(trial, outcomes=outcomes, options={"weights": np.where(favoured, 1.0, 4.0)})

    return Altered(clustered(), change)


def confounding_clusters() -> Altered:
    """Sites are the clusters, and are adjusted for. Those that treat ¾, not ¼, do better."""
    base = clear_optimum()

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        rows, sites = np.arange(len(trial.arms)), np.arange(len(trial.arms)) // _SITE_SIZE
        keen = rng.choice([-1, 1], sites[-1] + 1)[sites]
        arms = (rng.random(len(rows)) < 0.5 + keen / 4).astype(np.intp)
        noise = keen[:, None] / 2 + rng.standard_normal((len(rows), 2))
        outcomes = base.means(trial.covariates[:, 0])[rows, arms] + NOISE * noise
        trial = replace(trial, arms=arms, outcomes=outcomes, probabilities=None, clusters=sites)
        return also_seeing(trial, np.eye(sites[-1] + 1)[sites])

    return Altered(base, change)
