"""The stopping rule for a listed class: one e-process for the leader against each rival.

For a pair (π, π′), a batch's estimate D = Σ w r of V(π) − V(π′), and a bet λ ≥ 0 that is fixed
once the counts are known, exp(λ(D + ε) − λ²·penalty) has mean at most 1 if V(π′) ≥ V(π) + ε. The
e-process multiplies these over the batches, and averages over guesses of the gap, which set the
bets. It starts with an even share of δ, and gains more whenever π is named a nominee.
docs/methods/learners.md has the proof.
"""

from dataclasses import dataclass

import numpy as np

from optpolicy.bandits.betting.sequences import curvature
from optpolicy.bandits.learner import Batch, StoppingRule
from optpolicy.bandits.problem import Problem
from optpolicy.bandits.stopping.contrasts import CellModel, Contrasts, LinearModel, Round, Terms
from optpolicy.bandits.stopping.rewards import Moments
from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.policies.finite import TablePolicy

# Guesses of gap + ε, in standard errors of one sample for each unknown. The prior is flat in the
# logarithm over the usual sizes, with a share spread evenly over all orders of magnitude.
_EFFECTS = 4 * 2 ** (-np.arange(48) / 2)
_USUAL = 1 / ((1 + (0.07 / _EFFECTS) ** 2) * (1 + (_EFFECTS / 1.5) ** 4))
_LOG_PRIOR = np.log(0.8 * _USUAL / _USUAL.sum() + 0.2 / len(_EFFECTS))

_EVEN_SHARE = 0.3  # of δ; with many ties no nominee wins, and this then costs under a tenth more
_NOMINEE_SHARE = 0.3  # times the square of the weight unspent, which then lasts for any run
_NAMING_GROWTH = 1.9  # of the samples between namings: once for each batch that doubles them
_GUESS_SPREAD = 0.6  # of a nominee's guesses, in the logarithm: about the error of an early gap

SAMPLES_PER_CELL = 5  # a cell is then left empty in under 1% of batches
# A run overshoots its stop by about 2%, and takes a number of batches logarithmic in its samples.
_LEAST_GROWTH, _MOST_GROWTH, _SHARE_OF_REMAINDER = 0.04, 1.0, 0.3


def next_size(samples: int, remaining: float, most_growth: float) -> float:
    """Return a batch size that grows geometrically, and shrinks as the end comes into sight."""
    wanted = _SHARE_OF_REMAINDER * remaining
    return min(max(wanted, _LEAST_GROWTH * samples), most_growth * samples)


@dataclass(frozen=True, eq=False)
class _Naming:
    """A nominee with its share of δ, and every policy's value and each cell's count till then."""

    nominee: int
    weight: float
    values: FloatArray
    counts: FloatArray


