"""What a trial says of every policy in a class. Each interval is a small function of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from optpolicy.common.errors import InputError
from optpolicy.inference.evidence.bootstrap import Bootstrap, OutcomeDraws
from optpolicy.inference.evidence.catalogue import Catalogue
from optpolicy.inference.evidence.estimates import Estimates
from optpolicy.inference.evidence.kernels import Draws
from optpolicy.inference.evidence.policies import OnePolicy
from optpolicy.inference.evidence.safeguards import Safeguards
from optpolicy.inference.scores.base import Scores
from optpolicy.policies.base import Contexts
from optpolicy.policies.rule_class import RuleClass

Progress = Callable[[str, float], None]

LEAST_DRAWS = 100  # with fewer, no draw lies beyond a 1% quantile
ROUNDING = 1e-7  # in units of an outcome's typical error: means this close are tied
MOST_DIFFERENCES = 1_000_000  # policies × arms × subsidiary outcomes: about a second
_LEAST_COMPILED = 8e9  # operations: a few seconds in NumPy, against twenty for a first compilation
_PASSES = 500  # operations on each draw of each policy, nearly all of them for `joint`
_MOST_STORED = 1e9  # single-precision numbers: 4 GB
_MOST_WORK = 3e12  # multiplications: about ten minutes


@dataclass(frozen=True, eq=False)
class Band:
    """One quantity under every policy, with `copies` of sup G, its largest standardised error.

    `floored` has the errors that limits for a searched policy use: the pooled ones, and at least
    `least_error`. G is standardised by those for a difference, and else by the policy's own.
    """

    estimates: Estimates
    floored: Estimates
    least_error: float
    copies: Draws


class Evidence:
    """Every policy's `estimates` of each outcome, and one set of bootstrap draws of them all.

    `contexts` are the rows' bins, from the grid of `rules`. Policies are rows of the `catalogue`,
    and `best` is the fitted one. `progress` is told of each stage, and of how much is done.
    A small problem waits for the compiler only if it is one of many, `repeated`.
    """

    def __init__(
        self,
        scores: Scores,
        contexts: Contexts,
        rules: RuleClass,
        *,
        rng: np.random.Generator,
        draws: int = 1000,
        progress: Progress | None = None,
        repeated: bool = False,
    ) -> None:
        work = _checked_work(scores, contexts, rules, draws)
        self.scores, self.progress = scores, progress or (lambda stage, fraction: None)
        self.progress("Listing policies", 0.0)
        self.catalogue = Catalogue(rules, contexts, scores, repeated or work > _LEAST_COMPILED)
        self.student = self.catalogue.student
        self.bootstrap = Bootstrap(self.catalogue, draws, rng, partial(self.progress, "Bootstrap"))
        self.progress("Comparing policies", 0.0)
        self.estimates = [self.catalogue.estimate(k) for k in range(scores.outcomes)]
        self.primary = self.bootstrap.outcome(0)
        means = self.estimates[0].means
        self.best = int(np.argmax(means >= means.max() - ROUNDING * self.primary.unit))
        self._held = {0: self.primary}
        self._bands: dict[tuple[int, int | None], Band] = {}

    def __len__(self) -> int:
        return len(self.catalogue)

    @cached_property
    def fitted(self) -> OnePolicy:
        """The policy with the best mean primary score."""
        return OnePolicy(self.scores, self.catalogue.picks(self.best))

    @cached_property
    def safeguards(self) -> Safeguards:
        """What keeps a difference in the primary outcome from being trusted too soon."""
        return Safeguards.of(self.catalogue, self.scores.rewards(0), self.primary)

    @cached_property
    def top(self) -> Draws:
        """Copies of the largest error of the primary outcome, not standardised."""
        return self.primary.largest(np.ones(len(self), np.float32))

    def draws(self, outcome: int) -> OutcomeDraws:
        """Return one outcome's draws. They are large, so only the last asked for are kept."""
        if outcome not in self._held:
            self._held = {0: self.primary}
            self._held[outcome] = self.bootstrap.outcome(outcome)
        return self._held[outcome]

    def band(self, outcome: int, against: int | None = None) -> Band:
        """Return the band of an outcome, or of its difference from one arm for all."""
        if (outcome, against) not in self._bands:
            self._bands[outcome, against] = self._band(outcome, against)
        return self._bands[outcome, against]

    def critical(self, level: float, outcome: int, against: int | None = None) -> float:
        """Return the t that some policy's standardised error exceeds with chance `level`."""
        if not self._drawn(outcome, against):
            return self.student.pointwise(level / len(self))
        return self.student.supremum(self.band(outcome, against).copies, level, len(self))

    def floored(self, one: OnePolicy, outcome: int, against: int | None = None) -> Estimates:
        """Return one policy's estimate, with the error that the band gives it."""
        estimate = one.estimate(outcome, against)
        if against is not None and (one.picks == against).all():
            return estimate
        least = self.band(outcome, against).least_error if self._drawn(outcome, against) else 0
        return estimate.floored(one.pooled_errors(outcome, against).clip(least))

    def _drawn(self, outcome: int, against: int | None) -> bool:
        """Whether a band is worth its pass over the class. If not, Bonferroni's value serves."""
        differences = len(self) * self.scores.arms * (self.scores.outcomes - 1)
        return against is None or outcome == 0 or differences <= MOST_DIFFERENCES

    def _band(self, outcome: int, against: int | None) -> Band:
        catalogue, draws = self.catalogue, self.draws(outcome)
        pooled = catalogue.pooled_errors(outcome, against)
        if against is None:
            own = self.estimates[outcome]
            return Band(own, own.floored(pooled), 0.0, draws.largest(draws.weights(own.errors)))
        own = catalogue.estimate(outcome, against)
        least = (
            Safeguards.of(catalogue, self.scores.rewards(outcome), draws).floor ** 0.5 * draws.unit
        )
        floored = own.floored(pooled.clip(least))
        return Band(own, floored, least, draws.largest(draws.weights(floored.errors), against))


def _checked_work(scores: Scores, contexts: Contexts, rules: RuleClass, draws: int) -> float:
    """Refuse what cannot be done. Return about how many operations NumPy alone would need."""
    if draws < LEAST_DRAWS:
        raise InputError(f"The bootstrap needs at least {LEAST_DRAWS} draws (got {draws}).")
    if not isinstance(rules, RuleClass):
        raise InputError("Intervals need a class that can list its policies: subclass RuleClass.")
    bins = [covariate.bins for covariate in rules.grid.covariates]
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
