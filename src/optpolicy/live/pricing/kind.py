"""The price test as a kind of live experiment."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.live.kind import Document, Documents, Finished, Layout, State
from optpolicy.live.pricing.settings import PriceSettings
from optpolicy.live.pricing.status import PriceStatus, certified_loss, price_status
from optpolicy.live.progress import Progress
from optpolicy.policies.base import Contexts
from optpolicy.policies.covariates import Categorical
from optpolicy.policies.grid import Grid
from optpolicy.pricing.ladder.learner import LadderLearner, Posting


@dataclass(frozen=True, eq=False)
class _Plan:
    """A posting, for units whose `segments` are named in a table."""

    posting: Posting
    segments: list[str]
    floor: float = 0.0

    @property
    def size(self) -> int:
        """The number of customers that the learner would like."""
        return self.posting.size

    @property
    def actions(self) -> list[float]:
        """The prices."""
        return self.posting.prices.tolist()

    def rows(self, contexts: Contexts) -> IntArray:
        """Return each customer's segment, as a position."""
        if not self.segments:
            return np.zeros(len(contexts), int)
        if not contexts.all():
            raise InputError(f"Each customer's segment must be one of {', '.join(self.segments)}.")
        return contexts[:, 0].astype(int) - 1

    def probabilities(self, contexts: Contexts) -> FloatArray:
        """Return the chance of each price [customers, prices]."""
        return self.posting.chances[self.rows(contexts)]

    def to_dict(self) -> Document:
        """Return what `PriceTest.thaw` reads."""
        return {"prices": self.actions, "chances": self.posting.chances.tolist(), "size": self.size}


class PriceTest:
    """Drives a `LadderLearner` from the log."""

    form = 2

    def __init__(self, settings: PriceSettings, documents: Documents) -> None:
        self._settings = settings

    @cached_property
    def _learner(self) -> LadderLearner:
        settings = self._settings
        return LadderLearner(settings, delta=settings.delta, epsilon=settings.epsilon)

    @cached_property
    def layout(self) -> Layout:
        """A `price` goes out and `bought` comes back. With segments, a `segment` comes in."""
        names = tuple(self._settings.segments)
        grid = Grid((Categorical("segment", names, ()),) if names else ())
        return Layout("price", None, {"bought": (0, 1)}, grid, binary=True)

    @property
    def certified(self) -> float:
        """The bound on the share of the best profit that is lost."""
        return certified_loss(self._learner, self._settings.epsilon)

    def plan(self) -> _Plan:
        """Return how to play the next batch."""
        return _Plan(self._learner.propose(), self._settings.segments)

    def thaw(self, document: Document) -> _Plan:
        """Return a stored plan."""
        prices, chances = np.array(document["prices"]), np.array(document["chances"])
        return _Plan(Posting(prices, chances, document["size"]), self._settings.segments)

    def count(self, batch: Finished, choices: Document | None) -> Document:
        """Count a batch in pieces, so that the bets on a large one can learn from its start.

        The choices are each piece's size, its bets and the prices added after it. A table is
        shuffled, since ids may tell of demand. A served batch keeps its order, as its outcomes may
        have ended it.
        """
        assert batch.plan is not None
        plan, size = self.thaw(batch.plan), len(batch.actions)
        posting, order = plan.posting, np.arange(size)
        if not batch.served:
            order = batch.rng.permutation(size)
        places = plan.rows(batch.contexts), np.searchsorted(posting.prices, batch.actions)
        cells = np.ravel_multi_index(places, posting.chances.shape)[order]
        bought, pieces = batch.outcomes[order, 0], []
        stored = iter(choices["pieces"] if choices else ())
        while len(cells):
            piece: Document = next(stored, {"size": self._learner.batch_size})
            here, cells = np.split(cells, [piece["size"]])
            sold, bought = np.split(bought, [piece["size"]])
            counts, sales = (
                np.bincount(here, weights, posting.chances.size).reshape(posting.chances.shape)
                for weights in (None, sold)
            )
            made = self._learner.count(posting, counts, sales.astype(float), piece.get("segments"))
            pieces.append({"size": len(here), "segments": made})
        return {"pieces": pieces}

    def state(self) -> State:
        """Return all that has been learnt."""
        return {}, self._learner.state()

    def restore(self, document: Document, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state`."""
        self._learner.restore(arrays)

    def status(self, progress: Progress) -> PriceStatus:
        """Return `progress` with the price and what is known of it."""
        return price_status(progress, self._learner)

    def report(self, status: PriceStatus) -> str:
        """Return the status as an HTML page, with the curves of demand and profit."""
        from optpolicy.live.pricing.report import render  # matplotlib is slow to import

        return render(status, self._learner)
