"""`optpolicy.plan`: a pilot or a guess in, the sizes of an experiment out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any, cast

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
from optpolicy.simulation.planning.learned import LearnedTrials
from optpolicy.simulation.planning.live import BUDGET, live_runs
from optpolicy.simulation.planning.options import (
    GuessedPlan,
    PilotPlan,
    PlanOptions,
    PricePlan,
    RulePlan,
)
from optpolicy.simulation.planning.pilot import from_pilot
from optpolicy.simulation.planning.prospects import Prospects, from_rates, listed_class
from optpolicy.simulation.planning.result import POWER, LearningPoint, Plan, Size, Widths, rounded
from optpolicy.study.api import open_study
from optpolicy.study.options.rules import SCORE
from optpolicy.tables.reader import Source

_GOAL = {"epsilon", "delta", "seed"}
_OF_A_PILOT = PilotPlan.model_fields.keys() - GuessedPlan.model_fields.keys()
_PRICE_RUNS = 21  # each takes about a tenth of a second
_MULTIPLES = (0.25, 1, 4, 16)  # of the fixed trial's size; each step would halve a plain interval


@takes(PlanOptions)
def plan(
    pilot: Source | None = None,
    *,
    study: str | PathLike[str] | None = None,
    trust_model: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Plan:
    """Say how many units it takes to find a rule within `epsilon` of the best, and in which way.

    Give a `pilot` with its `treatment` and `primary` outcome, or guess each arm's `rates`. For a
    price test, give `price_range` or `prices`, and guess the `demand`. A mistake in the input
    raises `InputError`. docs/guide/planning.md explains each option.

    Parameters
    ----------
    pilot
        A trial, as a data frame or the path of a table. It is read as by `infer`. Beside `rates`,
        it gives only the covariates.
    study, trust_model
        A study file of `infer`, which keywords override, and whether it may name code.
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
        if pilot is not None or study:
            raise InputError("A price test is planned from a guessed --demand, without a table.")
        return _for_prices(validate(PricePlan, given, "The plan"))
    progress = progress or silent
    if "rates" in given:
        if piloted := ["study"] * bool(study) + sorted(given.keys() & _OF_A_PILOT):
            raise InputError(
                f"Rates stand in for a pilot, which {piloted[0]} needs; give only one."
            )
        guesses = validate(GuessedPlan, given, "The plan")
        rng = np.random.default_rng(guesses.seed)
        return _for_rules(from_rates(pilot, guesses, rng), guesses, rng, progress)
    if not study and not given.keys() >= {"treatment", "primary"}:
        raise InputError("Name the pilot's --treatment and --primary, or guess --rates.")
    if "epsilon" not in given:
        raise InputError("Give --epsilon, the loss against the best rule that you accept.")
    pilot, opened = open_study(pilot, study, trust_model, given, PilotPlan)
    settings = cast(PilotPlan, opened)
    if "delta" not in given:
        settings = settings.model_copy(update={"delta": settings.alpha})
    rng = np.random.default_rng(settings.seed)
    progress("Fitting the pilot", 0.0)
    prospects = from_pilot(pilot, settings, rng)
    if study and "policies" not in settings.model_fields_set:
        prospects.warnings.append(
            "This plans for stumps. For what infer does, add --policies auto."
        )
    return _for_rules(prospects, settings, rng, progress)


def _for_rules(
    prospects: Prospects, options: RulePlan, rng: np.random.Generator, progress: Progress
) -> Plan:
    found = _fixed(prospects, options, rng, progress)
    if isinstance(live := prospects.live, str):
        return replace(found, warnings=prospects.warnings, no_live=live)
    runs: list[Run] = []
    count, epsilon = len(live.truths.means), options.epsilon / prospects.width
    tied_count = count // 2 + 1  # tied runs vary less, and take longer
    for case in (live.truths, live.truths.tied().first(tied_count)):
        for run in live_runs(live.rules, live.people, case, epsilon, options.delta, rng):
            runs.append(run)
            progress("Simulating live experiments", len(runs) / (count + tied_count))
    samples, warnings = [run.samples for run in runs], [*prospects.warnings, *_unfinished(runs)]
    size = Size.of(samples[:count], samples[count:])
    return replace(found, runs=count, live=size, warnings=warnings)


def _fixed(
    prospects: Prospects, options: RulePlan, rng: np.random.Generator, progress: Progress
) -> Plan:
    """Return the plan of the fixed trial alone."""
    progress("Simulating fixed trials", 0.0)
    learner = LearnedTrials(prospects, options, rng)
    learning: list[LearningPoint] = []
    epsilon, is_learned = options.epsilon / prospects.width, learner.applies()
    cases, others = (prospects.primary, prospects.primary.tied()), prospects.subsidiary
    others = {} if is_learned and options.policies == SCORE else others  # it lists no class
    if others or not is_learned:
        rules = listed_class(prospects.people, cases[0].means.shape[2], options, is_learned)
        outcomes, share = [cases[0], *others.values()], options.min_leaf_share
        trials = FixedTrials(rules, prospects.people, outcomes, rng, prospects.design, share)
    if is_learned:
        fixed, learning = learner.plan(progress)
    else:
        likely, tied = (trials.sizes(case, epsilon, options.delta) for case in cases)
        fixed = Size.of(likely, tied, POWER)
    level = options.delta / (len(others) if getattr(options, "simultaneous", 0) and others else 1)
    widths = []
    for size in (rounded(fixed.samples * each) for each in _MULTIPLES if others):
        found = (trials.widths(case, size, level) for case in cases)
        widths.append(Widths(size, *(dict(zip(others, w, strict=True)) for w in found)))
    return Plan(
        options.epsilon, options.delta, 0, None, fixed, subsidiary=widths, learning=learning
    )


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
