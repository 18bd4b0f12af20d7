"""The parts of the talk and of our own work, with the claim that each experiment tests."""

from collections.abc import Mapping
from typing import Any

from optpolicy.pipeline.config import Config

Parts = Mapping[str, Mapping[str, str]]  # by heading, and then by experiment

TALK: Parts = {
    "The talk, part 1: finding a near-best policy in few samples": {
        "samples_against_m": "Low regret and fast identification clash.",
        "rho_against_m": "The hardness ρ of the hard instance grows in proportion to its size.",
        "optimal_design": "Where one samples matters.",
        "samples_over_yardstick": "Samples follow an instance's hardness, not the worst case.",
        "samples_against_goal": "Samples grow as log(1/δ), and level off once ε is below the gaps.",
        "error_rates": "A learner errs less often than the δ that it is allowed.",
        "frank_wolfe": "An oracle that finds the best policy is enough to compute the design.",
    },
    "The talk, part 2: a side effect under the best policy": {
        "scenarios": "The best policy may not be unique, and a side effect may be steep near it.",
        "coverage": "The one-step interval needs a margin condition, and the bands do not.",
        "two_stages": "Keeping the plausible policies, and spanning them, gives an interval.",
        "coverage_3d": "The intervals also cover with three covariates.",
        "coverage_rates": "With the margin condition, intervals shrink as 1/√n in the rows n.",
        "margin_sweep": "The one-step interval needs a margin of order above 2.",
    },
    "The talk, part 3: pricing": {
        "price_allocation": "Posterior sampling can spend its samples as the best design does.",
        "price_accuracy": "A learner can come near the lower bound for finding the best price.",
        "price_counts": "With a model of demand, the number of prices does not matter.",
    },
}
OURS: Parts = {
    "Larger classes of policies": {
        "solver_time": "The dual solver reaches classes that a general solver cannot.",
        "digits": "Adaptive sampling helps on real data.",
    },
    "Live experiments": {
        "customers": "A live experiment needs about as many customers as a well-sized trial.",
        "plain_arms": "Between plain arms, a certificate comes near the lower bound.",
        "drift": "A swing that is common to all choices breaks no certificate.",
        "anytime": "A live experiment's intervals may be read at any time.",
    },
    "Finished trials": {
        "stress": "The intervals cover where their assumptions are strained.",
        "deployed": "The side effects of the rule that was fitted can be stated at little cost.",
        "caps": "A rule that is certified to meet a cap does meet it.",
        "learned_rules": "The default rule gains where effects vary, and its intervals cover.",
        "studies": "A real trial says what the best rule achieves, and what it costs.",
        "frontier": "A real trial says how much each cap leaves to be gained.",
    },
    "More on pricing": {
        "arm_identification": "Plain Thompson sampling is slow to identify the best arm.",
        "wrong_demand": "A guarantee that rests on a model of demand fails if the model is wrong.",
        "price_tests": "A price can be certified with no assumption on demand.",
        "retail_prices": "On retail demand, a ladder of prices loses little against all prices.",
    },
    "Benchmarks": {"benchmarks": "The package is fast beside its peers."},
}
OF_THE_TALK = [experiment for claims in TALK.values() for experiment in claims]


def outline(config: Config, experiments: list[str]) -> dict[str, list[dict[str, Any]]]:
    """Return, under each heading, these experiments' claims, figures and pages."""
    parts = {
        heading: [
            {"claim": claim, "captions": section.captions(), "pages": section.pages()}
            for name, claim in claims.items()
            if name in experiments and (section := config.sections[name]).captions()
        ]
        for heading, claims in {**TALK, **OURS}.items()
    }
    return {heading: claims for heading, claims in parts.items() if claims}
