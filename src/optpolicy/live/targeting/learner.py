"""The learner of a search for a rule."""

from dataclasses import replace

import numpy as np

from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.resumable import Arrays, Document, State, StoredProposal, Units
from optpolicy.live.monitoring.guardrail import Guardrail
from optpolicy.live.monitoring.monitor import Monitor
from optpolicy.live.settings import RuleSettings
from optpolicy.policies.base import Contexts
from optpolicy.policies.rule_class import RuleClass
from optpolicy.tables.labels import harmless

_GOAL = {"epsilon", "delta", "at_most", "at_least", "margins"}


class MonitoredTracking:
    """A `Resumable` learner whose `monitor` follows every outcome.

    Its `search` steers and certifies. That is `tracking` or, under caps, the monitor's guardrail.
    """

    def __init__(self, policies: RuleClass, past: Contexts, settings: RuleSettings) -> None:
        self._settings, names = settings, list(map(harmless, settings.actions))
        self.monitor = Monitor(
            policies, names, settings.ranges, **settings.model_dump(include=_GOAL)
        )
        self.search = self.monitor.guardrail or ResumableTracking(
            policies,
            past,
            (0.0, 1.0),  # rewards are rescaled first, as squares of large ones lose their digits
            delta=settings.delta,
            epsilon=settings.epsilon / settings.width,
        )
        self._parts: dict[str, Monitor | ResumableTracking] = {"monitor": self.monitor}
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

    def count(
        self, units: Units, rng: np.random.Generator, journal: Document | None = None
    ) -> Document:
        """Learn from the next batch, and return the journal of each part."""
        settings, made = self._settings, dict(journal or {})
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
