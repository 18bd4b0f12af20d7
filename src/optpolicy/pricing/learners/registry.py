"""The pricing learners by name. Each is built as `Name(menu, *, delta, epsilon, rng)`."""

LEARNERS = {
    "posterior": "optpolicy.pricing.learners.posterior:Posterior",
    "thompson": "optpolicy.pricing.learners.thompson:Thompson",
    "tracking": "optpolicy.pricing.learners.tracking:PriceTracking",
    "uniform": "optpolicy.pricing.learners.uniform:UniformPrices",
    "discretised": "optpolicy.pricing.learners.discretised:Discretised",
}
