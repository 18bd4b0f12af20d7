"""What one rule will do. How the rule was chosen decides which intervals hold for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from optpolicy.common.arrays import IntArray
from optpolicy.inference.decisions.hybrid import Chosen, hybrid
from optpolicy.inference.decisions.regret import Regret
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.policies import OnePolicy, Policies
from optpolicy.inference.intervals.primary import fitted_value
from optpolicy.inference.results import Estimate


@dataclass(frozen=True, eq=False)
class Assessment:
    """A rule's `outcomes`, their differences `against[arm][outcome]`, and a bound on its regret.

    `policy` is its row in the catalogue, if it has one. A rule that was `searched` for has
    estimates of the primary outcome that are too high; its intervals allow for that.
    """

    policy: int | None
    picks: IntArray
    outcomes: tuple[Estimate, ...]
    against: tuple[tuple[Estimate, ...], ...]
    regret: float
    searched: bool

    def beats(self, arm: int) -> bool:
        """Return whether it is shown to do better on the primary outcome than this arm for all."""
        return self.against[arm][0].interval.low > 0


@dataclass(frozen=True, eq=False)
class Assessor:
    """Assesses rules at level 1 − α. With `simultaneous`, subsidiary outcomes share their α.

    Bounds on regret are also against the rules of a `yardstick`, which takes half of their α.
    """

    evidence: Evidence
    alpha: float
    simultaneous: bool = False
    yardstick: Policies | None = None

    @cached_property
    def regret(self) -> Regret:
        """The bound for all rules of the class at once."""
        return Regret(self.evidence, self.alpha / (1 if self.yardstick is None else 2))

    def fitted(self) -> Assessment:
        """Assess the learner's favourite, or else the rule with the best mean primary score."""
        evidence = self.evidence
        if (favourite := evidence.catalogue.favourite()) is not None:
            return self.searched(favourite)

        def estimate(outcome: int, against: int | None, alpha: float) -> Estimate:
            if outcome:
                return hybrid(evidence, outcome, against, alpha)
            return evidence.fitted.estimate(0, against).within(
                fitted_value(evidence, against, alpha)
            )

        regret = self.regret.of(evidence.best)
        return self._assess(evidence.best, evidence.fitted, estimate, regret, searched=True)

    def searched(self, policy: int) -> Assessment:
        """Assess a rule of the class, however it was picked, by the bands that hold for all."""
        evidence = self.evidence
        one, among_many = evidence.catalogue.one(policy), policy != evidence.sole
        critical = evidence.critical if among_many else evidence.critical_for_rules

        def estimate(outcome: int, against: int | None, alpha: float) -> Estimate:
            floored = evidence.floored(one, outcome, against)
            return floored.within(floored.limits(critical(alpha / 2, outcome, against)))

        return self._assess(policy, one, estimate, self.regret.of(policy), searched=among_many)

    def arm(self, arm: int, chosen: bool = False) -> Assessment:
        """Assess one arm for everyone. If it was `chosen` for its results, all arms share α."""
        evidence, arms = self.evidence, self.evidence.scores.arms
        one, gains = OnePolicy(evidence.scores, arm), evidence.band(0, arm).estimates
        return self._fixed(arm, one, gains, *((arms, arms - 1) if chosen else (1, 1)))

    def given(self, picks: IntArray) -> Assessment:
        """Assess a rule that was fixed before the outcomes were seen."""
        gains = self.evidence.catalogue.estimate(0, picks)
        return self._fixed(None, OnePolicy(self.evidence.scores, picks), gains, 1, 1)

    def given_that(self, found: Assessment, chosen: Chosen) -> Assessment:
        """Return the assessment with subsidiary intervals that hold given that it was `chosen`."""

        def estimate(outcome: int, against: int | None, alpha: float) -> Estimate:
            if outcome:
                return hybrid(self.evidence, outcome, against, alpha, chosen)
            return (found.outcomes if against is None else found.against[against])[0]

        return self._assess(found.policy, chosen.policy, estimate, found.regret, found.searched)

    def _fixed(
        self, policy: int | None, one: OnePolicy, gains: Estimates, levels: int, differences: int
    ) -> Assessment:
        """Take unions over so many means or differences. `gains` are the class's over this rule.

        For its regret only one optimal rule's limit must hold, so the class's size does not enter.
        """

        def estimate(outcome: int, against: int | None, alpha: float) -> Estimate:
            own, union = one.estimate(outcome, against), levels if against is None else differences
            return own.within(own.limits(one.student.pointwise(alpha / (2 * union))))

        regret = float(gains.upper(one.student.pointwise(self.alpha / max(levels, 2))).max())
        return self._assess(policy, one, estimate, max(regret, 0.0), searched=False)

    def _assess(
        self,
        policy: int | None,
        one: OnePolicy,
        estimate: Callable[[int, int | None, float], Estimate],
        regret: float,
        searched: bool,
    ) -> Assessment:
        scores = self.evidence.scores
        shared = self.alpha / (max(scores.outcomes - 1, 1) if self.simultaneous else 1)
        by_outcome = [
            [estimate(k, arm, shared if k else self.alpha) for arm in (None, *range(scores.arms))]
            for k in range(scores.outcomes)
        ]
        if self.yardstick is not None:  # only the best of its rules must keep within its limit
            rewards = scores.rewards(0)
            gains = self.yardstick.estimate_of(rewards - one.chosen(rewards)[:, None])
            z = one.student.pointwise(self.alpha / (2 * len(self.evidence) if searched else 2))
            regret = max(regret, float(gains.upper(z).max()))
        outcomes, *against = zip(*by_outcome, strict=True)
        return Assessment(policy, one.picks, outcomes, tuple(against), regret, searched)
