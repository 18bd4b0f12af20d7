"""The learners by name. Each is built as `Name(problem, *, delta, epsilon, rng)`."""

LEARNERS = {
    "elimination": "optpolicy.bandits.learners.elimination:Elimination",
    "oracle": "optpolicy.bandits.oracle:Oracle",
    "tracking": "optpolicy.bandits.learners.tracking:Tracking",
    "uniform": "optpolicy.bandits.learners.uniform:Uniform",
    "exp4": "optpolicy.bandits.learners.exp4:Exp4",
    "ilovetoconbandits": "optpolicy.bandits.learners.ilovetoconbandits:ILoveToConBandits",
}
