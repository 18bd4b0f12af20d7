"""Which rules may be recommended under some caps, and which arms they must still beat."""

from collections.abc import Mapping, Sequence

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.decisions.assessments import Assessment
from optpolicy.inference.decisions.caps import Cap, certifier
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.results import Estimate

Shifts = Mapping[int, FloatArray]  # of every policy's mean of each capped outcome


class Compliance:
    """The `caps`, each at this `level`. `arms` are the plain assessments of the single arms.

    An arm that misses its certificate may have done so by chance. Unless it is shown to break the
    cap, or to do worse on that outcome than another arm, it stays a rival to any recommendation.
    """

    def __init__(
        self, evidence: Evidence, caps: Sequence[Cap], level: float, arms: Sequence[Assessment]
    ) -> None:
        self.caps, self._policies, self._arms = caps, len(evidence), len(arms)
        self._certifiers = [certifier(evidence, cap, level) for cap in caps]
        self._excesses = [
            np.array(
                [
                    [_least(cap, own[cap.outcome]) for own in (*arm.against, arm.outcomes)]
                    for arm in arms
                ]
            )
            - np.append(np.zeros(len(arms)), cap.limit)
            for cap in caps
        ]

    def bounds(self) -> list[FloatArray]:
        """Return, for each cap, every rule's certified limit."""
        return [own(0.0) for own in self._certifiers]

    def standing(self, shifts: Shifts | None = None) -> tuple[BoolArray, BoolArray]:
        """Return the rules that are certified and the arms that are rivals, after any shifts."""
        safe, rivals = np.ones(self._policies, bool), np.ones(self._arms, bool)
        for cap, bounds, excess in zip(self.caps, self._certifiers, self._excesses, strict=True):
            shift = shifts[cap.outcome] if shifts else np.zeros(self._policies)
            met, moved = cap.met_by(bounds(shift)), cap.sign * shift[: self._arms]
            ruled_out = (excess + moved[:, None] - np.append(moved, 0) > 0).any(axis=1)
            safe &= met
            rivals &= met[: self._arms] | ~ruled_out
        return safe, rivals


def _least(cap: Cap, estimate: Estimate) -> float:
    """Return the lower limit of what is capped."""
    return estimate.interval.low if cap.sign > 0 else -estimate.interval.high
