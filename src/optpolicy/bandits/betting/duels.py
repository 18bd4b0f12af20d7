"""Certify one of a few options by pairwise bets, each on one unit's own random draw.

An option's *height* is its scale times a reward in [0, 1]. As a rival, its height is lowered by the
loss that is allowed. A unit that draws x with probability p multiplies the wealth of [x, u] by
1 + λ(height − M)/p, and one that draws u by 1 − λ(height − M)/p. The centre M cancels in the mean,
which is at most 1 if x loses more than is allowed. So no two times are ever compared.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optpolicy.bandits.betting.accounts import Accounts
from optpolicy.bandits.betting.sequences import curvature
from optpolicy.common.arrays import FloatArray, IntArray

MOST_LOST = 0.7
"""One unit never takes more of an account's wealth, however wrong the forecast."""
LEVEL_RATIO = 2**0.5
"""Between the levels of loss that a running test can report."""
_EXTREME = 1e-9  # keeps every forecast variance positive
_KELLY_SHARE = 0.8  # a forecast gap is partly luck, and too large a bet costs more than too small


@dataclass(frozen=True, eq=False)
class Bets:
    """What sets the bets and the transfers, by option. It is fixed before the outcomes are read.

    `means` forecast the rewards, and `dispersions` their variances as shares of the most possible.
    `errors` is the variance of each forecast height less the leader's. Principal follows `shares`.
    The bets leave room for a unit's own centre to lie `swing` away from the usual one.
    """

    means: FloatArray
    dispersions: FloatArray
    errors: FloatArray
    shares: FloatArray
    swing: FloatArray | float = 0.0

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        """Return the bets that `to_dict` wrote."""
        return cls(**{name: np.array(values, float) for name, values in document.items()})

    def to_dict(self) -> dict[str, Any]:
        """Return the bets as JSON values."""
        return {name: np.asarray(values).tolist() for name, values in vars(self).items()}


@dataclass(frozen=True, eq=False)
class Draws:
    """Units that each drew an option with its chance, and their rewards' totals, by option.

    `counts`, `sums` and `squares` are of the known rewards, and `unknown` counts the others.
    """

    chances: FloatArray
    counts: FloatArray
    sums: FloatArray
    squares: FloatArray
    unknown: FloatArray | float = 0.0


@dataclass(frozen=True, eq=False)
class SingleDraws:
    """The same units one by one: their `options`, and their `rewards`, with NaN if unknown.

    Each unit's `shifts` moves the centre of the bets on it. It is fixed before the unit's draw.
    """

    chances: FloatArray
    options: IntArray
    rewards: FloatArray
    shifts: FloatArray


@dataclass(frozen=True, eq=False)
class Contests:
    """How some pairs [x, u] are forecast to go, at the least level of loss.

    x leads by `gaps` in height, and the bet's `centres` lie between the two. `variances` and
    `falls` are [x and u, pairs]: of one unit's height, and how far it can go against the bet.
    """

    gaps: FloatArray
    centres: FloatArray
    variances: FloatArray
    falls: FloatArray


