"""Design tracking on a grid, with the linear model."""

from optpolicy.pricing.confidence import contrasts
from optpolicy.pricing.learner import LinearLearner
from optpolicy.pricing.learners.allocation import doubts, plan
from optpolicy.pricing.menu import Offer


class PriceTracking(LinearLearner):
    """Steers the samples towards the design that is best for the estimated gaps.

    Every batch weighs every action of a grid against every rival on it.
    """

    def offer(self, size: int) -> Offer:
        """Share the batch among the grid's actions."""
        actions, answers = self.menu.grid()
        directions = contrasts(self.menu, self.leader, answers)
        doubt = doubts(self.fit, directions, self.epsilon)
        return plan(self.menu, self.fit, directions, doubt, actions, size)
