"""The price test as a kind of live experiment."""

from collections.abc import Callable
from functools import partial

import numpy as np

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.live.kind import Documents
from optpolicy.live.layout import Layout
from optpolicy.live.pricing.status import PriceStatus, price_status
from optpolicy.live.settings import PriceSettings
from optpolicy.policies.base import Contexts
from optpolicy.policies.covariates import Categorical
from optpolicy.policies.grid import Grid
from optpolicy.pricing.ladder.learner import LadderLearner, Posting


class PriceTest:
    """The `Kind` in which a `price` goes out, for a `segment` if any, and `bought` comes back."""

    form = 2
    read_proposal = staticmethod(Posting.from_dict)
    status = staticmethod(price_status)

    def __init__(self, settings: PriceSettings) -> None:
        self._settings, names = settings, tuple(settings.segments)
        grid = Grid((Categorical("segment", names, ()),) if names else ())
        self.layout = Layout("price", None, {"bought": (0, 1)}, grid, binary=True)

    def learner(self, documents: Documents) -> LadderLearner:
        """Return the learner, before any data."""
        settings = self._settings
        return LadderLearner(settings, delta=settings.delta, epsilon=settings.epsilon)

    def contexts(self, bins: Contexts) -> Contexts:
        """Return one column with each customer's segment, as a position."""
        if not (names := self._settings.segments):
            return np.zeros((len(bins), 1), int)
        if not bins.all():
            raise InputError(f"Each customer's segment must be one of {', '.join(names)}.")
        return bins.astype(int) - 1

    def actions(self, proposal: Posting, drawn: IntArray) -> FloatArray:
        """Return the prices that were drawn."""
        return proposal.prices[drawn]

    def answer(self, learner: LadderLearner) -> Callable[[Contexts], FloatArray]:
        """Return the map to each segment's recommended price."""
        price = learner.recommend()
        return partial(
            _charged, np.array([*price.values()] if isinstance(price, dict) else [price])
        )

    def report(self, learner: LadderLearner, status: PriceStatus) -> str:
        """Return the status as an HTML page, with the curves of demand and profit."""
        from optpolicy.live.pricing.report import render  # matplotlib is slow to import

        return render(status, learner)


def _charged(prices: FloatArray, contexts: Contexts) -> FloatArray:
    return prices[contexts[:, 0]]
