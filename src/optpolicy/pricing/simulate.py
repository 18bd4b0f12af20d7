"""Set a learner loose on an instance."""

import numpy as np

from optpolicy.bandits.certified import CertifiedLearner
from optpolicy.bandits.instances import Instance
from optpolicy.bandits.learner import Learner
from optpolicy.bandits.problem import check_goal
from optpolicy.common.errors import InputError
from optpolicy.common.registry import resolve
from optpolicy.pricing.arm_menu import ArmMenu
from optpolicy.pricing.instances import PricingInstance, check_epsilon
from optpolicy.pricing.learners.registry import LEARNERS
from optpolicy.pricing.market import Market
from optpolicy.pricing.menu import Menu
from optpolicy.pricing.price_menu import PriceMenu


def prepare(
    instance: PricingInstance | Instance,
    algorithm: str,
    *,
    delta: float,
    epsilon: float,
    rng: np.random.Generator,
) -> tuple[Learner, Market]:
    """Return a new learner, which is told nothing of the truth, and the market that it faces."""
    check_goal(delta, epsilon)
    build = resolve(algorithm, LEARNERS, "pricing algorithm")
    if isinstance(build, type) and issubclass(build, CertifiedLearner):
        raise InputError(f"The algorithm {algorithm!r} needs a tabular or a linear instance.")
    menu: Menu
    if isinstance(instance, PricingInstance):
        check_epsilon(instance.prices, epsilon)
        menu = PriceMenu(instance.prices, instance.basis, instance.noise)
        market = Market(instance.revenue, instance.noise, priced=True)
    elif instance.features is not None and len(instance.features) == 1:
        menu = ArmMenu(instance.features[0], instance.policies[:, 0], instance.noise.scale)
        market = Market(instance.mean_rewards[0].take, instance.noise, priced=False)
    else:
        raise InputError(
            f"The algorithm {algorithm!r} needs a pricing instance, or a linear instance with one "
            "context."
        )
    return build(menu, delta=delta, epsilon=epsilon, rng=rng), market
