"""What a trial says of some rules. Each interval is a small function of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from optpolicy.inference.evidence.catalogue import Catalogue, Draws, OutcomeDraws
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.paired import PairedErrors, Standings
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.evidence.safeguards import Safeguards

Progress = Callable[[str, float], None]
Rules = TypeVar("Rules", bound=Catalogue, covariant=True)

MOST_DIFFERENCES = 1_000_000  # policies × arms × subsidiary outcomes: about a second


@dataclass(frozen=True, eq=False)
class Band:
    """One quantity under every policy, with `copies` of sup G, its largest standardised error.

    `floored` has the errors that limits for a searched policy use: the pooled ones, and at least
    `least_error`. G is standardised by those for a difference, and else by the policy's own.
    """

    estimates: Estimates
    floored: Estimates
    least_error: float
    copies: Draws


def silent(stage: str, fraction: float) -> None:
    """Report no progress."""


class Evidence(Standings, Generic[Rules]):
    """The estimates of each outcome under the rules of a `catalogue`, and joint draws of them all.

    `drawn` returns an outcome's draws. Nothing here knows how the rules were found or are held.
    """

    def __init__(
        self, catalogue: Rules, drawn: Callable[[int], OutcomeDraws], progress: Progress = silent
    ) -> None:
        self.catalogue, self.scores, self.progress = catalogue, catalogue.scores, progress
        progress("Comparing policies", 0.0)
        estimates = [catalogue.estimate(k) for k in range(self.scores.outcomes)]
        self.primary, self._draw = drawn(0), drawn
        super().__init__(estimates, PairedErrors(catalogue, self.primary))
        self._held = {0: self.primary}
        self._bands: dict[tuple[int, int | None], Band] = {}

    @cached_property
    def fitted(self) -> OnePolicy:
        """The policy with the best mean primary score."""
        return self.catalogue.one(self.best)

    def draws(self, outcome: int) -> OutcomeDraws:
        """Return one outcome's draws. They are large, so only the last asked for are kept."""
        if outcome not in self._held:
            self._held = {0: self.primary}
            self._held[outcome] = self._draw(outcome)
        return self._held[outcome]

    def band(self, outcome: int, against: int | None = None) -> Band:
        """Return the band of an outcome, or of its difference from one arm for all."""
        if (outcome, against) not in self._bands:
            self._bands[outcome, against] = self._band(outcome, against)
        return self._bands[outcome, against]

    def critical(self, level: float, outcome: int, against: int | None = None) -> float:
        """Return the t that some policy's standardised error exceeds with chance `level`."""
        if not self._banded(outcome, against):
            return self.student.pointwise(level / len(self))
        return self.student.supremum(self.band(outcome, against).copies, level, len(self))

    @property
    def sole(self) -> int | None:
        """The one learned rule beside the arms, if there is just one. No search picked it."""
        last = len(self) - 1
        return last if last == self.scores.arms and not self.catalogue.is_fixed(last) else None

    def critical_for_rules(self, level: float, outcome: int, against: int | None) -> float:
        """Return a `critical` value that need not hold for the single arms."""
        if self.sole is None:
            return self.critical(level, outcome, against)
        return self.student.pointwise(level)

    def floored(self, one: OnePolicy, outcome: int, against: int | None = None) -> Estimates:
        """Return one policy's estimate, with the error that the band gives it."""
        estimate = one.estimate(outcome, against)
        if against is not None and (one.picks == against).all():
            return estimate
        least = self.band(outcome, against).least_error if self._banded(outcome, against) else 0
        return estimate.floored(one.pooled_errors(outcome, against).clip(least))

    def _banded(self, outcome: int, against: int | None) -> bool:
        """Whether a band is worth its pass over the class. If not, Bonferroni's value serves."""
        differences = len(self) * self.scores.arms * (self.scores.outcomes - 1)
        return against is None or outcome == 0 or differences <= MOST_DIFFERENCES

    def _band(self, outcome: int, against: int | None) -> Band:
        catalogue, draws = self.catalogue, self.draws(outcome)
        pooled = catalogue.pooled_errors(outcome, against)
        if against is None:
            own = self.estimates[outcome]
            return Band(own, own.floored(pooled), 0.0, draws.largest(draws.weights(own.errors)))
        own = catalogue.estimate(outcome, against)
        least = (
            Safeguards.of(catalogue, self.scores.rewards(outcome), draws).floor ** 0.5 * draws.unit
        )
        floored = own.floored(pooled.clip(least))
        return Band(own, floored, least, draws.largest(draws.weights(floored.errors), against))
