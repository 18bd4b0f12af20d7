"""The baseline that does not adapt."""

import numpy as np

from optpolicy.pricing.learner import LinearLearner
from optpolicy.pricing.menu import Offer


class UniformPrices(LinearLearner):
    """Plays every action of a grid equally often."""

    def offer(self, size: int) -> Offer:
        """Spread the batch evenly."""
        actions, _ = self.menu.grid()
        return Offer(actions, np.full(len(actions), 1 / len(actions)), size)
