"""Search for a rule: the learner steers and certifies, and the monitor follows every outcome.

Under caps the monitor's guardrail does the learner's work.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from optpolicy.bandits.learners.resumable import ResumableTracking
from optpolicy.bandits.proposals import ArmProposal, RivalProposal, read_proposal
from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.live.inputs import caution, read_past
from optpolicy.live.kind import Document, Documents, Finished, Layout, State
from optpolicy.live.monitoring.monitor import Monitor
from optpolicy.live.progress import Progress
from optpolicy.live.settings import RuleSettings
from optpolicy.live.targeting.status import MonitoredRule, Status
from optpolicy.policies.base import Contexts
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.policies.rule_class import RuleClass
from optpolicy.tables.labels import harmless
from optpolicy.tables.reader import Reader, Source

_PAST_CONTEXTS = 2_000  # they only steer the design, and the learner reads no more
# Counting a share s of outcomes at their worst loosens the certificate by about s times the
# reward's range. A tenth of ε costs about a fifth more units.
_TOLERATED = 0.1
_GOAL = {"epsilon", "delta", "at_most", "at_least", "margins"}


def class_documents(settings: RuleSettings, contexts: Source | None) -> Document:
    """Return the cut points, and a sample of the past contexts."""
    past = pd.DataFrame()
    if contexts is not None:
        reader = Reader.open(contexts, settings, settings.covariates or None)
        past = read_past(reader, settings)
        caution(reader.warnings)
    elif settings.covariates:
        raise InputError("Covariates need --contexts, a table of past values to cut them at.")
    grid, sample = Grid(()), np.zeros((1, 0), int)
    if not past.empty:
        grid = Grid.fit(past, as_typed=settings.as_typed)
        caution(grid.notes)
        encoded = grid.encode(past)
        ordered = encoded[np.lexsort(encoded.T)]  # so that the order of the rows changes nothing
        sample = np.random.default_rng(settings.seed).permutation(ordered)[:_PAST_CONTEXTS]
    return {"grid": grid.to_dict(), "contexts": sample.tolist()}


@dataclass(frozen=True)
class _Plan:
    proposal: RivalProposal | ArmProposal
    actions: range

    @property
    def size(self) -> int:
        return self.proposal.size

    @property
    def floor(self) -> float:
        return self.proposal.floor

    def probabilities(self, contexts: Contexts) -> FloatArray:
        return self.proposal.probabilities(contexts)

    def to_dict(self) -> Document:
        return self.proposal.to_dict()


class RuleSearch:
    """The `Kind` of experiment that searches a class of rules."""

    form = 300

    def __init__(self, settings: RuleSettings, documents: Documents) -> None:
        self._settings, self._documents = settings, documents
        self._grid = Grid.from_dict(documents("grid"))
        self._names = list(map(harmless, settings.actions))
        outcomes = {"reward": settings.reward_range, **settings.outcomes}
        tolerated = _TOLERATED * settings.epsilon / settings.width
        self.layout = Layout("action", settings.actions, outcomes, self._grid, tolerated=tolerated)

    @cached_property
    def _class(self) -> RuleClass:
        return class_over(self._settings.policies, self._grid, len(self._settings.actions))

    @cached_property
    def _monitor(self) -> Monitor:
        goal = self._settings.model_dump(include=_GOAL)
        return Monitor(self._class, self._names, self.layout.outcomes, **goal)

    @cached_property
    def _learner(self) -> ResumableTracking:
        return ResumableTracking(
            self._class,
            np.array(self._documents("contexts"), np.int32),
            (0.0, 1.0),  # rewards are rescaled first, as squares of large ones lose their digits
            delta=self._settings.delta,
            epsilon=self._settings.epsilon / self._settings.width,
        )

    @property
    def certified(self) -> float:
        """The bound on the rule's gap, in the reward's units."""
        if guardrail := self._monitor.guardrail:
            return guardrail.certified_epsilon
        bound = self._learner.rule.certified_epsilon * self._settings.width
        return min(bound, self._settings.epsilon) if self._learner.stopped else bound

    def plan(self) -> _Plan:
        """Return how to play the next batch."""
        proposal = (self._monitor.guardrail or self._learner).propose()
        return _Plan(proposal, range(len(self._settings.actions)))

    def thaw(self, document: Document) -> _Plan:
        """Return a stored plan."""
        proposal = read_proposal(document, self._grid)
        return _Plan(proposal, range(len(self._settings.actions)))

    def count(self, batch: Finished, choices: Document | None) -> Document:
        """Learn from the next batch, and return the choices made."""
        settings, made = self._settings, dict(choices or {})
        played = batch.contexts, batch.probabilities, batch.floor, batch.actions
        made["monitor"] = self._monitor.observe(
            *played, batch.outcomes, batch.rng.spawn(1)[0], made.get("monitor")
        )
        if not self._monitor.guardrail:
            rewards = (batch.outcomes[:, 0] - settings.reward_range[0]) / settings.width
            made["learner"] = self._learner.observe_units(
                *played, rewards, batch.rng, made.get("learner")
            )
        return made

    @property
    def _parts(self) -> dict[str, Monitor | ResumableTracking]:
        if self._monitor.guardrail:
            return {"monitor": self._monitor}
        return {"monitor": self._monitor, "learner": self._learner}

    def state(self) -> State:
        """Return all that has been learnt."""
        document: Document = {}
        arrays: dict[str, NDArray[Any]] = {}
        for name, part in self._parts.items():
            document[name], own = part.state()
            arrays |= {f"{name}.{key}": array for key, array in own.items()}
        return document, arrays

    def restore(self, document: Document, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go on from a `state`."""
        for name, part in self._parts.items():
            keys = [key for key in arrays if key.startswith(f"{name}.")]
            part.restore(document[name], {key.partition(".")[2]: arrays[key] for key in keys})

    def status(self, progress: Progress) -> Status:
        """Add the rule, and the intervals of every outcome."""
        settings, guardrail = self._settings, self._monitor.guardrail
        node: Any = guardrail.rule if guardrail else self._learner.recommend()
        summary = self._monitor.summary(node)
        policy = None
        if node:
            rule = MonitoredRule.of(
                node, settings.actions, grid=self._grid, names=self._names, reading=settings
            )
            policy = replace(rule, outcomes=summary.outcomes)
        bounded = not (guardrail or progress.unknown)
        return Status(
            **vars(replace(progress, warnings=[*summary.withdrawals(), *progress.warnings])),
            policy=policy,
            summary=summary,
            splits=self._grid.describe(),
            remaining_samples=(guardrail or self._learner.rule).remaining_samples(),
            worst_case_samples=self._learner.rule.worst_case_samples if bounded else None,
        )

    def report(self, status: Status) -> str:
        """Return the status as an HTML page."""
        from optpolicy.live.monitoring.report import render  # plotting is slow to import

        return render(status)
