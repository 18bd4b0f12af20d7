"""`posterior` beside RAGE, and on ever longer lists of prices."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

import numpy as np

from optpolicy.bandits.instances import Instance, parse_instance
from optpolicy.bandits.loop import Run
from optpolicy.bandits.scoring import score
from optpolicy.common.memory import peak_mib
from optpolicy.experiments.benchmarks.measure import Comparison, example, timed
from optpolicy.experiments.benchmarks.rage import Rage
from optpolicy.experiments.labels import instance_label
from optpolicy.pricing.arm_menu import ArmMenu
from optpolicy.pricing.instances import MAX_PRICES, PricingInstance, parse_pricing
from optpolicy.pricing.menu import Menu
from optpolicy.pricing.price_menu import PriceMenu
from optpolicy.simulation.runs import simulate_run

DELTA = 0.05
# Mean samples of the code that RAGE's authors published, at this δ.
AUTHORS_RAGE = {"soare_2": 24_650, "soare_5": 788_000}
_EPSILON = 0.01
_FEW_PRICES = 100
_TURNS = 80
_BUDGET = 10**12


def against_rage(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Compare mean samples on the two instances of Soare et al., with both versions of RAGE."""
    comparisons = []
    for name, published in AUTHORS_RAGE.items():
        instance = parse_instance(example(name))
        ours = [_posterior(instance, 0, rng) for _ in range(40 * scale)]
        peak, rage = peak_mib(), Rage(instance)
        theirs = [rage.run(DELTA, rng) for _ in ours]
        our_note, their_note = (
            _describe(runs, [instance.gaps[run.recommendation] > 0 for run in runs])
            for runs in (ours, theirs)
        )
        comparisons += [
            Comparison(
                f"Posterior sampling ({instance_label(name).lower()})",
                f"{len(ours)} runs",
                "samples",
                _mean(ours),
                peak,
                peer,
                samples,
                "at most half the samples",
                f"ours {our_note}; theirs {note}",
            )
            for peer, samples, note in [
                ("RAGE, from the paper", _mean(theirs), their_note),
                ("RAGE, its authors' code", published, "a recorded figure, not run here"),
            ]
        ]
    return comparisons


def many_prices(scale: int, rng: np.random.Generator) -> list[Comparison]:
    """Compare samples and time on a long list of prices with those on a short one."""
    interval, count = parse_pricing(example("cubic_revenue")), 100_000 * scale
    few, many = interval.on_even_prices(_FEW_PRICES), interval.on_even_prices(count)
    # The two take turns, so that a change in the machine's load touches both alike.
    turns = [timed(partial(_posterior, each, _EPSILON, rng)) for each in (few, many) * _TURNS]
    short, short_seconds = zip(*turns[::2], strict=True)
    long, long_seconds = zip(*turns[1::2], strict=True)
    peak, size, peer = peak_mib(), f"{count:,} prices", f"itself on {_FEW_PRICES} prices"
    notes = [
        _describe(runs, [score(run, instance, _EPSILON)["wrong"] for run in runs])
        for runs, instance in [(long, many), (short, few)]
    ]
    by_roots, by_scan = _argmax_growth(few, many, rng)
    return [
        Comparison(
            "Posterior sampling, samples",
            size,
            "samples",
            _mean(long),
            peak,
            peer,
            _mean(short),
            "flat",
            f"ours {notes[0]}; theirs {notes[1]}",
        ),
        Comparison(
            "Posterior sampling, time",
            size,
            "seconds",
            fmean(long_seconds),
            peak,
            peer,
            fmean(short_seconds),
            "grows no faster than the argmax",
            f"a run takes {sum(long_seconds) / sum(short_seconds):.2f} times as long; its argmax "
            f"takes {by_roots:.2f} times, and an argmax by scanning {by_scan:,.0f} times",
        ),
    ]


def _posterior(
    instance: Instance | PricingInstance, epsilon: float, rng: np.random.Generator
) -> Run:
    run = simulate_run(instance, "posterior", delta=DELTA, epsilon=epsilon, budget=_BUDGET, rng=rng)
    if not run.stopped:
        raise RuntimeError("A run was censored, so the mean number of samples is unknown.")
    return run


def _mean(runs: Sequence[Run]) -> float:
    return fmean(run.samples for run in runs)


def _describe(runs: Sequence[Run], wrong: Sequence[bool]) -> str:
    error = np.std([run.samples for run in runs], ddof=1) / np.sqrt(len(runs))
    return f"± {error:,.0f} (standard error), {sum(wrong)} of {len(runs)} wrong"


def _argmax_growth(
    few: PricingInstance, many: PricingInstance, rng: np.random.Generator
) -> tuple[float, float]:
    """Return how much longer argmax queries take on the long list: by roots, and by scanning."""
    roots = [PriceMenu(each.prices, each.basis, each.noise) for each in (few, many)]
    listed = [menu.features(menu.prices.grid(MAX_PRICES)) for menu in roots]
    scans = [ArmMenu(features, np.arange(len(features)), 1.0) for features in listed]

    def growth(menus: Sequence[Menu], turns: int) -> float:
        queries = rng.standard_normal((turns, 50, len(menus[0].anchors)))
        seconds = [[timed(partial(menu.best, thetas))[1] for menu in menus] for thetas in queries]
        short, long = np.median(seconds, axis=0)
        return float(long / short)

    return growth(roots, 500), growth(scans, 5)
