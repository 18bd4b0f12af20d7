"""`optpolicy.rho`: the hardness of an instance, and the design that attains it."""

import time
from dataclasses import asdict, dataclass
from typing import Any

from optpolicy.bandits.hardness import hardness, load_solver
from optpolicy.common.errors import InputError
from optpolicy.design.result import TOLERANCE
from optpolicy.pricing.hardness import SETTLED, pricing_hardness
from optpolicy.pricing.instances import PricingInstance
from optpolicy.pricing.ladder.instances import PriceTestInstance
from optpolicy.simulation.instance_files import InstanceSource, load_instance


@dataclass(frozen=True)
class Hardness:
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

    def to_dict(self) -> dict[str, Any]:
        """Return what `optpolicy rho --json` prints."""
        return asdict(self)


def rho(instance: InstanceSource, *, epsilon: float = 0.0, solver: str = "dual") -> Hardness:
    """Return ρ(ε) = min over designs p, max over π ≠ π*, of Var_p(π, π*) / max(Δ(π), ε)².

    `instance` is the path of an instance file, or a dictionary laid out like one. `solver` is
    "dual" or "cvxpy".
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
    lower, upper = float(design.lower), float(design.upper)
    probabilities = design.probabilities.tolist()
    return Hardness(upper, lower, upper, epsilon, solver, seconds, probabilities, prices, warnings)
