"""The scenarios by name. Each entry, or a user's `module:Name`, is called to make one."""

from optpolicy.common.registry import resolve
from optpolicy.inference.scenarios.base import Scenario

SCENARIOS = {
    "non_unique": "optpolicy.inference.scenarios.talk:non_unique",
    "no_margin": "optpolicy.inference.scenarios.talk:no_margin",
    "margin": "optpolicy.inference.scenarios.talk:margin",
    "margin_of_order": "optpolicy.inference.scenarios.talk:margin_of_order",
    "three_dimensional": "optpolicy.inference.scenarios.box:ThreeDimensional",
    "clear_optimum": "optpolicy.inference.scenarios.stress:clear_optimum",
    "no_effect": "optpolicy.inference.scenarios.stress:no_effect",
    "harm_only": "optpolicy.inference.scenarios.stress:harm_only",
    "tied_arms": "optpolicy.inference.scenarios.stress:tied_arms",
    "rare_harm": "optpolicy.inference.scenarios.stress:rare_harm",
    "log_normal": "optpolicy.inference.scenarios.stress:log_normal",
    "log_normal_cost": "optpolicy.inference.scenarios.stress:log_normal_cost",
    "clustered": "optpolicy.inference.scenarios.stress:clustered",
    "confounded": "optpolicy.inference.scenarios.stress:confounded",
    "wrong_model": "optpolicy.inference.scenarios.stress:wrong_model",
    "poor_overlap": "optpolicy.inference.scenarios.stress:poor_overlap",
    "rare_under_the_rule": "optpolicy.inference.scenarios.practice:rare_under_the_rule",
    "interacting_confounders": "optpolicy.inference.scenarios.practice:interacting_confounders",
    "many_sites": "optpolicy.inference.scenarios.practice:many_sites",
    "adjusted": "optpolicy.inference.scenarios.practice:adjusted",
    "propensity_model": "optpolicy.inference.scenarios.practice:propensity_model",
    "factorial": "optpolicy.inference.scenarios.practice:factorial",
    "few_buyers": "optpolicy.inference.scenarios.stress:few_buyers",
    "uneven_costs": "optpolicy.inference.scenarios.stress:uneven_costs",
    "narrow_winner": "optpolicy.inference.scenarios.stress:narrow_winner",
    "gaps": "optpolicy.inference.scenarios.incomplete:gaps",
    "dropout": "optpolicy.inference.scenarios.incomplete:dropout",
    "rare_harm_missing": "optpolicy.inference.scenarios.incomplete:rare_harm_missing",
    "rare_harm_censored": "optpolicy.inference.scenarios.incomplete:rare_harm_censored",
    "censored": "optpolicy.inference.scenarios.incomplete:censored",
    "competing": "optpolicy.inference.scenarios.incomplete:competing",
    "few_treated_clusters": "optpolicy.inference.scenarios.clusters:few_treated_clusters",
    "log_normal_clusters": "optpolicy.inference.scenarios.clusters:log_normal_clusters",
    "weighted_clusters": "optpolicy.inference.scenarios.clusters:weighted_clusters",
    "confounding_clusters": "optpolicy.inference.scenarios.clusters:confounding_clusters",
    "learned_score": "optpolicy.inference.scenarios.learned:LearnedScore",
}


def load_scenario(name: str, **options: float) -> Scenario:
    """Return the scenario of this name."""
    return resolve(name, SCENARIOS, "scenario")(**options)
