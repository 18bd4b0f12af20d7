"""One simulated trial: what is said of the deployed rule, and what is true of it."""

from typing import Any

import numpy as np

from optpolicy.experiments.coverage.baselines import fit_on_half
from optpolicy.experiments.decisions.populations import population
from optpolicy.inference.decisions.assessments import Assessor
from optpolicy.inference.decisions.caps import Cap
from optpolicy.inference.decisions.recommend import decide
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.listed.catalogue import ListedCatalogue
from optpolicy.inference.listed.evidence import listed_evidence

_NO_GAIN = 1e-9  # rounding


def deployed(
    design: str, rows: int, draws: int, alpha: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return each method's interval, judged against the truth about its own rule.

    The recommendation has its two rows only in the trials that make one.
    """
    people, evidence = population(design), _evidence(design, rows, draws, rng)
    catalogue, z = evidence.catalogue, evidence.student.pointwise(alpha / 2)
    fitted, made = catalogue.policy(evidence.best), decide(Assessor(evidence, alpha))
    found = {
        "hybrid": (fitted, made.fitted.outcomes[1].interval),
        "wald": (fitted, evidence.fitted.estimate(1).envelope(z)),
        "sample_split": fit_on_half(evidence.scores, catalogue.contexts, people.rules, alpha, rng),
    }
    if (advised := made.recommended) and advised.policy is not None:
        rule, one = catalogue.policy(advised.policy), OnePolicy(evidence.scores, advised.picks)
        found["recommended"] = rule, advised.outcomes[1].interval
        found["recommended_wald"] = rule, one.estimate(1).envelope(z)
    return [
        {
            "method": method,
            "covered": interval.covers(people.value(rule)[1]),
            "width": interval.width,
        }
        for method, (rule, interval) in found.items()
    ]


def capped(
    design: str, rows: int, draws: int, alpha: float, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Return what each method's rule truly does. Without one, all stay in the first arm."""
    people, evidence = population(design), _evidence(design, rows, draws, rng)
    cap, (values, harms) = (
        Cap(1, people.cap, people.sign),
        (own.means for own in evidence.estimates),
    )
    made, seems_met = (
        decide(Assessor(evidence, alpha), [cap], usual=0),
        cap.met_by(cap.sign * harms),
    )
    policies = {
        "recommended": made.recommended.policy if made.recommended else None,
        "certified": made.best_certified.policy if made.best_certified else None,
        "plug_in": int(np.where(seems_met, values, -np.inf).argmax()) if seems_met.any() else None,
    }
    base, found = people.value(evidence.catalogue.policy(0))[0], []
    possible = people.best - base if people.best - base > _NO_GAIN else np.nan
    for method, policy in policies.items():
        value, harm = people.value(evidence.catalogue.policy(policy or 0))
        found.append(
            {
                "method": method,
                "broken": policy is not None and bool(cap.sign * harm > cap.limit),
                "treats": bool(policy),
                "lost": float(
                    np.maximum(people.best - value, 0) / possible
                ),  # breaking earns nothing
            }
        )
    return found


def _evidence(
    design: str, rows: int, draws: int, rng: np.random.Generator
) -> Evidence[ListedCatalogue]:
    people = population(design)
    return listed_evidence(
        *people.trial(rows, rng), people.rules, rng=rng, draws=draws, repeated=True
    )
