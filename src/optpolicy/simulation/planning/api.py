"""`optpolicy.plan`: a pilot or a guess in, the sizes of an experiment out."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from optpolicy.bandits.loop import Run
from optpolicy.common.errors import InputError
from optpolicy.common.keywords import takes
from optpolicy.common.validation import validate
from optpolicy.inference.evidence.evidence import Progress, silent
from optpolicy.pricing.ladder.instances import parse_price_test
from optpolicy.pricing.ladder.question import Question
from optpolicy.pricing.ladder.rungs import PriceLadder
from optpolicy.pricing.ladder.simulate import customers_needed
from optpolicy.pricing.ladder.simulate import warnings as doubts
from optpolicy.simulation.planning.fixed import FixedTrials
from optpolicy.simulation.planning.live import BUDGET, live_runs
from optpolicy.simulation.planning.options import PricePlan, RulePlan
from optpolicy.simulation.planning.pilot import Prospects, from_pilot, from_rates
from optpolicy.simulation.planning.result import POWER, Plan, Size, Widths, rounded
from optpolicy.tables.reader import Source

_GOAL = {"epsilon", "delta", "seed"}
_PRICE_RUNS = 21  # each takes about a tenth of a second
_MULTIPLES = (0.25, 1, 4, 16)  # of the fixed trial's size; each step would halve a plain interval


@takes(RulePlan, PricePlan)
def plan(pilot: Source | None = None, *, progress: Progress | None = None, **options: Any) -> Plan:
    """Say how many units it takes to find a rule within `epsilon` of the best, and in which way.

    Give a `pilot` with its `treatment` and `primary` outcome, or guess each arm's `rates`. For a
    price test, give `price_range` or `prices`, and guess the `demand`. A mistake in the input
    raises `InputError`. docs/guide/planning.md explains each option.

    Parameters
    ----------
    pilot
        A randomised trial, as a data frame or the path of a table. Its columns are read as by
        `infer`. Beside `rates`, it gives only the covariates.
    progress
        Is called with a stage's name and the fraction of it that is done.
    **options

    Examples
    --------
    >>> import optpolicy
    >>> sizes = optpolicy.plan(rates={"control": 0.1, "offer": 0.2}, epsilon=0.05, runs=1)
    >>> sizes.fixed.samples < sizes.fixed.tied
    True

    References
    ----------
    Li, Ratliff, Nassif, Jamieson and Jain (2022), "Instance-optimal PAC algorithms for contextual
    bandits", arXiv 2207.02357: the complexity that sets a live experiment's size.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if given.keys() & {"price_range", "prices", "demand"}:
        if pilot is not None:
            raise InputError("A price test is planned from a guessed --demand, without a table.")
        return _for_prices(validate(PricePlan, given, "The plan"))
    settings = validate(RulePlan, given, "The plan")
    rng = np.random.default_rng(settings.seed)
    if pilot is None and settings.columns:
        raise InputError("Give the table that has these columns.")
    if pilot is None or settings.rates:
        prospects = from_rates(pilot, settings, rng)
    else:
        prospects = from_pilot(pilot, settings, rng)
    return _for_rules(prospects, settings, rng, progress or silent)


def _for_rules(
    prospects: Prospects, options: RulePlan, rng: np.random.Generator, progress: Progress
) -> Plan:
    epsilon, delta = options.epsilon / prospects.width, options.delta
    cases = prospects.primary, prospects.primary.tied()
    progress("Simulating fixed trials", 0.0)
    trials = FixedTrials(prospects.rules, prospects.people, [cases[0], *prospects.subsidiary], rng)
    likely, tied = (trials.sizes(case, epsilon, delta) for case in cases)
    fixed = Size.of(likely, tied, POWER)
    widths = []
    for size in (rounded(fixed.samples * each) for each in _MULTIPLES if options.subsidiary):
        found = (trials.widths(case, size, delta) for case in cases)
        widths.append(Widths(size, *(dict(zip(options.subsidiary, w, strict=True)) for w in found)))
    runs: list[Run] = []
    count = len(cases[0].means)
    tied_count = count // 2 + 1  # tied runs vary less, and take longer
    for case in (cases[0], cases[1].first(tied_count)):
        for run in live_runs(prospects.rules, prospects.people, case, epsilon, delta, rng):
            runs.append(run)
            progress("Simulating live experiments", len(runs) / (count + tied_count))
    samples = [run.samples for run in runs]
    live = Size.of(samples[:count], samples[count:])
    warnings = [*prospects.warnings, *_unfinished(runs)]
    return Plan(options.epsilon, delta, count, live, fixed, subsidiary=widths, warnings=warnings)


def _for_prices(options: PricePlan) -> Plan:
    prices = sorted(options.demand)
    guess = {"kind": "points", "prices": prices, "rates": [options.demand[p] for p in prices]}
    document = options.model_dump(include=set(Question.model_fields), exclude_unset=True)
    segments = dict.fromkeys(options.segments, guess)
    document |= {"kind": "price_test"} | ({"demands": segments} if segments else {"demand": guess})
    play = partial(customers_needed, document, **options.model_dump(include=_GOAL), budget=BUDGET)
    steered = play(runs=options.runs or _PRICE_RUNS)
    equal = play(runs=len(steered), algorithm="equal_split")
    live, even = (Size.of([run.samples for run in runs]) for runs in (steered, equal))
    warnings = [*doubts(parse_price_test(document), options.epsilon), *_unfinished(steered + equal)]
    return Plan(
        options.epsilon,
        options.delta,
        len(steered),
        live,
        equal_split=even,
        prices=PriceLadder.of(options, options.epsilon).prices.tolist(),
        warnings=warnings,
    )


def _unfinished(runs: Sequence[Run]) -> Iterator[str]:
    if count := sum(not run.stopped for run in runs):
        yield f"{count} runs were cut off at {BUDGET:,} units, so the sizes are too low."
