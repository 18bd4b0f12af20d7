"""The learner to use in practice: each batch follows the design that the estimates call for.

Designs only steer. The guarantee comes from the stopping rule, so a few steps of a solver do.
"""

import numpy as np

from optpolicy.bandits.certified import CertifiedLearner
from optpolicy.bandits.proposals import ArmProposal, RivalProposal, TableProposal, with_floor
from optpolicy.bandits.stopping.arms import ArmRule
from optpolicy.bandits.stopping.certificate import OracleRule
from optpolicy.bandits.stopping.contrasts import Contrasts
from optpolicy.bandits.stopping.listed import SAMPLES_PER_CELL, ListedRule
from optpolicy.common.arrays import FloatArray

_STEPS, _TOLERANCE = 20, 0.02  # the gaps are estimates, so a finer design would buy nothing
_UNKNOWN_RIVALS = 0.1  # beside 1 for the known; they lie near the known, or the floor serves them
_HEDGE = 0.03  # spread over the cells in dispute, in case a gap is overestimated


class Tracking(CertifiedLearner):
    """Samples where the leader and its unrefuted rivals disagree, most for the closest."""

    def propose(self) -> TableProposal | RivalProposal | ArmProposal:
        """Return how to play the next batch. Proposing changes nothing in the learner."""
        if isinstance(self.rule, OracleRule):
            return self._through_oracle(self.rule)
        if isinstance(self.rule, ArmRule):
            return self._arms(self.rule)
        return self._listed(self.rule)

    def _arms(self, rule: ArmRule) -> ArmProposal:
        return ArmProposal(rule.batch_size(), with_floor(rule.needs()[None], rule.floors())[0])

    def _listed(self, rule: ListedRule) -> TableProposal:
        weights, actions = self.problem.weights, self.problem.actions
        design = np.full((len(weights), actions), 1 / actions)
        if rule.samples == 0:
            return TableProposal(rule.batch_size(design), design)
        design = balance(rule.contrasts, rule.needs(), weights, rule.noise)
        used = design > 0
        size = rule.batch_size(design)
        # A cell that a batch misses costs a rival that batch, so each is given a few samples.
        share = SAMPLES_PER_CELL * rule.model.unknowns(used) / used.sum()
        floors = share / np.maximum(size * weights, share * used.sum(axis=1))[:, None]
        floors = np.maximum(floors, _HEDGE / used.sum(axis=1, keepdims=True))
        return TableProposal(size, with_floor(design, used * floors))

    def _through_oracle(self, rule: OracleRule) -> RivalProposal:
        """A rival weighs as 1/gap², as in the dual, and an unknown one by its shortfall."""
        outlook, slack = rule.outlook, rule.tolerance
        known, unknown = (outlook.gaps() + slack / 2) ** -2, (outlook.shortfalls + slack) ** -2
        np.fill_diagonal(unknown, 0)
        unknown *= _UNKNOWN_RIVALS * (len(unknown) - 1) / unknown.sum(axis=1, keepdims=True)
        weights, floors = known / known.sum(), rule.floors()
        return RivalProposal(
            rule.batch_size(),
            rule.leader,
            outlook.rivals,
            weights,
            unknown,
            outlook.noise,
            floors,
            rule.benched,
        )


def balance(
    contrasts: Contrasts, needs: FloatArray, weights: FloatArray, noise: FloatArray
) -> FloatArray:
    """Return a design that nearly minimises max needs·variances.

    `weights` is the law of the contexts, and `noise` the reward variances [contexts, actions].
    """
    needs = needs / needs.max()
    shares, design = needs**2, np.full(noise.shape, 1 / noise.shape[1])
    least, best, counts = np.inf, design, weights[:, None] * design
    for _ in range(_STEPS):
        shares = np.maximum(shares / shares.sum(), 1e-30)
        design = with_floor(contrasts.demand(shares, counts, noise), 0)
        counts = weights[:, None] * design
        costs = needs * contrasts.variances(counts, noise)
        worst = costs.max()
        settled = abs(least / worst - 1) < _TOLERANCE / 4
        if worst < least:
            least, best = worst, design
        if settled and shares @ (costs / needs) > (1 - _TOLERANCE) * least * (shares @ (1 / needs)):
            break
        shares = shares * costs / worst
    return best