class ListedRule(StoppingRule):
    """Stops once the leader has refuted "this rival is better by more than ε" for every rival.

    It is valid for any way of choosing actions that fixes a batch's size and probabilities before
    the batch. `rivals` are the policies not yet refuted, as rows of `table`, which holds the
    distinct policies.
    """

    def __init__(self, problem: Problem, *, delta: float, epsilon: float) -> None:
        self.problem, self._epsilon = problem, epsilon / problem.width
        table = problem.listed("pairwise stopping")
        self._indices = np.sort(
            np.unique(_model(problem, table).signatures, axis=0, return_index=True)[1]
        )
        self.table = table[self._indices]
        self.model = _model(problem, self.table)
        self._threshold = -np.log(delta)
        self._history: list[tuple[Round, _Naming | None]] = []
        self._unspent, self._named_at = 1 - _EVEN_SHARE, 0
        self.seen = Moments(*np.zeros((3, len(problem.weights), problem.actions)))
        self._fit()
        self._restart(0)

    @property
    def stopped(self) -> bool:
        """Whether the leader is certified."""
        return len(self.rivals) == 0

    @property
    def samples(self) -> int:
        """The number of samples observed."""
        return int(self.seen.counts.sum())

    def recommend(self) -> TablePolicy:
        """Return the leader, the policy with the best estimated value."""
        return TablePolicy(int(self._indices[self._leader]), self.table[self._leader])

    def observe(self, batch: Batch) -> None:
        """Add a batch's evidence. A new leader is tried on all the batches so far."""
        if self.stopped or not batch.counts.any():
            return
        seen = Moments.of(batch, self.problem)
        self._history.append((Round(seen, self._means.clip(0, 1), self.noise), self._name()))
        self.seen += seen
        self._fit()
        self._weigh(*self._history[-1])
        leader = int(self.values.argmax())
        if leader != self._leader and not self.stopped:
            self._restart(leader)

    def needs(self) -> FloatArray:
        """Return the precision 1/variance that each rival's contrast is expected still to need.

        A gap counts as no smaller than its standard error.
        """
        errors = np.sqrt(self.contrasts.variances(self.seen.counts + 0.25, self.noise))
        gaps = self.values[self._leader] - self.values[self.rivals]
        lacking = np.maximum(self._threshold - self._evidence, 1)
        return 2 * lacking / np.maximum(gaps + self._epsilon, errors) ** 2

    def batch_size(self, probabilities: FloatArray | None = None) -> int:
        """Return how many samples to draw before the next look, from these or uniformly."""
        if probabilities is None:
            probabilities = np.full(self.noise.shape, 1 / self.problem.actions)
        shares = self.problem.weights[:, None] * probabilities
        remaining = (self.needs() * self.contrasts.variances(shares, self.noise)).max()
        least = SAMPLES_PER_CELL * self.model.unknowns(shares > 0)
        return int(max(next_size(self.samples, remaining, _MOST_GROWTH), least))

    def _fit(self) -> None:
        self._means, self.noise = self.model.fit(self.seen)
        contexts = np.arange(len(self._means))
        self.values = self._means[contexts, self.table] @ self.problem.weights

    def _restart(self, leader: int) -> None:
        self._leader = leader
        self.rivals = np.delete(np.arange(len(self.table)), leader)
        self.contrasts: Contrasts = self.model.contrasts(leader, self.rivals)
        self._logs = np.tile(
            _LOG_PRIOR + np.log(_EVEN_SHARE / max(len(self.rivals), 1)), (len(self.rivals), 1)
        )
        self._evidence = _log_totals(self._logs)
        for batch, naming in self._history:
            if not self.stopped:
                self._weigh(batch, naming)

    def _name(self) -> _Naming | None:
        """Make the leader a nominee for the batches to come, if the samples have grown enough."""
        if self.samples <= _NAMING_GROWTH * self._named_at:
            return None
        weight = _NOMINEE_SHARE * self._unspent**2
        self._unspent, self._named_at = self._unspent - weight, self.samples
        return _Naming(self._leader, weight, self.values, self.seen.counts)

    def _stake(self, naming: _Naming, batch: Round, terms: Terms) -> FloatArray:
        """Return the log of the nominee's weight [rivals, guesses], put near each estimated gap."""
        errors = np.sqrt(self.contrasts.variances(naming.counts + 0.25, batch.variances))
        margins = naming.values[naming.nominee] - naming.values[self.rivals] + self._epsilon
        guesses = terms.unit[:, None] * _EFFECTS
        logs = -((np.log(guesses / np.maximum(margins, errors)[:, None]) / _GUESS_SPREAD) ** 2) / 2
        return np.log(naming.weight) + logs - _log_totals(logs)[:, None]

    def _weigh(self, batch: Round, naming: _Naming | None) -> None:
        terms = self.contrasts.terms(batch)
        if naming and naming.nominee == self._leader:
            self._logs = np.logaddexp(self._logs, self._stake(naming, batch, terms))
        self._logs += log_factors(terms, self._epsilon, self.problem.bounded)
        self._evidence = _log_totals(self._logs)
        standing = ~(self._evidence >= self._threshold)
        if not standing.all():
            self.rivals, self._logs = self.rivals[standing], self._logs[standing]
            self._evidence = self._evidence[standing]
            self.contrasts = self.model.contrasts(self._leader, self.rivals)


def _log_totals(logs: FloatArray) -> FloatArray:
    top = logs.max(axis=1)
    return top + np.log(np.exp(logs - top[:, None]).sum(axis=1))


def log_factors(terms: Terms, epsilon: float, bounded: bool) -> FloatArray:
    """Return the logarithm of the factor [rivals, guesses] by which a batch moves the evidence."""
    guesses = np.maximum(terms.unit[:, None] * _EFFECTS, epsilon)
    gains = np.maximum(guesses - terms.charge[:, None], 0)
    margin = terms.estimate[:, None] + epsilon
    known = terms.ceiling if bounded else terms.variance
    plain_bets = gains / np.where(known > 0, known, np.inf)[:, None]
    plain = plain_bets * (margin - gains / 2)
    if not bounded:
        return plain
    reach = np.maximum(terms.reach, 1e-100)[:, None]
    bets = gains / (terms.variance[:, None] + gains * reach / 0.99 + 1e-300)
    # The curvature is convex, so its chord from 0 to the largest reach bounds it in every cell.
    excess = (curvature(bets * reach) - 0.5) * terms.cubic[:, None] / reach
    adaptive = bets * (margin - bets * (terms.quadratic[:, None] / 2 + excess))
    return np.where((bets > plain_bets) & (plain_bets > 0), adaptive, plain)


def _model(problem: Problem, table: IntArray) -> CellModel | LinearModel:
    if problem.features is None:
        return CellModel(problem, table)
    return LinearModel(problem, table, problem.features)
