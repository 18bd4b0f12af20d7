"""The learner of a search for a rule."""

from dataclasses import replace

import numpy as np

from optpolicy.bandits.adjustment import Adjustment
from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Arrays, Document, State, StoredProposal, Units
from optpolicy.live.monitoring.guardrail import Guardrail
from optpolicy.live.monitoring.monitor import Monitor
from optpolicy.live.settings import RuleSettings
from optpolicy.policies.base import Contexts
from optpolicy.policies.grid import Grid
from optpolicy.policies.rule_class import RuleClass
from optpolicy.tables.labels import harmless

_GOAL = {"epsilon", "delta", "at_most", "at_least", "margins"}


class MonitoredTracking:
    """A `Resumable` learner whose `monitor` follows every outcome.

    Its `search` steers and certifies. That is `tracking` or, under caps, the monitor's guardrail.
    The rules' covariates and those to `adjust` for take noise out of the bets of both.
    """

    def __init__(
        self, policies: RuleClass, past: Contexts, settings: RuleSettings, adjust: Grid
    ) -> None:
        self._settings, self._names = settings, list(map(harmless, settings.actions))
        goal = settings.model_dump(include=_GOAL)
        self.monitor = Monitor(
            policies, self._names, settings.ranges, **goal, adjusted=bool(settings.adjust)
        )
        self.search = self.monitor.guardrail or ResumableTracking(
            policies,
            past,
            (0.0, 1.0),  # rewards are rescaled first, as squares of large ones lose their digits
            delta=settings.delta,
            epsilon=settings.epsilon / settings.width,
        )
        self._parts: dict[str, Monitor | ResumableTracking | Adjustment] = {"monitor": self.monitor}
        self._adjustment = None
        if adjust.covariates or policies.grid.covariates:
            self._parts["adjustment"] = self._adjustment = Adjustment(
                adjust, policies.grid, settings.reward_range
            )
        if isinstance(self.search, ResumableTracking):
            self._parts["learner"] = self.search

    @property
    def certified_epsilon(self) -> float:
        """The bound on the rule's gap, in the reward's units."""
        if isinstance(self.search, Guardrail):
            return self.search.certified_epsilon
        bound = self.search.certified_epsilon * self._settings.width
        return min(bound, self._settings.epsilon) if self.search.stopped else bound

    def propose(self) -> StoredProposal:
        """Return how to play the next batch."""
        return self.search.propose()

    def sidelined(self) -> dict[str, float]:
        """Return the actions that are clearly behind, with their shares of the next batch."""
        if isinstance(search := self.search, Guardrail):
            return {}
        shares = search.problem.weights @ search.propose().probabilities(search.problem.contexts)
        (behind,) = np.nonzero(np.maximum(shares, search.rule.floors()) < search.rule.least_floor)
        return {self._names[action]: float(shares[action]) for action in behind}

    def count(
        self, units: Units, rng: np.random.Generator, journal: Document | None = None
    ) -> Document:
        """Learn from the next batch, and return the journal of each part.

        A batch that was first counted with no adjustment is replayed with none.
        """
        settings, made = self._settings, dict(journal or {})
        if self._adjustment and (not made or "adjustment" in made):
            units, made["adjustment"] = self._adjustment.count(units, rng, made.get("adjustment"))
        made["monitor"] = self.monitor.count(units, rng.spawn(1)[0], made.get("monitor"))
        if isinstance(self.search, ResumableTracking):
            rewards = (units.outcomes[:, :1] - settings.reward_range[0]) / settings.width
            made["learner"] = self.search.count(
                replace(units, outcomes=rewards), rng, made.get("learner")
            )
        return made

    def state(self) -> State:
        """Return all that has been learnt."""
        document, arrays = {}, {}
        for name, part in self._parts.items():
            document[name], own = part.state()
            arrays.update({f"{name}.{key}": array for key, array in own.items()})
        return document, arrays

    def restore(self, document: Document, arrays: Arrays) -> None:
        """Go on from a `state`."""
        for name, part in self._parts.items():
            keys = [key for key in arrays if key.startswith(f"{name}.")]
            part.restore(document[name], {key.partition(".")[2]: arrays[key] for key in keys})
