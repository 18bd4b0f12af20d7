"""Every limit against docs/methods/monitoring.md, worked unit by unit and rule by rule."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq

from optpolicy.bandits.resumable import Units
from optpolicy.live.monitoring import intervals
from optpolicy.live.monitoring.bets import bets, penalty
from optpolicy.live.monitoring.caps import ScaledCaps
from optpolicy.live.monitoring.guardrail import Guardrail
from optpolicy.live.monitoring.wealth import CAPPED_GAIN, DOWN, UP, Wealth
from optpolicy.policies.registry import POLICY_CLASSES
from optpolicy.rules.tree import Leaf

ALPHA = 0.1
BETS = 0.8 * np.minimum(2.5 ** -np.arange(8) / 3, 0.2)
CENTRES = np.array([0.35, 0.25])


class ByHand:
    def __init__(self, shop, size):
        self.shop, self.units = shop, Units(*shop.batch(size, np.random.default_rng(0)))
        self.chances = self.units.probabilities[np.arange(size), self.units.actions]
        self.leaders = [Leaf(1), max(shop.rules, key=lambda rule: shop.truth(rule)[0])]
        self.wealth = Wealth.empty(shop.policies, 2, 2).plus(self.units, CENTRES, self.leaders)

    def logs(self, rule, outcome, sign, over=None):
        """Return each bet's log wealth, and the mean that it is centred on."""
        units = self.units
        played = (rule.predict(units.contexts) == units.actions).astype(int)
        if over:
            played -= over.predict(units.contexts) == units.actions
        scores = played * (units.outcomes[:, outcome] - CENTRES[outcome]) / self.chances
        return np.log1p(sign * BETS[:, None] * scores).sum(axis=1), 0 if over else CENTRES[outcome]

    def root(self, logs, chance):
        bet_sums = BETS * len(self.units.actions)
        crossing = np.log(8 / chance)
        return brentq(lambda v: np.logaddexp.reduce(logs - v * bet_sums) - crossing, -9, 9)

    def end(self, rule, outcome, sign, chance, over=None):
        logs, centre = self.logs(rule, outcome, sign, over)
        return centre + sign * self.root(logs, chance)

    def interval(self, rule, chance, over=None):
        return np.array([[self.end(rule, k, s, chance, over) for s in (1, -1)] for k in (0, 1)])


@pytest.fixture(scope="module")
def hand(make_shop):
    return ByHand(make_shop(), 3000)


def test_an_arm_pays_half_of_alpha_for_each_end(hand):
    expected = hand.interval(Leaf(2), ALPHA / 2)
    assert intervals.of_arm(hand.wealth, 2, ALPHA) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("over", [None, 0, 2])
def test_a_chosen_rule_also_pays_its_weight(hand, over):
    other = None if over is None else Leaf(over)
    for rule, weight in ((Leaf(1), 1 / 2 / 3), (hand.leaders[1], 1 / 2 / 39)):
        expected = hand.interval(rule, ALPHA / 2 * weight, other)
        found = intervals.of_rule(hand.wealth, rule, ALPHA, over)
        assert found == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("name", POLICY_CLASSES)
def test_the_weights_of_distinct_rules_sum_to_at_most_one(make_shop, name):
    shop = make_shop(name)
    weights = {rule: np.exp(-penalty(rule, shop.policies)) for rule in shop.rules}
    assert 0.5 < sum(weights.values()) <= 1


def test_trees_have_three_tiers(make_shop):
    shop = make_shop("tree")
    weights = {round(np.exp(penalty(rule, shop.policies))) for rule in shop.rules}
    assert weights == {3 * 3, 3 * 39, 3 * (39 + 6 * 39**2)}


@pytest.mark.parametrize(("nudge", "count"), [(0.999, 3), (1.001, 2)])
def test_the_best_rules_range_spans_the_plausible_rules(hand, nudge, count):
    """α is set so that the third most plausible rule just stays, or just goes."""
    leader = hand.leaders[1]
    losses = {rule: np.exp(hand.logs(rule, 0, -1, leader)[0]).mean() for rule in hand.shop.rules}
    ranked = sorted(losses, key=losses.get)
    alpha = nudge * 2 / (0.3 * losses[ranked[2]])
    spans = np.array([hand.interval(rule, 0.7 * alpha / 2) for rule in ranked[:3]])
    assert spans[2, 1, 0] < spans[:2, 1, 0].min() or spans[2, 1, 1] > spans[:2, 1, 1].max()
    expected = np.column_stack([spans[:count, :, 0].min(axis=0), spans[:count, :, 1].max(axis=0)])
    expected[0, 0] = hand.end(leader, 0, 1, alpha / 2 / 78)
    assert intervals.of_best(hand.wealth, leader, alpha) == pytest.approx(expected, abs=1e-7)


def test_the_oracle_finds_the_convex_hulls_range(hand, monkeypatch):
    """By duality, the search ends at the best mixture of rules that passes every bet's screen."""
    from scipy.optimize import linprog

    rules, leader, size = hand.shop.rules, hand.wealth.leader, len(hand.units.actions)
    losses = np.array([hand.logs(rule, 0, -1, hand.leaders[1])[0] for rule in rules])
    level, screen = np.log(16 / (0.7 * ALPHA)), np.full(8, np.log(16 / (0.3 * ALPHA)))
    expected = []
    for sign in (1, -1):
        bet = ((hand.logs(leader, 1, sign)[0] - level) / BETS).argmax()
        logs = [hand.logs(rule, 1, sign)[0][bet] for rule in rules]
        least = linprog(logs, losses.T, screen, np.ones((1, len(rules))), [1]).fun
        expected.append(CENTRES[1] + sign * (least - level) / (BETS[bet] * size))
    listed = intervals.of_best(hand.wealth, leader, ALPHA)
    monkeypatch.setattr(intervals, "MOST_LISTED", 0)
    found = intervals.of_best(hand.wealth, leader, ALPHA)
    assert found[1] == pytest.approx(expected, abs=1e-4)
    assert found[1, 0] < listed[1, 0] < listed[1, 1] < found[1, 1]


