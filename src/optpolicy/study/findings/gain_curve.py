"""The gain curve of a learned score."""

import numpy as np

from optpolicy.study.findings.base import Findings
from optpolicy.study.options.rules import SCORE
from optpolicy.study.summary import GainCurve


def gain_curve(findings: Findings) -> GainCurve | None:
    """Return each rule's gain over the base arm, with a band that holds for all at once."""
    learned, evidence, costs = findings.search.learned, findings.evidence, findings.demands.costs
    if not learned or findings.study.policies != SCORE:
        return None
    base, arms, weights = learned.base, evidence.scores.arms, findings.trial.unit_weights
    costs = costs if costs is not None and np.ptp(costs) else None
    dearest = [1 - base] if arms == 2 else [] if costs is None else [int(costs.argmax())]
    rows = [base, *range(arms, len(evidence)), *dearest]
    totals = [np.bincount(evidence.catalogue.picks(row), weights, arms) for row in rows]
    shares = np.divide(totals, len(weights))
    gains, moved = evidence.band(0, base).floored[rows], np.not_equal(rows, base)
    critical = evidence.critical(findings.study.alpha / 2, 0, base)
    return GainCurve(
        base=findings.trial.labels[base],
        rows_learned_from=learned.rows_learned_from,
        rows_judged_on=len(weights),
        shares=np.delete(shares, base, axis=1).sum(axis=1).tolist(),
        costs=None if costs is None else (shares @ costs).tolist(),
        gain=(gains.means * moved).tolist(),
        low=(gains.lower(critical) * moved).tolist(),
        high=(gains.upper(critical) * moved).tolist(),
    )
