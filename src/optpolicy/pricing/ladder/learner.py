"""The learner of a price test, which runs the test of each segment."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from optpolicy.bandits.betting.duels import Bets
from optpolicy.bandits.learner import Batch
from optpolicy.bandits.resumable import Arrays, Document, State, Units, in_pieces
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.base import Contexts
from optpolicy.pricing.ladder.question import Question, Shape
from optpolicy.pricing.ladder.rungs import PriceLadder
from optpolicy.pricing.ladder.segment import Segment

_CUSTOMERS_PER_RUNG, _FIRST_BATCH = 32, 500  # the least batch is the lesser, in each segment
_GROWTH = (0.03, 0.1)  # a batch over the customers so far: less near the end, to stop in time
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Posting:
    """A batch's increasing `prices`, and their `chances` [segments, prices]."""

    prices: FloatArray
    chances: FloatArray
    size: int
    floor = 0.0

    @classmethod
    def from_dict(cls, document: Document) -> Self:
        """Return the posting that `to_dict` wrote."""
        return cls(np.array(document["prices"]), np.array(document["chances"]), document["size"])

    def to_dict(self) -> Document:
        """Return the posting as JSON values."""
        return {"prices": self.prices.tolist(), "chances": self.chances.tolist(), "size": self.size}

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return each customer's chances. The one column of `contexts` numbers the segments."""
        return self.chances[contexts[:, 0]]