@pytest.mark.parametrize(("margins", "narrowed"), [([0.03, 0.02], False), ([0.2, 0.02], True)])
def test_the_guardrail_spends_delta_in_thirds(hand, margins, narrowed):
    """There is a cap on the harm, and a floor on the reward."""
    signs = np.array([1, -1])
    caps = ScaledCaps([1, 0], signs, signs * [0.37, 0.2], np.array(margins))
    guardrail = Guardrail(hand.wealth, caps, epsilon=0.01, delta=ALPHA, width=1)
    rules, chances = hand.shop.rules, ALPHA / 3 / np.array([6] * 3 + [78] * 36)
    pairs, sides = list(zip(rules, chances, strict=True)), [(1, 1), (0, -1)]
    upper = np.array(
        [[s * hand.end(r, k, -s, chance / 2) for k, s in sides] for r, chance in pairs]
    )
    lower = np.array([[s * hand.end(r, k, s, ALPHA / 3 / 2) for k, s in sides] for r in rules])
    limits = guardrail.limits(caps.facing(hand.wealth.listed([1, 0])), hand.wealth.bet_sums)
    assert np.array(limits) == pytest.approx(np.array([lower.T, upper.T]), abs=1e-7)

    safe = (upper <= caps.limits).all(axis=1)
    assert [guardrail._is_safe(rule) for rule in rules] == safe.tolist()
    reach = min(((caps.limits - upper) / margins).min(axis=1).max() / 2, 1)
    loose = np.array([[s * hand.end(r, k, -s, ALPHA / 2) for k, s in sides] for r in rules])
    shown = (loose <= caps.limits).all(axis=1)
    rivals = np.flatnonzero(shown | (lower <= caps.limits - reach * caps.margins).all(axis=1))
    strongest = np.min([hand.logs(rules[k], 0, -1, Leaf(1))[0] for k in rivals], axis=0)
    gaps = {
        rule: -hand.root(hand.logs(rule, 0, 1, Leaf(1))[0] + strongest, chance)
        for (rule, chance), kept in zip(pairs, safe, strict=True)
        if kept
    }
    guardrail.look(hand.wealth)
    assert 0 < len(gaps) < len(rivals) < 39
    assert guardrail.narrowed == narrowed == (reach < 1)
    assert guardrail.rule == min(gaps, key=gaps.get)
    assert guardrail.certified_epsilon == pytest.approx(min(gaps.values()), abs=1e-7)


def test_a_sidelined_arm_does_not_tilt_the_others_intervals_to_the_early_days(make_shop):
    shop, rng = make_shop(covariates=False), np.random.default_rng(0)
    wealth = Wealth.empty(shop.policies, 1, 1)
    for size, least, rate in [(2000, 1 / 3, 0.6), (18_000, 1 / 96, 0.1)]:
        chances = np.array([0.5 - least / 2] * 2 + [least])
        arms = rng.choice(3, size, p=chances)
        clicks = rng.binomial(1, np.where(arms == 2, 0.01, rate))[:, None].astype(float)
        units = Units(np.zeros((size, 0), int), np.tile(chances, (size, 1)), least, arms, clicks)
        wealth = wealth.plus(units, np.array([0.2]), [Leaf(0)])
    for low, high in (
        intervals.of_arm(wealth, 0, ALPHA)[0],
        intervals.of_best(wealth, Leaf(0), ALPHA)[0],
    ):
        assert 0.12 < low < 0.15 < high < 0.18
    assert intervals.of_arm(wealth, 2, ALPHA)[0, 1] < 0.04


@pytest.mark.parametrize(
    ("unknown", "least", "swing"),
    [((), 0.2, 0), ((0,), 0.2, 0), ((1,), 0.2, 0), ((), 0.2, 1), ((), 0.011, 1)],
)
def test_one_unit_cannot_gain_on_the_truth_in_expectation(make_shop, unknown, least, swing):
    """The exact mean over context, action and outcome, also if all 0s or all 1s go missing.

    The last cases shift each context's centre, and sideline an arm.
    """
    shop, chances = make_shop(), np.array([least, 0.7 - least, 0.3])
    floors = [least, least, *[1] * 6]
    sizes = 0.8 * np.minimum(2.5 ** -np.arange(8) / 3, floors)
    np.testing.assert_allclose(bets(3, least), sizes)
    leader, values = shop.rules[9], np.array([shop.truth(rule)[0] for rule in shop.rules])
    gains, own, pairs = values - shop.truth(leader)[0], 0, 0
    for row, action, y in product(range(12), range(3), (0, 1)):
        mean = shop.means[row, action, 0]
        weight = chances[action] * (mean if y else 1 - mean) / 12
        seen = np.array([[np.nan if y in unknown else y]])
        units = Units(shop.contexts[[row]], chances[None], least, np.array([action]), seen)
        units = replace(units, shifts=swing * np.cos([row]))
        wealth = Wealth.empty(shop.policies, 1, 2).plus(units, np.array([0.9]), [leader] * 2)
        value, gain = wealth.listed([0, CAPPED_GAIN])
        own += weight * np.exp(value - values[:, None, None] * [sizes, -sizes])
        both = gain[:, None, UP] + gain[None, :, DOWN]
        pairs += weight * np.exp(both - (gains[:, None] - gains)[..., None] * sizes)
    assert 1 - 1e-3 < own.max() <= 1
    assert 1 - 1e-3 < pairs.max() <= 1 + 1e-12
