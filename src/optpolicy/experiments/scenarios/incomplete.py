"""Trials whose outcomes are missing for some, censored, or ruled out by a competing event."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.experiments.scenarios.practice import FRAILTIES, Altered, also_seeing
from optpolicy.experiments.scenarios.stress import clear_optimum, rare_harm
from optpolicy.inference.scenarios.base import SimulatedTrial
from optpolicy.inference.scenarios.line import NOISE, even
from optpolicy.inference.scores.outcomes.censored import Censored
from optpolicy.inference.scores.outcomes.competing import Competing
from optpolicy.inference.scores.outcomes.plain import Plain


def gaps() -> Altered:
    """A third of the subsidiary outcomes are missing: most of all in the frail and the treated."""

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        frailty = rng.choice(FRAILTIES, len(trial.arms))
        outcomes = trial.outcomes + NOISE * frailty[:, None]
        outcomes[rng.random(len(frailty)) < expit(frailty + trial.arms - 1.4), 1] = np.nan
        return also_seeing(replace(trial, outcomes=outcomes), frailty)

    return Altered(clear_optimum(), change)


def dropout() -> Altered:
    """Treated people with a strong side effect fare worse, and often lack the primary outcome."""
    base = clear_optimum()

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        rows, x = len(trial.arms), trial.covariates[:, 0]
        harm, own = rng.standard_normal((2, rows))
        noise = np.column_stack([0.8 * own - 0.6 * harm, harm])
        outcomes = base.means(x)[np.arange(rows), trial.arms] + NOISE * noise
        outcomes[rng.random(rows) < expit(trial.arms * (1 + harm + x / 2) - 2), 0] = np.nan
        return replace(trial, outcomes=outcomes)

    return Altered(base, change)


def rare_harm_missing() -> Altered:
    """As `rare_harm`, with 60% of the harms missing at random."""

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        outcomes = trial.outcomes.copy()
        outcomes[rng.random(len(outcomes)) < 0.6, 1] = np.nan
        return replace(trial, outcomes=outcomes)

    return Altered(rare_harm(), change)


def rare_harm_censored() -> Altered:
    """Freedom from the event of `rare_harm`, which 40% are followed long enough to show."""
    base = rare_harm()

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        primary, harmed = trial.outcomes.T
        event, loss = (
            np.where(harmed, rng.random(len(harmed)), 2),
            rng.exponential(1.1, len(harmed)),
        )
        free = Censored(np.minimum(event, loss), event <= loss, 1.0, "alive")
        return replace(trial, kinds=[Plain(primary), free])

    return Altered(replace(base, means=lambda x: base.means(x) * [1, -1] + [0, 1]), change, base)


def censored() -> Altered:
    """Survival to time 1, and the mean time up to it. Frail people die, and drop out, sooner."""

    def means(x: FloatArray) -> FloatArray:
        rates = _hazards(x[:, None, None], np.arange(2)[:, None], FRAILTIES)
        return np.stack([np.exp(-rates), -np.expm1(-rates) / rates], axis=2).mean(axis=3)

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        frailty = rng.choice(FRAILTIES, len(trial.arms))
        death = rng.exponential(1 / _hazards(trial.covariates[:, 0], trial.arms, frailty))
        loss = rng.exponential(2 * np.exp(-frailty))
        alive = Censored(np.minimum(death, loss), death <= loss, 1.0, "alive")
        return also_seeing(replace(trial, kinds=[alive, replace(alive, summary="mean")]), frailty)

    return Altered(replace(clear_optimum(), means=means, chances=even), change)


def competing() -> Altered:
    """The mean time free of relapse, and freedom from death, whose rate treatment cuts to ⅓."""
    deaths = np.array([0.9, 0.3])

    def means(x: FloatArray) -> FloatArray:
        relapses, others = (
            _hazards(x[:, None, None], np.arange(2)[:, None], FRAILTIES),
            deaths[:, None],
        )
        total = relapses + others
        either = -np.expm1(-total)
        lost = np.stack([relapses * (1 - either / total), others * either], axis=2)
        return 1 - (lost / total[:, :, None]).mean(axis=3)

    def change(trial: SimulatedTrial, rng: np.random.Generator) -> SimulatedTrial:
        frailty = rng.choice(FRAILTIES, len(trial.arms))
        relapses = _hazards(trial.covariates[:, 0], trial.arms, frailty)
        times = rng.exponential(1 / np.array([relapses, deaths[trial.arms], np.exp(frailty) / 2]))
        time, relapsed, died = (
            times.min(axis=0),
            times.argmin(axis=0) == 0,
            times.argmin(axis=0) == 1,
        )
        kinds = [
            Competing(time, relapsed, 1.0, "mean", died),
            Competing(time, died, 1.0, "alive", relapsed),
        ]
        return also_seeing(replace(trial, kinds=kinds), frailty)

    return Altered(replace(clear_optimum(), means=means, chances=even), change)


def _hazards(x: FloatArray, arms: IntArray, frailty: FloatArray) -> FloatArray:
    return 0.7 * np.exp(frailty - arms * np.sign(x))
