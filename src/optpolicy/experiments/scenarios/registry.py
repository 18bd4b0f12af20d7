"""The scenarios by name. Each entry, or a user's `module:Name`, is called to make one."""

from optpolicy.common.registry import resolve
from optpolicy.inference.scenarios.base import Scenario

SCENARIOS = {
    "non_unique": "optpolicy.experiments.scenarios.talk:non_unique",
    "no_margin": "optpolicy.experiments.scenarios.talk:no_margin",
    "margin": "optpolicy.experiments.scenarios.talk:margin",
    "margin_of_order": "optpolicy.experiments.scenarios.talk:margin_of_order",
    "three_dimensional": "optpolicy.experiments.scenarios.box:ThreeDimensional",
    "clear_optimum": "optpolicy.experiments.scenarios.stress:clear_optimum",
    "no_effect": "optpolicy.experiments.scenarios.stress:no_effect",
    "harm_only": "optpolicy.experiments.scenarios.stress:harm_only",
    "tied_arms": "optpolicy.experiments.scenarios.stress:tied_arms",
    "rare_harm": "optpolicy.experiments.scenarios.stress:rare_harm",
    "log_normal": "optpolicy.experiments.scenarios.stress:log_normal",
    "log_normal_cost": "optpolicy.experiments.scenarios.stress:log_normal_cost",
    "clustered": "optpolicy.experiments.scenarios.stress:clustered",
    "confounded": "optpolicy.experiments.scenarios.stress:confounded",
    "wrong_model": "optpolicy.experiments.scenarios.stress:wrong_model",
    "poor_overlap": "optpolicy.experiments.scenarios.stress:poor_overlap",
    "rare_under_the_rule": "optpolicy.experiments.scenarios.practice:rare_under_the_rule",
    "interacting_confounders": "optpolicy.experiments.scenarios.practice:interacting_confounders",
    "many_sites": "optpolicy.experiments.scenarios.practice:many_sites",
    "adjusted": "optpolicy.experiments.scenarios.practice:adjusted",
    "propensity_model": "optpolicy.experiments.scenarios.practice:propensity_model",
    "factorial": "optpolicy.experiments.scenarios.practice:factorial",
    "few_buyers": "optpolicy.experiments.scenarios.stress:few_buyers",
    "uneven_costs": "optpolicy.experiments.scenarios.stress:uneven_costs",
    "narrow_winner": "optpolicy.experiments.scenarios.stress:narrow_winner",
    "gaps": "optpolicy.experiments.scenarios.incomplete:gaps",
    "dropout": "optpolicy.experiments.scenarios.incomplete:dropout",
    "rare_harm_missing": "optpolicy.experiments.scenarios.incomplete:rare_harm_missing",
    "rare_harm_censored": "optpolicy.experiments.scenarios.incomplete:rare_harm_censored",
    "censored": "optpolicy.experiments.scenarios.incomplete:censored",
    "competing": "optpolicy.experiments.scenarios.incomplete:competing",
    "few_treated_clusters": "optpolicy.experiments.scenarios.clusters:few_treated_clusters",
    "log_normal_clusters": "optpolicy.experiments.scenarios.clusters:log_normal_clusters",
    "weighted_clusters": "optpolicy.experiments.scenarios.clusters:weighted_clusters",
    "confounding_clusters": "optpolicy.experiments.scenarios.clusters:confounding_clusters",
}


def load_scenario(name: str, **options: float) -> Scenario:
    """Return the scenario of this name."""
    return resolve(name, SCENARIOS, "scenario")(**options)