class Duels:
    """With probability 1 − δ, no option ever refutes the best one at a level below its true loss.

    `levels` are rising losses: shares of the rival's height if `relative`, and else differences.
    """

    def __init__(
        self, scales: FloatArray, levels: FloatArray, delta: float, *, relative: bool
    ) -> None:
        self.scales, self.levels, self.delta = scales, levels, delta
        self._kept, self._slack = 1 - levels * relative, levels * (not relative)
        self.accounts = Accounts.empty(len(scales), len(levels))

    def insert(self, place: int, scale: float) -> None:
        """Add an option. What was certified against the earlier ones stays true."""
        self.scales = np.insert(self.scales, place, scale)
        self.accounts.insert(place)

    def losses(self, rivals: IntArray | slice = slice(None)) -> FloatArray:
        """Return the least level at which each option has refuted all these rivals, or else 1."""
        standing = ~self.accounts.refuted[:, rivals].all(axis=1)
        return np.append(self.levels, 1)[standing.sum(axis=1)]

    def contests(self, pairs: IntArray, bets: Bets, chances: FloatArray | float = 1.0) -> Contests:
        """Return the forecast of the `pairs` [x and u, pairs], which have these `chances`."""
        scales = self.scales[pairs] * [[1], [self._kept[0]]]
        slack, dispersions = np.array([[0], [self._slack[0]]]), bets.dispersions[pairs]
        heights, tops = scales * bets.means[pairs] - slack, scales - slack
        centres = _balanced(heights, tops, chances / dispersions)
        rates = ((centres + slack) / scales).clip(_EXTREME, 1 - _EXTREME)
        falls = np.maximum([centres, tops[1] - centres], 0)
        falls = np.maximum(falls, np.minimum(falls + bets.swing, scales))
        variances = dispersions * scales**2 * rates * (1 - rates)
        return Contests(heights[0] - heights[1], centres, variances, falls)

    def sizes(
        self, pairs: IntArray, bets: Bets, chances: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return λ ≥ 0 and M for the `pairs`: nearly Kelly's bet, cut to what a unit may lose."""
        forecast = self.contests(pairs, bets, chances)
        gaps = hopeful(forecast.gaps, bets.errors[pairs].sum(axis=0))
        sizes = _KELLY_SHARE * gaps / (forecast.variances / chances).sum(axis=0)
        risks = sizes * (forecast.falls / chances).max(axis=0)
        return sizes / np.maximum(risks / MOST_LOST, 1), forecast.centres

    def observe(
        self, draws: Draws | SingleDraws, bets: Bets, reserve: float = 0.0, *, held: bool = False
    ) -> None:
        """Move the principal, and then bet on these units. An unknown reward is at its worst."""
        self.accounts.transfer(bets.shares, reserve)
        possible = draws.chances > 0
        pairs = np.array(np.nonzero(self.accounts.open & possible & possible[:, None]))
        sizes, centres = self.sizes(pairs, bets, draws.chances[pairs])
        stakes = (sizes / draws.chances[pairs])[..., None]
        if isinstance(draws, Draws):
            growth = self._from_totals(draws, pairs, stakes, centres[:, None])
        else:
            growth = self._one_by_one(draws, pairs, stakes, centres[:, None])
        self.accounts.settle(tuple(pairs), growth, self.delta, held=held)

    def _from_totals(
        self, draws: Draws, pairs: IntArray, stakes: FloatArray, centres: FloatArray
    ) -> FloatArray:
        """Return a lower bound on the log growth [pairs, levels]. `stakes` is λ/p on each side."""
        (own, rival), (backed, laid) = pairs[..., None], stakes
        units = draws.counts + draws.unknown
        totals = np.array([units, draws.sums, draws.squares])
        growth = log_growth(1 - backed * centres, backed * self.scales[own], totals[:, own])
        misses = draws.counts - draws.sums  # a rival is bet against, so its rewards are mirrored
        totals = np.array([units, misses, misses - draws.sums + draws.squares])
        tops = self._kept * self.scales[rival]
        least = 1 - laid * (tops - self._slack - centres)
        return growth + log_growth(least, laid * tops, totals[:, rival])

    def _one_by_one(
        self, draws: SingleDraws, pairs: IntArray, stakes: FloatArray, centres: FloatArray
    ) -> FloatArray:
        """Return the log growth itself. A shift is cut where a unit could take too much by it."""
        with np.errstate(divide="ignore"):
            most, depth = MOST_LOST / stakes
        least = self._kept[0] * self.scales[pairs[1], None] - self._slack[0] - depth
        growth = np.zeros((pairs.shape[1], len(self.levels)))
        for option in np.unique(draws.options):
            drew, (own, rival) = draws.options == option, pairs == option
            rewards, shifts, scale = draws.rewards[drew], draws.shifts[drew], self.scales[option]
            moved = (centres[own] + shifts).clip(least[own], most[own])
            heights = scale * np.nan_to_num(rewards, nan=0)
            growth[own] += np.log1p(stakes[0, own] * (heights - moved)).sum(axis=1, keepdims=True)
            moved = (centres[rival] + shifts).clip(least[rival], most[rival])
            heights = scale * np.nan_to_num(rewards, nan=1)
            for level, (kept, slack) in enumerate(zip(self._kept, self._slack, strict=True)):
                losses = stakes[1, rival] * (kept * heights - slack - moved)
                growth[rival, level] += np.log1p(-losses).sum(axis=1)
        return growth

    def state(self) -> dict[str, NDArray[Any]]:
        """Return all that has been learnt, by name."""
        return {"scales": self.scales, **vars(self.accounts)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state`."""
        self.scales = state["scales"]
        self.accounts = Accounts(*(state[name].copy() for name in vars(self.accounts)))


def _balanced(heights: FloatArray, tops: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the M between the heights at which one λ is Kelly's bet on both sides.

    It is the smaller root of w_x·(h_x − M)·(top_u − M) = w_u·(M − h_u)·(top_x − M).
    """
    linear = (weights * (heights + tops[::-1])).sum(axis=0)
    constant = (weights * heights * tops[::-1]).sum(axis=0)
    square = weights.sum(axis=0)
    return (linear - np.sqrt(np.abs(linear**2 - 4 * square * constant))) / (2 * square)


def provisional(tolerance: float) -> float:
    """Return the least loss, on the unit scale, that is reported while the stop is held back."""
    return min(LEVEL_RATIO * tolerance, 1)


def hopeful(gaps: FloatArray, variances: FloatArray) -> FloatArray:
    """Return positive gaps. One that may well be positive counts as somewhat so."""
    return (gaps + np.sqrt(gaps**2 + variances)) / 2


def log_growth(least: FloatArray, rise: FloatArray, totals: FloatArray) -> FloatArray:
    """Return the least that Σ log(least + rise·z) can be, given the `totals` n, Σz and Σz².

    For z ≥ 0 the logarithm lies above the parabola that meets it at 0 and touches it at Σz²/Σz. So
    the bound is exact if z takes one value besides 0, as clicks and sales do.
    """
    count, first, second = totals
    point = np.divide(second, first, out=np.zeros(first.shape), where=first > 0).clip(0, 1)
    factor = least + rise * point
    slope, scatter = rise / factor, second - point * (2 * first - point * count)
    tangent = count * np.log(factor) + slope * (first - point * count)
    return tangent - curvature(slope * point) * slope**2 * np.maximum(scatter, 0)
