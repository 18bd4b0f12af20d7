"""Choose the policy to bet on. Of the many that fit noise, a simple one is more often the best."""

import math

import numpy as np

from optpolicy.common.arrays import FloatArray
from optpolicy.policies.base import Contexts, Policy, PolicyClass
from optpolicy.policies.listing import first_best
from optpolicy.policies.regions import Stumps
from optpolicy.policies.rule_class import RuleClass
from optpolicy.policies.trees import Trees
from optpolicy.rules.tree import Leaf


def best_of_each(policies: PolicyClass, contexts: Contexts, rewards: FloatArray) -> list[Policy]:
    """Return the oracle's answer to each of the rewards [rows, actions, queries].

    Stumps and trees answer them all from one histogram. A subclass may have an oracle of its own.
    """
    queries = np.moveaxis(rewards, 2, 0)
    if type(policies) is Trees:
        return [*policies.argmax_each(contexts, rewards)]
    if type(policies) is Stumps:
        totals = policies.pieces(policies.histogram(contexts, rewards))[:-1].T
        return [policies.policy(first_best(*each)) for each in zip(totals, queries, strict=True)]
    return [policies.argmax(contexts, each) for each in queries]


def priced_leader(
    policies: PolicyClass, contexts: Contexts, scores: FloatArray, price: float
) -> Policy:
    """Return a policy of the class with a high total score, less `price` × its description length.

    That length is the logarithm of the number of policies that are as simple: the constants, the
    stumps on its covariate (times the covariates), or the whole class.
    """
    if isinstance(policies, Stumps):
        return _priced_stump(policies, contexts, scores, price)[0]
    best = policies.argmax(contexts, scores)
    total = float(scores[np.arange(len(scores)), best.predict(contexts)].sum())
    choices = [(best, total - price * math.log(policies.size))]
    if type(policies) is Trees:  # a subclass may leave stumps out
        stumps = Stumps(policies.grid, policies.actions)
        choices.append(_priced_stump(stumps, contexts, scores, price))
    elif isinstance(policies, RuleClass):
        totals = scores.sum(axis=0) - price * math.log(policies.actions)
        choices.append((Leaf(int(totals.argmax())), totals.max()))
    return max(choices, key=lambda choice: choice[1])[0]


def _priced_stump(
    stumps: Stumps, contexts: Contexts, scores: FloatArray, price: float
) -> tuple[Policy, float]:
    columns, pairs = np.array([each.column for each in stumps.questions], int), len(stumps.choices)
    peers = np.bincount(columns)[columns].repeat(pairs) * pairs * len(stumps.groups)
    lengths = np.log(np.concatenate([np.full(stumps.actions, stumps.actions), peers]))
    totals = stumps.pieces(stumps.histogram(contexts, scores))[:-1] - price * lengths
    return stumps.policy(int(totals.argmax())), float(totals.max())
