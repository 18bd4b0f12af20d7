"""`optpolicy.rho`: the hardness of an instance, and the design that attains it."""

import time

from optpolicy.bandits.hardness import hardness, load_solver
from optpolicy.common.errors import InputError
from optpolicy.common.results import Result
from optpolicy.design.result import TOLERANCE
from optpolicy.pricing.hardness import SETTLED, pricing_hardness
from optpolicy.pricing.instances import PricingInstance
from optpolicy.pricing.ladder.instances import PriceTestInstance
from optpolicy.simulation.instance_files import InstanceSource, load_instance


class Hardness(Result):
    """ρ(ε) with its certificate, `lower` ≤ ρ ≤ `upper`.

    `rho` is `upper`, the cost of `design` [contexts][actions]. For a pricing instance, the design
    has one row, over `prices`. `seconds` is the time of the solve alone.
    """

    rho: float
    lower: float
    upper: float
    epsilon: float
    solver: str
    seconds: float
    design: list[list[float]]
    prices: list[float] | None
    warnings: list[str]


def rho(instance: InstanceSource, *, epsilon: float = 0.0, solver: str = "dual") -> Hardness:
    """Return ρ(ε) = min over designs p, max over π ≠ π*, of Var_p(π, π*) / max(Δ(π), ε)².

    Parameters
    ----------
    instance
        The path of an instance file, or a dictionary laid out like one.
    epsilon
        How far below the best is good enough.
    solver
        "dual" or "cvxpy".

    Examples
    --------
    >>> import optpolicy
    >>> two_arms = {
    ...     "kind": "tabular", "context_probabilities": [1], "mean_rewards": [[0, 1]],
    ...     "policies": [[0], [1]], "noise": {"kind": "gaussian", "sd": 1},
    ... }
    >>> round(optpolicy.rho(two_arms).rho, 2)
    4.0

    References
    ----------
    Li, Ratliff, Nassif, Jamieson and Jain (2022), arXiv 2207.02357: the definition of ρ.
    """
    loaded = load_instance(instance)
    if isinstance(loaded, PriceTestInstance):
        raise InputError("A price test has no basis, and so no ρ. Use simulate or plan.")
    load_solver(solver)
    start = time.perf_counter()
    if isinstance(loaded, PricingInstance):
        result = pricing_hardness(loaded, epsilon, solver)
        design, prices, tolerance = result.design, result.prices.tolist(), SETTLED
    else:
        design, prices, tolerance = hardness(loaded, epsilon, solver), None, TOLERANCE
    seconds = time.perf_counter() - start
    warnings = []
    if design.relative_gap > tolerance:
        warnings.append(
            f"The solver left its bounds {design.relative_gap:.2%} apart. Both hold, and ρ lies "
            "between them."
        )
    return Hardness(
        rho=design.upper,
        lower=design.lower,
        upper=design.upper,
        epsilon=epsilon,
        solver=solver,
        seconds=seconds,
        design=design.probabilities.tolist(),
        prices=prices,
        warnings=warnings,
    )
