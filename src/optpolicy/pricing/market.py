"""The simulated customers, who answer a batch of any size in one step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optpolicy.bandits.environment import draw_rewards
from optpolicy.bandits.instances import Noise
from optpolicy.bandits.learner import Batch
from optpolicy.common.arrays import FloatArray
from optpolicy.pricing.menu import Actions, Offer


@dataclass(frozen=True, eq=False)
class Market:
    """The true mean reward of any action, and the noise about it.

    If `priced`, actions are prices, and a Bernoulli success pays the price rather than 1.
    """

    means: Callable[[Actions], FloatArray]
    noise: Noise
    priced: bool

    def sample(self, proposal: Offer, size: int, rng: np.random.Generator) -> Batch:
        """Draw the totals of `size` independent customers from their exact joint law."""
        counts = rng.multinomial(size, proposal.weights)[None]
        means = self.means(proposal.actions)
        payment = np.ones(len(means))
        if self.priced and self.noise.kind == "bernoulli":
            payment = proposal.actions
            means = means.clip(0, payment) / np.where(payment > 0, payment, 1)
        sums, squares = draw_rewards(counts, means, self.noise, rng)
        return Batch(proposal, np.zeros((1, 1), int), counts, sums * payment, squares * payment**2)