class LadderLearner:
    """Finds a price within a share `epsilon` of the best profit on a ladder, whatever the demand.

    Batches are observed in the order of their proposal, with any number outstanding. Each of S
    segments is certified at δ/S.
    """

    def __init__(self, question: Question, *, delta: float, epsilon: float) -> None:
        self.question, self.ladder = question, PriceLadder.of(question, epsilon)
        self._epsilon, count = epsilon, len(question.segments) or 1
        self.segments = [
            Segment(self.ladder, epsilon, delta / count, probing=question.guard != 1)
            for _ in range(count)
        ]
        self._least_batch = count * min(_CUSTOMERS_PER_RUNG * len(self.ladder.prices), _FIRST_BATCH)
        self.books = np.zeros((3, count))
        """Each segment's customers, sales and profit, at whatever prices."""

    @property
    def stopped(self) -> bool:
        """Whether every segment's price is certified."""
        return all(segment.finished for segment in self.segments)

    @property
    def loss(self) -> float:
        """A bound on the share of total profit that is lost against each segment's best rung."""
        return max(segment.loss for segment in self.segments)

    @property
    def shape(self) -> Shape:
        """It is "monotone" if that was asked for, and the ladder is fine enough to reach ε so."""
        reached = self.ladder.widened(self.ladder.epsilon) <= self._epsilon + _ROUNDING
        return "monotone" if self.question.shape == "monotone" and reached else "none"

    @property
    def certified_epsilon(self) -> float:
        """The bound on the loss under that `shape`, which must reach ε."""
        loss = self.ladder.widened(self.loss) if self.shape == "monotone" else self.loss
        return min(loss, self._epsilon) if self.stopped else loss

    @property
    def batch_size(self) -> int:
        """The customers after whom the learner would like to think again."""
        samples = self.books[0].sum()
        share = np.clip((self.remaining_samples() or np.inf) / max(samples, 1), *_GROWTH)
        return max(self._least_batch, int(share * samples))

    def shares(self) -> FloatArray:
        """Return each segment's share of the customers: as stated, or else as seen so far."""
        names, stated = self.question.segments, self.question.shares
        shares = np.array([stated[name] for name in names]) if stated else self.books[0].clip(1)
        return shares / shares.sum()

    def remaining_samples(self) -> int | None:
        """Return a forecast of the customers still needed, to two digits, once there are sales."""
        if self.stopped:
            return 0
        if not all(segment.informed for segment in self.segments):
            return None
        needs = [each.course.needs.sum() * (not each.finished) for each in self.segments]
        return int(float(f"{max((needs / self.shares()).max(), self._least_batch):.2g}"))

    def propose(self) -> Posting:
        """Return how to play the next batch. A segment that needs no more gets its own price."""
        prices = reduce(np.union1d, [segment.prices for segment in self.segments])
        chances = np.array(
            [self._chances(each) @ (each.prices[:, None] == prices) for each in self.segments]
        )
        posted = chances.any(axis=0)
        return Posting(prices[posted], chances[:, posted], self.batch_size)

    def observe(self, batch: Batch) -> None:
        """Learn from a batch, whose rows are the segments and whose `sums` are sales."""
        self._add(batch.proposal, batch.counts, batch.sums)

    def count(
        self, units: Units, rng: np.random.Generator, journal: Document | None = None
    ) -> Document:
        """Learn from the next batch, and return each piece's size, bets and added prices.

        A table is shuffled, since ids may tell of demand. A served batch keeps its order, as its
        outcomes may have ended it.
        """
        posting, made, stored = units.proposal, [], journal["pieces"] if journal else None
        order = np.arange(len(units)) if units.served else rng.permutation(len(units))
        pieces = in_pieces(units, order, stored, lambda: {"size": self.batch_size}, "size")
        for piece, choices in pieces:
            cells = piece.contexts[:, 0], np.searchsorted(posting.prices, piece.actions)
            counts, sales = np.zeros(posting.chances.shape, int), np.zeros(posting.chances.shape)
            np.add.at(counts, cells, 1)
            np.add.at(sales, cells, piece.outcomes[:, 0])
            segments = self._add(posting, counts, sales, choices.get("segments"), held=piece.held)
            made.append({"size": len(piece), "segments": segments})
        return {"pieces": made}

    def _add(
        self,
        posting: Posting,
        counts: IntArray,
        sales: FloatArray,
        journal: list[Document] | None = None,
        *,
        held: bool = False,
    ) -> list[Document]:
        """Count customers [segments, prices]. Return each segment's `bets` and prices `added`."""
        margins = posting.prices - self.ladder.cost
        self.books += [counts.sum(axis=1), sales.sum(axis=1), sales @ margins]
        totals = np.stack([posting.chances, counts, sales], axis=1)
        return [
            _count(segment, posting.prices, totals[row], journal[row] if journal else None, held)
            for row, segment in enumerate(self.segments)
        ]

    def recommend(self) -> float | dict[str, float]:
        """Return the price, or each segment's by name."""
        prices = [float(segment.prices[segment.choice]) for segment in self.segments]
        names = self.question.segments
        return dict(zip(names, prices, strict=True)) if names else prices[0]

    def state(self) -> State:
        """Return all that has been learnt, by name."""
        states = enumerate(segment.state() for segment in self.segments)
        parts = {f"{row}.{name}": part for row, state in states for name, part in state.items()}
        return {}, parts | {"books": self.books.copy()}

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from a `state`."""
        self.books = arrays["books"].copy()
        for row, segment in enumerate(self.segments):
            segment.restore({name: arrays[f"{row}.{name}"] for name in segment.state()})

    def _chances(self, segment: Segment) -> FloatArray:
        return segment.chances()


class EqualSplit(LadderLearner):
    """The baseline: the same certificate, with customers spread evenly over the prices."""

    def _chances(self, segment: Segment) -> FloatArray:
        return np.full(len(segment.prices), 1 / len(segment.prices))


def _count(
    segment: Segment, prices: FloatArray, totals: FloatArray, made: Document | None, held: bool
) -> Document:
    if not totals[1].any():
        return {}
    bets = made["bets"] and Bets.from_dict(made["bets"]) if made else segment.bets()
    segment.count(prices, totals, bets, held=held)
    added = made["added"] if made else segment.probes() if bets else []
    for price in added:
        segment.add(price)
    return {"bets": bets and bets.to_dict(), "added": added}
