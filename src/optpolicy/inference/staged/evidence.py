"""Make the evidence for learned rules. They are few, so a covariance gives their draws."""

import numpy as np

from optpolicy.inference.evidence.catalogue import OutcomeDraws
from optpolicy.inference.evidence.evidence import Evidence, Progress, silent
from optpolicy.inference.listed.bootstrap import PieceDraws
from optpolicy.inference.listed.kernels import plain
from optpolicy.inference.staged.catalogue import StagedCatalogue

_UNITS_AT_ONCE = 2**15


def staged_evidence(
    catalogue: StagedCatalogue, rng: np.random.Generator, draws: int, progress: Progress = silent
) -> Evidence[StagedCatalogue]:
    """Return the estimates, with joint normal draws of the errors of all rules in all outcomes."""
    scores, count = catalogue.scores, len(catalogue)
    spreads = [scores.rewards(k).std() or 1.0 for k in range(scores.outcomes)]
    sums = np.empty((scores.outcomes * count, len(scores.totals(np.ones(scores.rows)))), np.float32)
    for k, spread in enumerate(spreads):
        rewards = (scores.rewards(k) - scores.rewards(k).mean()) / spread
        for row in range(count):
            sums[k * count + row] = catalogue.deviations(row, catalogue.values(row, rewards))
    blocks = np.array_split(sums, -(-sums.shape[1] // _UNITS_AT_ONCE), axis=1)
    covariance = sum(own @ own.T for own in (block.astype(float) for block in blocks))
    sizes, axes = np.linalg.eigh(covariance / scores.rows)
    root = axes * np.sqrt(sizes.clip(0)) @ axes.T
    errors = (root @ rng.standard_normal((len(root), draws))).astype(np.float32)
    pairs = np.column_stack([np.arange(count), np.full(count, count)])  # each with a row of zeros

    def drawn(outcome: int) -> OutcomeDraws:
        pieces = np.pad(errors[outcome * count :][:count], ((0, 1), (0, 0)))
        unit = catalogue.student.inflation * spreads[outcome] / scores.rows**0.5
        return PieceDraws(pieces, pairs, plain, float(unit))

    return Evidence(catalogue, drawn, progress)
