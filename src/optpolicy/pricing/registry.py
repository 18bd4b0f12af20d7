"""The pricing learners by name. Each is built as `Name(menu, *, delta, epsilon, rng)`."""

LEARNERS = {
    "posterior": "optpolicy.pricing.posterior:Posterior",
    "thompson": "optpolicy.pricing.thompson:Thompson",
    "tracking": "optpolicy.pricing.tracking:Tracking",
    "uniform": "optpolicy.pricing.uniform:Uniform",
    "discretised": "optpolicy.pricing.discretised:Discretised",
}
