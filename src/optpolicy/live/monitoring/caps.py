"""The caps and floors that a rule must keep, with their margins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError, suggestion

MARGIN_SHARE = 0.1
_SIGNS = {"at_most": 1.0, "at_least": -1.0}
_WORDS = {"at_most": "cap", "at_least": "floor"}

Ranges = Mapping[str, tuple[float, float]]
Stated = dict[str, dict[str, float]]
"""By outcome: `at_most`, `at_least` or both, and the `margin`, in the user's units."""


@dataclass(frozen=True, eq=False)
class ScaledCaps:
    """Each says that sign × an outcome's mean is at most a limit. A floor has the sign −1.

    `outcomes` are positions, and `limits` and `margins` are on the unit scale.
    """

    outcomes: Sequence[int]
    signs: FloatArray
    limits: FloatArray
    margins: FloatArray

    @classmethod
    def of(cls, stated: Stated, ranges: Ranges) -> Self:
        """Return the caps on the unit scale."""
        outcomes, rows = [], []
        for name, own in stated.items():
            low, high = ranges[name]
            for side, sign in _SIGNS.items():
                if side in own:
                    outcomes.append(list(ranges).index(name))
                    limit, margin = np.array([own[side] - low, own["margin"]]) / (high - low)
                    rows.append([sign, sign * limit, margin])
        return cls(outcomes, *np.array(rows).T)

    def facing(self, logs: FloatArray) -> FloatArray:
        """Turn the outcomes' log wealth [caps, ..., up and down, bets] into that on sign × each."""
        floors = (self.signs < 0).reshape(-1, *[1] * (logs.ndim - 1))
        return np.where(floors, logs[..., ::-1, :], logs)


def checked(
    ranges: Ranges,
    sides: Mapping[str, Mapping[str, float]],
    margins: Mapping[str, float],
    epsilon: float,
) -> Stated:
    """Return the limits of both `sides` with their margins, or refuse what cannot be certified.

    The default margin is a tenth of a limit's distance from the nearer end of the range or, if that
    is less, the share of the range that ε is of the reward's.
    """
    (_, (least, most)), *others = ranges.items()
    further, stated = dict(others), Stated()
    for side, limits in sides.items():
        for name, limit in limits.items():
            _check_limit(_WORDS[side], name, limit, further)
            stated.setdefault(name, {})[side] = limit
    for name, own in stated.items():
        low, high = further[name]
        room = own.get("at_most", high) - own.get("at_least", low)
        if room <= 0:
            raise InputError(f"The floor on {name!r} must be below its cap.")
        nearest = min(room, *(min(limit - low, high - limit) for limit in own.values()))
        usual = min(MARGIN_SHARE * nearest, epsilon / (most - least) * (high - low))
        own["margin"] = margins.get(name, usual)
        if not 0 < own["margin"] < room:
            raise InputError(f"The margin of {name!r} must lie between 0 and {room:g}.")
    if stray := margins.keys() - stated.keys():
        raise InputError(f"There is a margin for {min(stray)!r}, which has no cap or floor.")
    return stated


def _check_limit(word: str, name: str, limit: float, further: Ranges) -> None:
    if name not in further:
        raise InputError(
            f"There is a {word} on {name!r}, which is not a further outcome. Declare its range, "
            f"as in --outcomes {name}=0:1." + suggestion(name, further)
        )
    low, high = further[name]
    if not low < limit < high:
        raise InputError(
            f"The {word} on {name!r} is on its mean, and must lie strictly between {low:g} and "
            f"{high:g} (got {limit:g})."
        )
