"""All that was learned of a study, and its numbers with the user's signs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray
from optpolicy.common.results import Ends, Reported
from optpolicy.inference.decisions.assessments import Assessment, Assessor
from optpolicy.inference.decisions.recommend import Decision
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.inference.results import Analysis, Estimate, Interval
from optpolicy.inference.scores.crossfit import CrossFit
from optpolicy.inference.staged.stages import PARTS
from optpolicy.rules.rule import Rule
from optpolicy.rules.score import Picked
from optpolicy.rules.tree import reworded
from optpolicy.study.demands import Demands
from optpolicy.study.search import Search
from optpolicy.study.spec import Study
from optpolicy.study.summary import ByOutcome
from optpolicy.study.trial import Trial


@dataclass(frozen=True, eq=False)
class Judged:
    """A rule, the `values` that it reads in the rows it was judged on, and what it will do."""

    rule: Rule
    values: pd.DataFrame
    found: Assessment


@dataclass(frozen=True, eq=False)
class Findings:
    """`judged` holds the fitted `policy`, and any `recommendation`, `best_certified` or `given`.

    The `assessor` has the decision's evidence, and its share of α. The `analysis` under the best
    rule rests on `listed`, which is the same evidence, or the stumps beside learned rules.
    """

    study: Study
    trial: Trial
    demands: Demands
    search: Search
    fit: CrossFit
    assessor: Assessor
    listed: Evidence
    analysis: Analysis
    full_joint: bool
    decision: Decision
    judged: dict[str, Judged]

    @property
    def evidence(self) -> Evidence:
        """What the decision rests on."""
        return self.assessor.evidence

    @cached_property
    def reference(self) -> int:
        """Usual care; or else the safest arm if a cap binds; or else the strongest alternative."""
        made, caps = self.decision, self.demands.caps
        if self.demands.usual is not None:
            return self.demands.usual
        means = np.array([[each.value for each in arm.outcomes] for arm in made.arms])
        if caps and len(made.certified_arms) < len(made.arms):
            return int((caps[-1].sign * means[:, caps[-1].outcome]).argmin())
        if made.verdict == "undecided":
            return made.contenders[0]
        taken = made.recommended and made.recommended.policy
        return next(int(arm) for arm in np.argsort(-means[:, 0], kind="stable") if arm != taken)

    @cached_property
    def held_out(self) -> BoolArray:
        """The rows from which no rule was learned."""
        learned = self.search.learned
        return learned.stage == PARTS - 1 if learned else np.ones(len(self.trial.arms), bool)

    @property
    def learned_rules(self) -> int:
        """The number of learned rules, among which one may have been picked for its result."""
        return len(self.search.learned.rules) if self.search.learned else 0

    def is_learned(self, judged: Judged) -> bool:
        """Return whether a rule was learned from the trial, and not listed or given."""
        row = judged.found.policy
        return row is not None and not self.evidence.catalogue.is_fixed(row)

    def worded(self, rule: Rule) -> Rule:
        """Return a rule with the covariates' readable names, to be described and not applied."""

        def named(asked: Any) -> Any:
            if isinstance(asked, Picked):
                terms = tuple(map(named, asked.score.terms))
                return replace(asked, score=replace(asked.score, terms=terms))
            return replace(asked, column=self.study.called(asked.column))

        return replace(rule, tree=reworded(rule.tree, named))

    def ends(self, interval: Interval, outcome: int) -> Ends:
        """Return an interval with the user's sign."""
        low, high = sorted(self.study.signs[outcome] * end + 0.0 for end in interval.to_list())
        return low, high

    def by_outcome(self, estimates: Sequence[Estimate], searched: bool = False) -> ByOutcome:
        """Return estimates and intervals. A search leaves the primary estimate too high."""
        return {
            name: Reported(
                estimate=None if searched and not k else self.study.signs[k] * own.value + 0.0,
                interval=self.ends(own.interval, k),
            )
            for k, (name, own) in enumerate(zip(self.study.reported, estimates, strict=True))
        }

    def against(self, found: Assessment) -> dict[str, ByOutcome]:
        """Return a rule's outcomes less those of each arm for everyone."""
        both = zip(self.trial.labels, found.against, strict=True)
        return {label: self.by_outcome(own, found.searched) for label, own in both}
