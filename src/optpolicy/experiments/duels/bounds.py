"""The fewest samples with which any method can certify one of a few Bernoulli options.

To answer x, a method must tell the truth from every world in which some rival beats x by ε, with a
divergence of kl(δ, 1 − δ) (Garivier and Kaufmann 2016). With several right answers it may aim at
the cheapest, and the bound is then asymptotic in δ (Degenne and Koolen 2019).
"""

import numpy as np
from scipy.special import rel_entr

from optpolicy.common.arrays import FloatArray
from optpolicy.pricing.ladder.instances import PriceTestInstance
from optpolicy.pricing.ladder.rungs import PriceLadder

_MEETINGS = np.linspace(0, 1, 201)[:-1, None]  # where two heights meet, from the answer's down
_SURPLUS = 1 + np.geomspace(1e-3, 100, 200)[:, None, None]  # the answer's samples, over the least
_EDGE = 1e-12


def fewest_samples(
    means: FloatArray, scales: FloatArray, delta: float, *, share: float = 0, slack: float = 0
) -> float:
    """Return the bound on the mean, if an answer may lose a `share` of the best, or a `slack`."""
    needed, costs = _divergence(np.array(delta), np.array(1 - delta)), []
    lowered = (1 - share) * scales * means - slack
    for answer in np.flatnonzero(scales * means >= lowered.max()):
        rivals, height = np.delete(np.arange(len(means)), answer), scales[answer] * means[answer]
        meetings = height + (1 - _MEETINGS) * (lowered[rivals] - height)
        own = _divergence(means[answer], meetings / scales[answer])
        theirs = _divergence(means[rivals], (meetings + slack) / ((1 - share) * scales[rivals]))
        with np.errstate(divide="ignore", invalid="ignore"):
            samples = _SURPLUS * needed / own[0].min()
            others = np.nanmax((needed - samples * own[1:]) / theirs[1:], axis=1).clip(0)
        costs.append((samples.ravel() + others.sum(axis=1)).min())
    return float(np.nanmin(costs))


def fewest_customers(instance: PriceTestInstance, epsilon: float, delta: float) -> float:
    """Return the bound for the rungs of a price test's ladder, with no assumption on demand."""
    ladder = PriceLadder.of(instance, epsilon)
    return fewest_samples(instance.rates(ladder.prices)[0], ladder.margins, delta, share=epsilon)


def _divergence(true: FloatArray, other: FloatArray) -> FloatArray:
    """A rate beyond 0 or 1 is no possible world, and so is all but infinitely far."""
    inside = other.clip(_EDGE, 1 - _EDGE)
    return rel_entr(true, inside) + rel_entr(1 - true, 1 - inside) + (inside != other) / _EDGE
