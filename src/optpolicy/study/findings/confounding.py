"""With estimated probabilities, the hidden confounding that the decision's claims survive."""

from optpolicy.inference.decisions.confounding import measured_strengths, survived
from optpolicy.study.findings.base import Findings
from optpolicy.study.summary import Confounding


def confounding(findings: Findings) -> Confounding:
    """Return the `strength` that the weakest claim of a gain survives, and that of the `caps`.

    `given` is the same for a given rule. Each is null if there is no such claim. The strongest
    measured covariate is the yardstick.
    """
    made, scores = findings.decision, findings.evidence.scores
    found, reference = made.recommended, findings.demands.usual or 0
    data = scores, findings.fit.probabilities
    gains, caps = {}, []
    if found:
        for arm in filter(found.beats, made.certified_arms or range(scores.arms)):
            gains[arm] = survived(found.against[arm][0].interval.low, *data, 0, found.picks, arm)
        for cap, bound in zip(findings.demands.caps, made.bounds, strict=True):
            if cap.outcome < len(scores.residuals):  # a known cost cannot be confounded
                caps.append(survived(cap.limit - bound, *data, cap.outcome, found.picks))
    given = findings.judged["given"].found if "given" in findings.judged else None
    of_given = [
        survived(given.against[arm][0].interval.low, *data, 0, given.picks, arm)
        for arm in range(scores.arms)
        if given and given.beats(arm)
    ]
    weakest = min(gains, key=lambda arm: gains[arm], default=reference)
    measured = measured_strengths(findings.fit, findings.trial.regressor_names(), weakest)
    covariate = max(measured, key=lambda name: measured[name])
    return Confounding(
        strength=gains.get(weakest),
        against=findings.trial.labels[weakest] if gains else None,
        given=min(of_given, default=None),
        caps=min(caps, default=None),
        covariate=covariate,
        covariate_strength=measured[covariate],
    )
