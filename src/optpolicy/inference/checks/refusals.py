"""Refuse a trial whose own data show that its scores would be biased."""

from collections.abc import Sequence

import numpy as np

from optpolicy.common.errors import InputError
from optpolicy.inference.checks.balance import Balance
from optpolicy.inference.scores.crossfit import CrossFit

IMPLAUSIBLE = 4.0  # standard errors in an arm's count: chance gives this once in 16,000
CONTRADICTED = 1e-5  # the level of each other test of stated probabilities
MOST_UNREACHED = 0.05  # of the people, for whom a model alone would have to speak
FEWEST_UNREACHED = 20  # rows of an arm; the intervals allow for fewer

_ESTIMATE_THEM = "Correct them, or leave --probabilities out to have them estimated."


def refuse_bias(balance: Balance, arms: Sequence[str], outcomes: Sequence[str]) -> None:
    """Raise an `InputError` that names the cause, if the fit behind `balance` is biased."""
    fit = balance.fit
    if fit.overlap.estimated:
        _check_overlap(fit, arms)
    else:
        _check_counts(fit, arms)
        _check_balance(balance)
    for outcome, name in enumerate(outcomes):
        _check_seen(fit, outcome, name, arms)


def _check_counts(fit: CrossFit, names: Sequence[str]) -> None:
    chosen, expected = np.eye(len(names))[fit.arms], fit.probabilities
    if np.isnan(expected).any():  # only the arm received is stated: weights 1/p must average 1
        chosen, expected = chosen / fit.received[:, None], np.ones_like(chosen)
    excess = np.column_stack(list(map(fit.scores.totals, (chosen - expected).T)))
    # A small arm's own rows understate its noise, so never go below the binomial variance.
    variance = np.maximum(
        (excess**2).sum(axis=0),
        fit.scores.weighted(fit.scores.weighted(expected * (1 - expected))).sum(axis=0),
    )
    statistics = np.abs(excess.sum(axis=0)) / np.sqrt(variance)
    arm = int(statistics.argmax())
    if statistics[arm] > IMPLAUSIBLE:
        rows = fit.overlap.rows[arm]
        due = rows * expected[:, arm].sum() / chosen[:, arm].sum()
        raise InputError(
            f"Arm {names[arm]!r} has {rows:,} rows, where the stated probabilities lead one to "
            f"expect about {due:,.0f}. Chance hardly explains that. A column of probabilities "
            "must hold those of the arm received, and the table must keep the rows that lack an "
            f"outcome. {_ESTIMATE_THEM}"
        )


def _check_balance(balance: Balance) -> None:
    if not balance.all_stated:  # a small group may well lack its rare arm, whose chance is unknown
        return
    if failing := balance.of_arms(CONTRADICTED):
        raise InputError(
            f"The arms differ in {failing} far more than the stated probabilities allow. A "
            "covariate must be measured before treatment, and a column of probabilities must hold "
            f"those of the arm received. If the probabilities are wrong: {_ESTIMATE_THEM}"
        )
    if balance.miscalibrated(CONTRADICTED):
        raise InputError(
            "The arms contradict the stated probabilities. Each must be that of the arm received: "
            f"in a control row, one less the chance of treatment. {_ESTIMATE_THEM}"
        )
    if balance.confounded_by_clusters(CONTRADICTED):
        raise InputError(
            "The clusters that give an arm more often than the stated probabilities say also "
            f"differ in their outcomes. {_ESTIMATE_THEM}"
        )


def _check_overlap(fit: CrossFit, names: Sequence[str]) -> None:
    shares = fit.scores.weighted(fit.unassignable).mean(axis=0)
    if shares.max() > MOST_UNREACHED:
        raise InputError(
            f"Going by the covariates, {shares.max():.0%} of the people had almost no chance of "
            f"arm {names[shares.argmax()]!r}, so the data cannot say how they would fare in it. "
            "Keep only the people who had a fair chance of every arm, leave that arm out with "
            "--arms, or drop a covariate that was measured after treatment."
        )


def _check_seen(fit: CrossFit, outcome: int, name: str, arms: Sequence[str]) -> None:
    weights = fit.scores.weighted(np.ones(len(fit.arms)))
    unreached = np.bincount(fit.arms, weights * fit.completed[outcome].unreachable)
    counts = np.bincount(fit.arms, fit.completed[outcome].unreachable)
    shares = (counts >= FEWEST_UNREACHED) * unreached / np.bincount(fit.arms, weights)
    if shares.max() > MOST_UNREACHED:
        raise InputError(
            f"In arm {arms[int(shares.argmax())]!r}, {name!r} is hardly ever seen for some kinds "
            f"of people, who are {shares.max():.0%} of it, so the data cannot speak for them. "
            + fit.outcomes[outcome].cure
        )
