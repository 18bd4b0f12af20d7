"""The certificate that pays only for the few policies that it may recommend.

A nominee π̂ is named from the samples so far, and tested on later ones alone. For each of a few
bets, U(π) bounds Σ λ·(V(π) − V(π̂)) from above. The nominee's gap is at most the least g at which
Σ_j q_j·exp(g·Σλ_j − max U_j) reaches 1/(δ · its weight). Only the best policy's U must hold, so the
size of the class does not enter.
"""

import math
from dataclasses import replace

import numpy as np

from optpolicy.bandits.betting.sequences import lower_limit
from optpolicy.bandits.stopping.advantages import MOST_REACH, SCORE, SUMMARY, Advantages
from optpolicy.bandits.stopping.certificate import OracleRule
from optpolicy.bandits.stopping.evidence import BetChoices, Nominee, OracleEvidence
from optpolicy.bandits.stopping.outlook import best_bet
from optpolicy.common.arrays import FloatArray
from optpolicy.policies.base import Policy
from optpolicy.policies.leaders import priced_leader

_BET_WEIGHTS = np.array([0.1, 0.2, 0.5, 0.2])
"""q_j for the safe bet, one between, the usual one and twice that: about how often each wins.

Stored experiments replay their bets, so these may never change.
"""
_USUAL_BET = 4.5  # safe bets: the best against a rival ε worse that differs on nearly half
_MOST_NOMINEES = 4  # each widens the state, and the work of a look, by its four bets
_NAMING_GROWTH = 1.15  # of the samples between namings, so that tiny batches waste no weight
_FIRST_WEIGHT = 0.3  # then 0.18, 0.11 and so on, as several are named before one wins
_LEAST_WEIGHT = 0.01  # a nominee with less would be overtaken by a later one
_TOP_UP = 3  # a nominee is named again if it could have this many times its weight
_SIZE_PRICE = 1 / 12  # standard errors for each unit of log size; 1/10 to 1/20 do about as well
_SAMPLES_TO_EXPLORE = 100  # for each action; until then, a rival not yet found may be far apart
_FIRST_DEBT = 5  # the log-evidence that a weight, the bets' mixture and early luck usually cost
_LUCK = 12  # a batch then ends before luck of two standard errors would have stopped the run
_LEAST_GROWTH = 0.02  # a look could then save at most 2% of the samples
_MOST_GROWTH = 0.25  # so that namings need not wait; batches double while the leader is noise
_NEWTON_STEPS = 6  # each doubles the digits


