"""Fixed trials on the customers, and in the shops."""

from itertools import product
from typing import cast

import numpy as np
import pandas as pd

from optpolicy.bandits.customers import customer_table, customers
from optpolicy.experiments.customers.shops import AGES, SHOPS, rules_of
from optpolicy.policies.rule_class import RuleClass
from optpolicy.simulation.planning.fixed import FixedTrials
from optpolicy.simulation.planning.posterior import Truths


def fixed_sizes(
    policies: list[str], epsilons: list[float], delta: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Return, for each of some trials, the size at which its regret bound falls to ε."""
    (frame, rates), rows = customer_table(), []
    truth = Truths(rates[None], None)
    for name in policies:
        trials = FixedTrials(cast(RuleClass, customers(name).problem.policies), frame, [truth], rng)
        rows += [
            {"method": "fixed trial", "policies": name, "epsilon": epsilon, "samples": size}
            for epsilon in epsilons
            for size in trials.sizes(truth, epsilon, delta)
        ]
    return pd.DataFrame(rows)


def shop_sizes(shops: list[str], delta: float, rng: np.random.Generator) -> pd.DataFrame:
    """Return the same for the shops whose reward is revenue."""
    rows = []
    for name, policies in product(shops, ("arms", "stumps")):
        if (sds := (shop := SHOPS[name]).order_sds) is not None:
            truth = Truths(shop.table[None] / shop.top, sds[None] / shop.top)
            trials = FixedTrials(rules_of(name, policies), AGES, [truth], rng)
            sizes = trials.sizes(truth, shop.epsilon / shop.top, delta)
            rows += [(name, policies, "fixed trial", size) for size in sizes]
    return pd.DataFrame(rows, columns=["shop", "policies", "method", "samples"])
