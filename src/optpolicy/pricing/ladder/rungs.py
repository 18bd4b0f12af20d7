"""The ladder of prices that a certificate is about, and what it says of the prices between."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.pricing.ladder.question import Question

LEAST_EPSILON = 0.001  # which takes hundreds of millions of customers
MAX_RUNGS = 400  # every pair has a bet at a dozen levels, which then take 16 MB
_FEW = 30  # so few allowed prices are all rungs
_BETS_SHARE = 0.6  # of a tight guard; close rivals × 1/η² is least there. The gaps take the rest
_CENT, _TICKS_PER_GAP = 0.01, 4
_DECIMALS = 9  # clears the rounding error of a multiple of the step


def tolerance(share: float) -> float:
    """Return η = −log(1 − share): a loss of that share, as a difference of log profits."""
    return -math.log1p(-share) if share < 1 else math.inf


@dataclass(frozen=True)
class Ticks:
    """The prices `ending` + a multiple of `step`."""

    step: float
    ending: float = 0.0

    def at(self, multiples: FloatArray) -> FloatArray:
        """Return the prices with these numbers."""
        return np.round(self.ending + self.step * multiples, _DECIMALS)

    def place(self, prices: FloatArray) -> FloatArray:
        """Return the prices' numbers, which are whole for those on a tick."""
        return np.round((prices - self.ending) / self.step, _DECIMALS - 3)

    def under(self, prices: FloatArray) -> FloatArray:
        """Return the tick just under each price."""
        return self.at(np.ceil(self.place(prices)) - 1)

    def roundest(self, low: float, high: float, cost: float) -> float | None:
        """Return a tick strictly between two prices, just under the roundest number that has one.

        Of equally round numbers it takes the nearest to the middle in log margin.
        """
        middle = math.sqrt((low - cost) * (high - cost))
        powers = range(math.ceil(math.log10(high)), math.floor(math.log10(self.step)) - 1, -1)
        for unit in (share * 10.0**power for power in powers for share in (1, 0.5)):
            prices = self.under(unit * np.arange(low // unit, high // unit + 2))
            if len(inside := prices[(low < prices) & (prices < high)]):
                return float(inside[np.abs(np.log((inside - cost) / middle)).argmin()])
        return None


@dataclass(frozen=True, eq=False)
class PriceLadder:
    """Increasing `prices`, the rungs. Rung k stands for the allowed prices up to `tops[k]`.

    A price must be within the share `epsilon` of the best rung. A range's rungs lie on `ticks`.
    """

    prices: FloatArray
    tops: FloatArray
    cost: float
    epsilon: float
    ticks: Ticks | None = None

    @classmethod
    def of(cls, question: Question, epsilon: float) -> "PriceLadder":
        """Return a list as it is, or round prices over a range, at most √η apart in log margin."""
        if not LEAST_EPSILON <= epsilon < 1:
            raise InputError(
                f"In a price test epsilon is a share of the best profit, such as 0.05. It must be "
                f"at least {LEAST_EPSILON:g} and below 1 (got {epsilon:g})."
            )
        cost, eta = question.cost, tolerance(epsilon)
        if question.price_range is None:
            prices = np.sort(np.array(question.prices, float))
            return cls(prices, prices, cost, epsilon)
        guard = tolerance(question.most_lost(epsilon))
        aim = min(eta, _BETS_SHARE * guard)
        apart = min(math.sqrt(eta), guard - aim)
        ticks, low, high = _allowed(question, *question.price_range, apart)
        first, last = ticks.place(np.array([low, high]))
        if question.spacing and last - first < _FEW:
            prices = ticks.at(np.arange(first, last + 1))
        else:
            prices = _split([low, _highest(ticks, low, high, cost, eta)], ticks, cost, apart)
        tops = np.append(ticks.under(prices[1:]) if question.spacing else prices[1:], high)
        if aim < eta and (tops > prices).any():
            epsilon = -math.expm1(-aim)
        return cls(prices, tops, cost, epsilon, ticks)

    @cached_property
    def margins(self) -> FloatArray:
        """Price less cost."""
        return self.prices - self.cost

    @property
    def complete(self) -> bool:
        """Whether every allowed price is a rung."""
        return np.array_equal(self.prices, self.tops)

    def widened(self, loss: float) -> float:
        """Return what a loss against the best rung can be against all prices, if demand falls."""
        hidden = 1 - float((self.margins / (self.tops - self.cost)).min())
        return loss + (1 - loss) * hidden


def check_guard(question: Question, epsilon: float) -> None:
    """Refuse a bound on the loss over the whole range that no ladder can give."""
    ladder, most = PriceLadder.of(question, epsilon), question.most_lost(epsilon)
    if len(ladder.prices) == MAX_RUNGS and ladder.widened(ladder.epsilon) > most:
        raise InputError(
            f"Losing at most {most:g} of the best profit over this whole range needs more than "
            f"{MAX_RUNGS} prices. Narrow the range, raise epsilon, or leave out shape and guard."
        )


def _allowed(
    question: Question, low: float, high: float, apart: float
) -> tuple[Ticks, float, float]:
    """Return the ticks and the ends. With no step they are cents, or finer for a small margin."""
    if not question.spacing:
        finest = 10.0 ** math.floor(math.log10((low - question.cost) * apart / _TICKS_PER_GAP))
        return Ticks(max(min(_CENT, finest), 10.0**-_DECIMALS)), low, high
    ticks = Ticks(question.spacing, question.ending or 0.0)
    first, last = ticks.place(np.array([low, high]))
    if math.floor(last) <= math.ceil(first):
        raise InputError(
            f"Fewer than two prices from {low:g} to {high:g} fit a step of {ticks.step:g}. Widen "
            "the range, or take a smaller step."
        )
    low, high = ticks.at(np.array([np.ceil(first), np.floor(last)])).tolist()
    return ticks, low, high


def _highest(ticks: Ticks, low: float, high: float, cost: float, eta: float) -> float:
    """Let 39.99 stand for 40, if the tick between them is worth little beside ε."""
    top = np.array(high)
    under, is_round = float(ticks.under(top)), Ticks(10 * ticks.step).place(top) % 1 == 0
    return under if is_round and low < under and ticks.step < eta / 10 * (high - cost) else high


def _split(prices: list[float], ticks: Ticks, cost: float, apart: float) -> FloatArray:
    """Split the widest gap that has room, until none is wider than `apart` in log margin."""
    while len(prices) < MAX_RUNGS:
        widths = np.diff(np.log(np.array(prices) - cost))
        wide = (gap for gap in np.argsort(-widths, kind="stable") if widths[gap] > apart)
        splits = (ticks.roundest(prices[gap], prices[gap + 1], cost) for gap in wide)
        if (price := next(filter(None, splits), None)) is None:
            break
        prices = sorted([*prices, price])
    return np.array(prices)