class NomineeRule(OracleRule):
    """Names the leader now and then, and stops once one of the nominees is certified."""

    most_rivals = 12  # the last three or more looks' worth

    def choose(self, floors: FloatArray | float) -> BetChoices:
        """Return bets from the safe one, which suits a tie, to those that suit clear gaps.

        They follow only gaps that are sure, as bets that chase the estimates lose to steady ones.
        A rival may be noisier than the average, and would never fall if every bet were too large.
        """
        kept = np.delete(np.arange(self.problem.actions), list(self.evidence.dropped))
        floor = float(np.broadcast_to(floors, self.problem.actions)[kept].min())
        safe, best = self.tolerance / self.outlook.spread, self._best_bet(floor, errors=1)[0]
        usual = self._usual_bet(floor)
        bets = [min(safe, best), math.sqrt(safe * usual), usual, 2 * usual]
        sizes = np.minimum(bets, MOST_REACH * floor)
        choices = BetChoices(self.leader, self.outlook.model, sizes, self._nominees())
        if not self.drops:
            return choices
        challenger, challenges = self.outlook.challenge(kept, floor)
        return replace(choices, challenger=challenger, challenges=tuple(challenges.tolist()))

    def _usual_bet(self, floor: float) -> float:
        safe = self.tolerance / self.outlook.spread
        return max(_USUAL_BET * safe, self._best_bet(floor, errors=1)[0])

    def _wanted_size(self) -> float:
        """Luck moves the evidence as the root of a batch, so looks crowd together near the end."""
        lacking = self._lacking()
        size = lacking**2 / (lacking + _LUCK) / self._best_bet(1 / self.problem.actions)[1]
        most = _MOST_GROWTH if self._ripeness() >= _FIRST_WEIGHT else 1
        return min(max(size, _LEAST_GROWTH * self.samples), most * self.samples)

    def _lacking(self) -> float:
        return float(self.evidence.lacking.min(initial=self._log_odds + _FIRST_DEBT).clip(0))

    def _best_bet(self, floor: float, errors: float = 0) -> tuple[float, float]:
        """The gaps count less so many standard errors. A tied rival may not have been found yet."""
        outlook, actions = self.outlook, self.problem.actions
        unseen = outlook.spread / (1 + self.samples / (_SAMPLES_TO_EXPLORE * actions)) ** 2
        margins = self.tolerance + np.append(outlook.gaps(errors), 0)
        return best_bet(margins, np.append(outlook.variances, unseen), MOST_REACH * floor, actions)

    def _ripeness(self) -> float:
        """Return twice the log-evidence that the samples so far would surely give a best policy.

        While it is small the leader is mostly noise, and should not be given much weight.
        """
        return 2 * self.samples * self._best_bet(1 / self.problem.actions, errors=2)[1]

    def _nominees(self) -> tuple[Nominee, ...]:
        """Return the nominees of the next batch. Each new weight is part of what is unspent."""
        past, share = self.evidence, min(self._ripeness(), _FIRST_WEIGHT)
        new = Nominee(past.leader, share * past.unspent**1.5, past.samples)
        needless = any(
            new.start < _NAMING_GROWTH * each.start
            or (new.policy == each.policy and new.weight < _TOP_UP * each.weight)
            for each in past.nominees
        )
        if needless or share < _LEAST_WEIGHT:
            return past.nominees
        kept = np.sort(np.argsort(past.lacking)[: _MOST_NOMINEES - 1])
        return *(past.nominees[place] for place in kept), new

    def _add(
        self, batch: Advantages, choices: BetChoices, size: int, *, held: bool
    ) -> OracleEvidence:
        past, nominees = self.evidence, choices.nominees
        kept = [past.nominees.index(each) for each in nominees if each in past.nominees]
        fresh, count = nominees[len(kept) :], len(_BET_WEIGHTS)
        earlier, bets = past.tally.totals, past.bets.reshape(-1, count)
        if nominees != past.nominees:
            earlier = earlier.take([*SUMMARY, *(c for k in kept for c in _channels(k))], axis=1)
            earlier = np.pad(earlier, ((0, 0), (0, count * len(fresh)), (0, 0)))
            bets = np.pad(bets[kept], ((0, len(fresh)), (0, 0)))
        bounds = [batch.ceilings(each.policy, choices.bets) for each in nominees]
        tally = self._tallied(earlier, batch, bounds)
        dropped = self._dropping(tally, choices.challenger, held=held)
        samples, scores = past.samples + size, tally.totals[:, SCORE]
        price = _SIZE_PRICE * math.sqrt(samples * self.outlook.spread)
        now = replace(
            past,
            tally=tally,
            samples=samples,
            leader=priced_leader(self.problem.policies, tally.contexts, scores, price),
            nominees=nominees,
            dropped=dropped,
            unspent=past.unspent - sum(each.weight for each in fresh),
            bets=bets + size * choices.bets,
        )
        return self._certify(now)

    def _certify(self, now: OracleEvidence) -> OracleEvidence:
        """Find the best certificate, asking the oracle only where the known rivals leave hope."""
        tally, known = now.tally, (now.leader, self.leader, *now.rivals)
        seen = tally.along(known).max(axis=0)[len(SUMMARY) :]
        ceilings = np.maximum(seen, 0).reshape(now.bets.shape)
        odds = self._log_odds - np.log([each.weight for each in now.nominees])
        hopes = [_least_gap(*each) for each in zip(now.bets, ceilings, odds, strict=True)]
        policy, certified, rivals = now.leader, math.inf, list[Policy]()
        for place in np.argsort(hopes):
            if hopes[place] >= certified:
                break
            worst, ceilings[place] = self._best(tally, _channels(place))
            rivals += worst
            if (gap := _least_gap(now.bets[place], ceilings[place], odds[place])) < certified:
                policy, certified = now.nominees[place].policy, gap
        logs = np.log(_BET_WEIGHTS) + self.tolerance * now.bets - ceilings
        lacking = odds - np.logaddexp.reduce(logs, axis=1)
        return replace(now, policy=policy, certified=certified, rivals=(*rivals,), lacking=lacking)

    def _forecast(self) -> float:
        return self._lacking() / self._best_bet(1 / self.problem.actions, errors=0.5)[1]


def _least_gap(bets: FloatArray, ceilings: FloatArray, log_odds: float) -> float:
    """Return the g at which log Σ_j q_j·exp(g·bets_j − ceilings_j) reaches `log_odds`."""
    logs = np.log(len(bets) * _BET_WEIGHTS) - ceilings
    return -float(lower_limit(logs, bets, log_odds, _NEWTON_STEPS))


def _channels(place: int) -> range:
    first = len(SUMMARY) + place * len(_BET_WEIGHTS)
    return range(first, first + len(_BET_WEIGHTS))
