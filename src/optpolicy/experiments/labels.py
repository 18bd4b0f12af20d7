"""What figures call the shipped instances. A user's own keeps its name."""

_INSTANCES = {
    "two_arms": "Two arms",
    "four_arms": "Four arms",
    "three_click_rates": "Three click rates",
    "four_click_rates": "Four click rates",
    "hard_4": "Hard instance, m = 4",
    "hard_16": "Hard instance, m = 16",
    "hard_bernoulli": "Hard instance, m = 16, clicks",
    "many_actions": "20 actions",
    "many_actions_12x30": "30 actions",
    "many_bernoulli": "20 actions, clicks",
    "soare_2": "Linear, 2 dimensions",
    "soare_5": "Linear, 5 dimensions",
    "logit_demand": "Logit demand, cubic model",
    "logit_demand_spline": "Logit demand, spline model",
}


def instance_label(name: str) -> str:
    """Return an instance's name in words."""
    return _INSTANCES.get(name, name)
