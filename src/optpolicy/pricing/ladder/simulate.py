"""Set a learner loose on a price test's instance."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from optpolicy.bandits.loop import Run, run
from optpolicy.bandits.problem import check_goal
from optpolicy.bandits.scoring import exceeds
from optpolicy.common.errors import InputError
from optpolicy.common.registry import resolve
from optpolicy.pricing.ladder.instances import PriceTestInstance, parse_price_test
from optpolicy.pricing.ladder.learner import LadderLearner
from optpolicy.pricing.ladder.registry import LEARNERS
from optpolicy.pricing.ladder.rungs import PriceLadder, check_guard

_SLACK = 1 + 1e-9  # for rounding, where a curve is flat


def prepare(
    instance: PriceTestInstance, algorithm: str, *, delta: float, epsilon: float
) -> LadderLearner:
    """Return a new learner. It reads the instance's question, and never its demand."""
    check_goal(delta, epsilon)
    check_guard(instance, epsilon)
    build = resolve(algorithm, LEARNERS, "algorithm for a price test")
    if not (isinstance(build, type) and issubclass(build, LadderLearner)):
        raise InputError(f"A price test takes {' or '.join(LEARNERS)}, and not {algorithm!r}.")
    return build(instance, delta=delta, epsilon=epsilon)


def customers_needed(
    document: dict[str, Any],
    *,
    epsilon: float,
    delta: float,
    runs: int,
    seed: int,
    budget: int,
    algorithm: str = "shape",
) -> list[Run]:
    """Return seeded runs on the instance that `document` describes."""
    instance, goal = parse_price_test(document), {"delta": delta, "epsilon": epsilon}
    streams = (np.random.default_rng([seed, index]) for index in range(runs))
    return [run(prepare(instance, algorithm, **goal), instance, budget, rng) for rng in streams]


def against_ladder(run: Run, instance: PriceTestInstance, epsilon: float) -> dict[str, Any]:
    """Return a run's `ladder_gap`, and `wrong_on_ladder`: whether its certificate is false."""
    ladder = PriceLadder.of(instance, epsilon)
    gap = instance.gap(run.recommendation, ladder.prices)
    return {"ladder_gap": gap, "wrong_on_ladder": run.stopped and exceeds(gap, ladder.epsilon, 1)}


def warnings(instance: PriceTestInstance, epsilon: float) -> Iterator[str]:
    """Yield what the true demand does to the guarantee."""
    ladder, rates = PriceLadder.of(instance, epsilon), instance.rates(instance.allowed)
    if not instance.best_profit:
        yield "Nobody buys at any price, so no price can be certified."
        return
    if not ladder.complete and (rates > _SLACK * np.minimum.accumulate(rates, axis=1)).any():
        yield "This demand rises with the price somewhere, so only the ladder's guarantee holds."
    best = instance.sizes @ instance.profits(ladder.prices).max(axis=1)
    if (hidden := 1 - best / instance.best_profit) > epsilon:
        yield (
            f"The best of the ladder's {len(ladder.prices)} prices loses {hidden:.1%} against one "
            "between them, which a run may miss. A lower guard makes the ladder finer."
        )
