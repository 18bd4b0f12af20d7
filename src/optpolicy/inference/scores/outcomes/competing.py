"""A censored time to an event that another event can rule out, as death rules out a relapse.

The competing event settles the outcome: that person never has the event. So a mean is one less the
cumulative incidence of Aalen and Johansen (1978), or the horizon less the time lost to the event.
"""

from dataclasses import dataclass

from optpolicy.common.arrays import BoolArray, FloatArray
from optpolicy.inference.scores.outcomes.censored import Censored


@dataclass(frozen=True, eq=False)
class Competing(Censored):
    """`competing` marks the rows whose time was ended by the other event."""

    competing: BoolArray

    @property
    def causes(self) -> list[BoolArray]:
        return [self.failed, self.competing & (self.time <= self.horizon)]

    @property
    def keys(self) -> list[FloatArray]:
        return [*super().keys, self.competing.astype(float)]
