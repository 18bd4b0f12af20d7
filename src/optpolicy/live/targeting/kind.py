"""The search for a rule as a kind of live experiment."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.bandits.adjustment import with_knots
from optpolicy.bandits.proposals import read_proposal
from optpolicy.bandits.resumable import Document, StoredProposal
from optpolicy.common.arrays import IntArray
from optpolicy.common.errors import InputError
from optpolicy.live.inputs import read_past
from optpolicy.live.kind import Documents
from optpolicy.live.layout import Layout
from optpolicy.live.monitoring.guardrail import Guardrail
from optpolicy.live.progress import Progress
from optpolicy.live.settings import RuleSettings
from optpolicy.live.targeting.learner import MonitoredTracking
from optpolicy.live.targeting.status import MonitoredRule, Status
from optpolicy.policies.base import Contexts
from optpolicy.policies.grid import Grid
from optpolicy.policies.registry import class_over
from optpolicy.tables.labels import harmless
from optpolicy.tables.reader import Reader

_PAST_CONTEXTS = 2_000  # they only steer the design, and the learner reads no more
# Counting a share s of outcomes at their worst loosens the certificate by about s times the
# reward's range. A tenth of ε costs about a fifth more units.
_TOLERATED = 0.1


def class_documents(settings: RuleSettings, reader: Reader | None) -> Document:
    """Return the cut points, and a sample of the past contexts."""
    if (settings.covariates or settings.adjust) and not reader:
        raise InputError("Covariates need --contexts, a table of past values to cut them at.")
    grid, adjust, sample = Grid(()), Grid(()), np.zeros((1, 0), int)
    past = read_past(reader, settings) if reader else pd.DataFrame()
    if reader and (names := list(dict.fromkeys(map(reader.table.name, settings.adjust)))):
        adjust, past = with_knots(past[names], settings.as_typed), past.drop(columns=names)
    if reader and not past.empty:
        grid = Grid.fit(past, as_typed=settings.as_typed)
        reader.warnings.extend(grid.notes)
        encoded = grid.encode(past)
        ordered = encoded[np.lexsort(encoded.T)]  # so that the order of the rows changes nothing
        sample = np.random.default_rng(settings.seed).permutation(ordered)[:_PAST_CONTEXTS]
    return {"grid": grid.to_dict(), "adjust": adjust.to_dict(), "contexts": sample.tolist()}


class RuleSearch:
    """The `Kind` of experiment that searches a class of rules."""

    form = 302

    def __init__(self, settings: RuleSettings, grid: Grid, adjust: Grid) -> None:
        self._settings, self._grid = settings, grid
        tolerated = _TOLERATED * settings.epsilon / settings.width
        self.layout = Layout(
            "action", settings.actions, settings.ranges, grid, tolerated=tolerated, adjust=adjust
        )

    def learner(self, documents: Documents) -> MonitoredTracking:
        """Return the learner, before any data."""
        policies = class_over(self._settings.policies, self._grid, len(self._settings.actions))
        past = np.array(documents("contexts"), np.int32)
        return MonitoredTracking(policies, past, self._settings, self.layout.adjust)

    def read_proposal(self, document: Document) -> StoredProposal:
        """Return the proposal that its `to_dict` wrote."""
        return read_proposal(document, self._grid)

    def contexts(self, bins: Contexts) -> Contexts:
        """Return the bins as they are."""
        return bins

    def actions(self, proposal: StoredProposal, drawn: IntArray) -> IntArray:
        """Return the positions of the actions that were drawn."""
        return drawn

    def answer(self, learner: MonitoredTracking) -> Callable[[Contexts], IntArray] | None:
        """Return the recommended rule's predictions."""
        search = learner.search
        rule = search.rule if isinstance(search, Guardrail) else search.recommend()
        return rule.predict if rule else None

    def status(self, learner: MonitoredTracking, progress: Progress) -> Status:
        """Add the rule, and the intervals of every outcome."""
        settings, search, grid = self._settings, learner.search, self._grid
        node: Any
        if isinstance(search, Guardrail):
            node, remaining, most = search.rule, search.remaining_samples(), None
        else:
            node, remaining = search.recommend(), search.rule.remaining_samples()
            most = None if progress.unknown else search.rule.worst_case_samples
        summary, policy = learner.monitor.summary(node), None
        if node:
            names = list(map(harmless, settings.actions))
            rule = MonitoredRule.of(
                node, settings.actions, grid=grid, names=names, reading=settings
            )
            policy = replace(rule, outcomes=summary.outcomes)
        warnings = [*summary.cautions(), *progress.warnings]
        return Status(
            **dict(progress.model_copy(update={"warnings": warnings})),
            **dict(summary),
            policy=policy,
            splits=grid.describe(),
            remaining_samples=remaining,
            worst_case_samples=most,
            sidelined=learner.sidelined(),
        )

    def report(self, learner: MonitoredTracking, status: Status) -> str:
        """Return the status as an HTML page."""
        from optpolicy.live.monitoring.report import render  # plotting is slow to import

        return render(status)
