"""Warnings of what may be wrong with a trial, where the data cannot tell whether it is."""

from collections.abc import Iterator, Sequence

import numpy as np

from optpolicy.inference.checks.balance import FALSE_ALARMS, Balance
from optpolicy.inference.checks.refusals import MOST_UNREACHED
from optpolicy.inference.scores.crossfit import CrossFit

OUTLYING = 0.75  # of an outcome's squared residuals, in one row
_COMMON = 30  # rows off the median: with fewer, one event may well hold most of the variance


def cautions(balance: Balance, arms: Sequence[str], outcomes: Sequence[str]) -> Iterator[str]:
    """Yield what a reader should check, in the fit whose `balance` this is."""
    fit = balance.fit
    yield from _unreached(fit, arms)
    if (failing := balance.of_arms(FALSE_ALARMS)) and fit.overlap.estimated:
        yield (
            f"Weighted by the estimated probabilities, the arms still differ in {failing}. The "
            "estimates then rest on the outcome model, with no second safeguard. Try a more "
            "flexible --propensity-model, or give --adjust a column that captures this."
        )
    elif failing:
        yield (
            f"The arms differ in {failing} more than chance easily explains. Check that the "
            "covariates were measured before treatment, and that each probability is that of the "
            "arm received."
        )
    elif balance.all_stated and balance.miscalibrated(FALSE_ALARMS):
        yield (
            "The arms differ from what the stated probabilities predict more than chance easily "
            "explains. Check that each is the probability of the arm received."
        )
    for outcome, name in enumerate(outcomes):
        if not fit.outcomes[outcome].seen.all() and (
            failing := balance.of_seen(outcome, FALSE_ALARMS)
        ):
            yield (
                f"After weighting, those with a known {name!r} differ from everyone in {failing}. "
                "Its estimates then rest on the outcome model, with no second safeguard."
            )
        yield from _outlier(fit, outcome, name)


def _unreached(fit: CrossFit, arms: Sequence[str]) -> Iterator[str]:
    for name, share in zip(arms, fit.scores.weighted(fit.unreached).mean(axis=0), strict=True):
        if share > MOST_UNREACHED:
            yield (
                f"Of the {share:.0%} of people least likely to get arm {name!r}, hardly any did. "
                "Only a model says how they would fare in it, so the intervals that depend on "
                "that are widened. If they could not get it, leave them out."
            )


def _outlier(fit: CrossFit, outcome: int, name: str) -> Iterator[str]:
    values, squares = fit.outcomes[outcome].values, fit.scores.residuals[outcome].values ** 2
    common = (np.abs(values - np.nanmedian(values)) > 0).sum() >= _COMMON
    if common and squares.max() > OUTLYING * squares.sum():
        yield (
            f"One value of {name!r}, {values[squares.argmax()]:g}, holds most of its variance, and "
            "widens its intervals. Check that it is no typing error or code for a missing value."
        )
