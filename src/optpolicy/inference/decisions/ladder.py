"""The ladder of verdicts, as a function of the estimates. Caps only remove candidates from it."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.paired import ROUNDING

Verdict = Literal[
    "personalised",  # a rule is shown to beat every single arm
    "best_arm",  # one arm is shown to beat the others
    "usual",  # nothing is shown to beat usual care
    "undecided",  # several arms may be the best
    "within_caps",  # the caps rule out every single arm, and this is the best certified rule
    "within_tolerance",  # the least harmful rule that is certified to be near the best
    "caps_unmet",
    "tolerance_unmet",
]


class Rung(NamedTuple):
    """A verdict, the policy that it recommends, and the arms that no other is shown to beat."""

    verdict: Verdict
    policy: int | None = None
    contenders: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Ladder:
    """The policies' primary `means`, and the lower limits of their gains over each arm.

    `rules` [arms, policies] has those of the band, and `arms` [arms, arms] those of each arm when
    it is chosen among the arms alone. Means within `tie` of each other are equal.
    """

    means: FloatArray
    rules: FloatArray
    arms: FloatArray
    usual: int | None
    tie: float

    @classmethod
    def of(cls, evidence: Evidence, alpha: float, usual: int | None) -> "Ladder":
        """Spend α/2 on the rules that beat the best arm, and α/2 on the other arms that do."""
        arms = list(range(evidence.scores.arms))
        bands = [evidence.band(0, arm) for arm in arms]
        criticals = [evidence.critical_for_rules(alpha / 2, 0, arm) for arm in arms]
        z = evidence.student.pointwise(alpha / (2 * (len(arms) - 1)))
        return cls(
            evidence.catalogue.merits(evidence.estimates[0].means),
            np.array([band.floored.lower(t) for band, t in zip(bands, criticals, strict=True)]),
            np.array([band.estimates[arms].lower(z) for band in bands]),
            usual,
            ROUNDING * evidence.unit,
        )

    def among(self, policies: IntArray) -> "Ladder":
        """Return the ladder of some policies, which begin with all the arms."""
        return replace(self, means=self.means[policies], rules=self.rules[:, policies])

    def best(self, among: BoolArray, shift: FloatArray | float = 0.0) -> int:
        """Return the simplest of the policies with the best estimate."""
        values = np.where(among, self.means + shift, -np.inf)
        return int(np.argmax(values >= values.max() - self.tie))

    def climb(self, safe: BoolArray, rivals: BoolArray, shift: FloatArray | None = None) -> Rung:
        """Return the verdict, had the means been moved by `shift`.

        Only a `safe` policy is recommended, and it is held against the arms that are `rivals`.
        """
        shift = np.zeros(len(safe)) if shift is None else shift
        arms = rivals.nonzero()[0].tolist()
        if not safe.any():
            return Rung("caps_unmet")
        if not arms:
            return Rung("within_caps", self.best(safe, shift))
        moved = shift[: len(rivals)]
        beaten_arms = (self.arms + moved - moved[:, None] > 0) @ rivals
        unbeaten = tuple(arm for arm in arms if not beaten_arms[arm])
        better = np.array([self.rules[arm] + shift > shift[arm] for arm in unbeaten]) & safe
        better[:, : len(self.arms)] = False
        if (winners := better.all(axis=0)).any():
            return Rung("personalised", self.best(winners, shift))
        if len(unbeaten) == 1 and safe[unbeaten[0]] and arms != [self.usual]:
            return Rung("best_arm", unbeaten[0], unbeaten)
        for arm, beaten in zip(unbeaten, better.any(axis=1), strict=True):
            if arm == self.usual and safe[arm] and not beaten:
                return Rung("usual", arm, unbeaten)
        return Rung("undecided", None, unbeaten)
