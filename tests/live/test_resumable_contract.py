"""What the driver relies on, checked on every learner that it can be given."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from optpolicy import live
from optpolicy.bandits.resumable import Units
from optpolicy.live.kinds import first_documents, kind_of, open_past, settings_of

PEOPLE = pd.DataFrame({"age": np.arange(20, 80, 10), "segment": ["north", "south"] * 3})
RULES = {"actions": ["a", "b", "c"], "reward_range": (-1, 1), "outcomes": {"harm": (0, 1)}}
CASES = {
    "arms": RULES,
    "stump": RULES | {"covariates": ["age"]},
    "tree": RULES | {"covariates": ["age", "segment"], "policies": "tree"},
    "capped": RULES | {"covariates": ["age"], "at_most": {"harm": 0.7}},
    "price range": {"price_range": (12, 20), "cost": 10},
    "segments": {"prices": [14, 20, 30], "segments": ["north", "south"]},
}


class World:
    def __init__(self, options):
        settings = settings_of(options | {"epsilon": 0.1, "seed": 0})
        past = open_past(settings, PEOPLE) if "covariates" in options else None
        self.documents = first_documents(settings, past)
        self.kind = kind_of(settings, self.documents.get)
        self.contexts = self.kind.contexts(self.kind.layout.grid.encode(PEOPLE))

    def learner(self):
        return self.kind.learner(self.documents.get)

    def play(self, proposal, size):
        """Each outcome is at one end of its range, and later actions do better."""
        rng = np.random.default_rng(size)
        contexts = self.contexts[rng.integers(len(PEOPLE), size=size)]
        chances = proposal.probabilities(contexts)
        drawn = rng.multinomial(1, chances).argmax(axis=1)
        low, high = np.array(list(self.kind.layout.outcomes.values()), float).T
        rates = 0.3 + 0.4 * drawn[:, None] / chances.shape[1]
        outcomes = np.where(rng.random((size, len(low))) < rates, high, low)
        actions = self.kind.actions(proposal, drawn)
        return Units(
            contexts,
            chances,
            proposal.floor,
            actions,
            outcomes,
            proposal,
            times=rng.uniform(0, 3e5, size),
            hold=size * (size < 100),
        )


@pytest.fixture(params=CASES, scope="module")
def world(request):
    return World(CASES[request.param])


@pytest.fixture(scope="module")
def run(world):
    """A learner that was never stored, and its batches with their journals."""
    learner, log = world.learner(), []
    for size in (1, 0, 50, 900):
        units = world.play(learner.propose(), size)
        log.append((units, through_json(count(learner, units))))
    return learner, log


def count(learner, units, journal=None):
    return learner.count(units, np.random.default_rng(len(units)), journal)


def through_json(document):
    return json.loads(json.dumps(document, allow_nan=False))


def stored(learner):
    (document, arrays), file = learner.state(), io.BytesIO()
    np.savez(file, **arrays)
    return through_json(document), dict(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))


def test_a_learner_stored_after_every_batch_equals_one_that_never_was(world, run):
    (kept, log), learner = run, world.learner()
    for units, journal in log:
        assert learner.propose().to_dict() == units.proposal.to_dict()
        assert through_json(count(learner, units)) == journal
        state, learner = stored(learner), world.learner()
        learner.restore(*state)
    np.testing.assert_equal(stored(learner), stored(kept))
    assert learner.certified_epsilon == kept.certified_epsilon < world.learner().certified_epsilon


def test_a_replay_gives_the_same_state(world, run):
    (kept, log), learner = run, world.learner()
    for units, journal in log:
        count(learner, units, journal)
    np.testing.assert_equal(stored(learner), stored(kept))


def test_a_replay_of_amended_outcomes_keeps_the_choices(world, run):
    replayed, fresh, differs = world.learner(), world.learner(), False
    for units, journal in run[1]:
        amended = replace(units, outcomes=units.outcomes[::-1])
        assert through_json(count(replayed, amended, journal)) == journal
        differs |= through_json(count(fresh, amended)) != journal
    assert differs


def test_proposing_changes_nothing_and_a_stored_proposal_plays_alike(world, run):
    learner, before = run[0], stored(run[0])
    proposal = learner.propose()
    again = world.kind.read_proposal(through_json(learner.propose().to_dict()))
    np.testing.assert_equal(stored(learner), before)
    assert (again.size, again.floor) == (proposal.size, proposal.floor)
    chances = proposal.probabilities(world.contexts)
    np.testing.assert_array_equal(again.probabilities(world.contexts), chances)
    assert chances.min() >= proposal.floor and np.allclose(chances.sum(axis=1), 1)


def test_all_sql_is_in_the_store():
    sql = re.compile(r"sqlite3|\.execute|\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA) ")
    files = Path(live.__file__).parent.rglob("*.py")
    assert {each.parent.name for each in files if sql.search(each.read_text("utf-8"))} == {"store"}
