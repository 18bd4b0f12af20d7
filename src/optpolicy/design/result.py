"""What every solver returns."""

from dataclasses import dataclass

from optpolicy.common.arrays import FloatArray


@dataclass(frozen=True)
class Design:
    """Action probabilities [contexts, actions] with a certificate: lower ≤ ρ ≤ upper.

    `upper` is the objective recomputed at `probabilities`; `lower` is the value of a dual point.
    """

    probabilities: FloatArray
    lower: float
    upper: float
