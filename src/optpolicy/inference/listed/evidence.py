"""Make the evidence for a class of rules, a learned chain, or rules that are given."""

from functools import partial

import numpy as np

from optpolicy.common.errors import InputError
from optpolicy.inference.evidence.evidence import Evidence, Progress, silent
from optpolicy.inference.listed.bootstrap import Bootstrap
from optpolicy.inference.listed.catalogue import ListedCatalogue
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.base import Contexts
from optpolicy.policies.listing import Listing

LEAST_DRAWS = 100  # with fewer, no draw lies beyond a 1% quantile
_LEAST_COMPILED = 8e9  # operations: a few seconds in NumPy, against twenty for a first compilation
_PASSES = 500  # operations on each draw of each policy, nearly all of them for `joint`
_MOST_STORED = 1e9  # single-precision numbers: 4 GB
_MOST_WORK = 3e12  # multiplications: about ten minutes


def listed_evidence(
    scores: Scores,
    contexts: Contexts,
    rules: Listing,
    *,
    rng: np.random.Generator,
    draws: int = 1000,
    progress: Progress | None = None,
    repeated: bool = False,
) -> Evidence[ListedCatalogue]:
    """Return what the scores say of these `rules`, given the rows' bins, `contexts`.

    `progress` is told of each stage, and of how much is done. A small problem waits for the
    compiler only if it is one of many, `repeated`.
    """
    work, progress = _checked_work(scores, contexts, rules, draws), progress or silent
    progress("Listing policies", 0.0)
    catalogue = ListedCatalogue(rules, contexts, scores, repeated or work > _LEAST_COMPILED)
    bootstrap = Bootstrap(catalogue, draws, rng, partial(progress, "Bootstrap"))
    return Evidence(catalogue, bootstrap.outcome, progress)


def _checked_work(scores: Scores, contexts: Contexts, rules: Listing, draws: int) -> float:
    """Refuse what cannot be done. Return about how many operations NumPy alone would need."""
    if draws < LEAST_DRAWS:
        raise InputError(f"The bootstrap needs at least {LEAST_DRAWS} draws (got {draws}).")
    if not isinstance(rules, Listing):
        raise InputError("Intervals need a class that can list its policies: subclass RuleClass.")
    bins = rules.column_bins
    if contexts.shape != (scores.rows, len(bins)) or scores.arms != rules.actions:
        raise InputError("The scores, the contexts and the policy class do not match in shape.")
    if contexts.dtype.kind != "i" or contexts.min() < 0 or (contexts.max(axis=0) >= bins).any():
        raise InputError("Contexts must be the bins that the class's grid makes of the covariates.")
    if rules.size > rules.most_listed:
        raise rules.too_large(f"inference (the limit is {rules.most_listed:,})")
    width, clusters = scores.arms * scores.outcomes, scores.clusters
    sources = min(scores.rows, rules.bins * (width + 1)) if len(rules.groups) == 1 else scores.rows
    work = draws * (len(rules.groups) * sources * width + rules.size * scores.outcomes)
    if clusters is not None:
        work += int(clusters.max()) * rules.size * (scores.arms + scores.outcomes)
    if work > _MOST_WORK or draws * (rules.bins * width + 4 * rules.piece_count) > _MOST_STORED:
        raise InputError(
            f"{draws:,} bootstrap draws of {scores.outcomes} outcomes under {rules.size:,} "
            "policies would take too long or too much memory. Use fewer draws, covariates, cuts "
            "or outcomes."
        )
    return (
        work
        + draws * rules.size * (rules.size + _PASSES * scores.outcomes)
        + _PASSES * scores.rows * width**2
    )
