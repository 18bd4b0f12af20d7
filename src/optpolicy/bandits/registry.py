"""The learners by name. Each is built as `Name(problem, *, delta, epsilon, rng)`."""

LEARNERS = {
    "elimination": "optpolicy.bandits.elimination:Elimination",
    "oracle": "optpolicy.bandits.oracle:Oracle",
    "tracking": "optpolicy.bandits.tracking:Tracking",
    "uniform": "optpolicy.bandits.uniform:Uniform",
    "exp4": "optpolicy.bandits.exp4:Exp4",
    "ilovetoconbandits": "optpolicy.bandits.ilovetoconbandits:ILoveToConBandits",
}
