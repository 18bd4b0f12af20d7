from typing import get_args

import numpy as np
import pandas as pd

from optpolicy.experiments.customers import plots
from optpolicy.experiments.customers.fixed import shop_sizes
from optpolicy.experiments.customers.settings import ShopName
from optpolicy.experiments.customers.shops import SHOPS, play
from optpolicy.experiments.customers.summaries import summarise


def test_every_shop_that_the_config_may_name_draws_rewards_with_its_means():
    rng = np.random.default_rng(0)
    for name in get_args(ShopName):
        mean = SHOPS[name].means[0][1]
        rewards = SHOPS[name].draw(np.full(400_000, mean), rng.normal(size=400_000), rng)
        assert abs(rewards.mean() - mean) < 4 * rewards.std() / 400_000**0.5


def test_a_good_covariate_saves_most_customers_and_useless_ones_cost_none():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame([row for _ in range(3) for row in play("scores", "arms", 0.05, rng)])
    table = summarise(
        runs.assign(shop="scores", policies="arms"), shop_sizes(["scores"], 0.05, rng)
    )
    means = table.set_index("method")["mean"]
    assert means["adjusted"] < means["live"] / 2
    assert means["useless covariates"] <= 1.05 * means["live"]
    assert [each.get_text() for each in plots.shops(table).axes[0].get_yticklabels()] == [
        "scores: arms"
    ]
