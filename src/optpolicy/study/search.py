"""The rules that a study searches: a class that is listed, rules that are learned, or both."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import IntArray
from optpolicy.inference.evidence.evidence import Evidence, Progress, silent
from optpolicy.inference.listed.evidence import listed_evidence
from optpolicy.inference.scores.base import Scores
from optpolicy.inference.staged.evidence import staged_evidence
from optpolicy.policies.grid import Cuts
from optpolicy.policies.listing import Listing
from optpolicy.policies.rare import pooling_notes, rare_labels
from optpolicy.policies.registry import policy_class
from optpolicy.policies.restrictions import Filling, LargeLeaves
from optpolicy.rules.rule import Rule
from optpolicy.rules.tree import Node, reworded
from optpolicy.study.demands import Demands
from optpolicy.study.learning.eligibility import is_learned
from optpolicy.study.options.rules import AUTO, SCORE, STUMP, RuleOptions
from optpolicy.study.spec import BOOTSTRAP_STREAM, Study
from optpolicy.study.trial import Trial
from optpolicy.tables.ids import is_person
from optpolicy.tables.labels import name_key

if TYPE_CHECKING:
    from optpolicy.study.learning.learned import Learned


@dataclass(frozen=True, eq=False)
class ListedClass:
    """The `rules` of the class of this `name`, and the `contexts` that they see of the rows.

    `splits` says what is asked of each covariate, and `notes` what the user should know of that.
    """

    name: str
    rules: Listing
    contexts: IntArray
    splits: dict[str, str]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Search:
    """Beside `learned` rules the stumps are `listed`, as a yardstick, but not for a score."""

    trial: Trial
    study: Study
    filling: Filling
    listed: ListedClass | None
    learns: bool
    learned: "Learned | None" = None

    def taught(self, trial: Trial, demands: Demands, progress: Progress = silent) -> "Search":
        """Return the search once it has learned from the trial, which may have more predictors."""
        if not self.learns:
            return self
        from optpolicy.study.learning.learned import Learned  # a small trial need not import it

        return replace(self, learned=Learned(trial, self.study, demands, self.filling, progress))

    def evidence(self, scores: Scores, progress: Progress = silent) -> tuple[Evidence, Evidence]:
        """Return the evidence to decide by, and that for the intervals under the best rule."""
        rng, draws = np.random.default_rng([self.study.seed, BOOTSTRAP_STREAM]), self.study.draws
        found: list[Evidence] = []
        if self.listed:
            rules, contexts = self.listed.rules, self.listed.contexts
            found += [
                listed_evidence(scores, contexts, rules, rng=rng, draws=draws, progress=progress)
            ]
        if self.learned:
            found += [staged_evidence(self.learned.catalogue(scores), rng, draws, progress)]
        return found[-1], found[0]

    def rule(self, node: Node) -> Rule:
        """Return a policy of either evidence as the rule that a user deploys."""

        def question(asked: Any) -> Any:
            return self.filling.answer(getattr(asked, "question", asked))

        return Rule.of(
            reworded(node, question),
            self.trial.labels,
            names=self.trial.spoken,
            reading=self.study,
            seen=self._seen,
            gain=self.learned.gain if self.learned else None,
        )

    @property
    def notes(self) -> list[str]:
        """What the user should know of the search."""
        covariates = self.trial.covariates
        listed = self.listed.notes if self.listed and not self.learned else []
        return [*listed, *pooling_notes(covariates, self.filling.fill(covariates))]

    @cached_property
    def _seen(self) -> pd.DataFrame:
        """The categories that enough people share for a rule's file to list them."""
        seen = self.trial.covariates.iloc[:0].copy()
        for name, labels in self.filling.rare.items():
            seen[name] = seen[name].cat.remove_categories(labels)
        return seen


def search_for(trial: Trial, study: Study) -> Search:
    """Return the search that the study asks for, with nothing learned yet. It may be refused."""
    filling = filling_of(trial, study)
    learns, name = is_learned(trial, study, filling), study.policies
    if name == SCORE:
        return Search(trial, study, filling, None, learns)
    listed = _listed(STUMP if learns or name == AUTO else name, trial, study, filling)
    return Search(trial, study, filling, listed, learns)


def _listed(name: str, trial: Trial, study: Study, filling: Filling) -> ListedClass:
    covariates = filling.fill(trial.covariates)
    whole = policy_class(name, covariates, len(trial.labels), cuts_of(study), study.as_typed)
    if whole.size > whole.most_listed:
        raise whole.too_large(f"inference (the limit is {whole.most_listed:,})")
    contexts, share = whole.grid.encode(covariates), study.min_leaf_share
    rules = LargeLeaves(whole, contexts, trial.unit_weights, share) if share else whole
    notes = [*whole.notes, *whole.grid.notes]
    return ListedClass(name, rules, contexts, whole.grid.describe(), notes)


def filling_of(trial: Trial, study: Study) -> Filling:
    """Return the rare labels, and what stands in for missing values if no rule may ask of them."""
    filling = Filling.of(trial.covariates) if study.no_missing_splits else Filling({})
    people = trial.clusters if is_person(study.cluster or "") else None
    found = {str(name): rare_labels(column, people) for name, column in trial.covariates.items()}
    return replace(filling, rare={name: labels for name, labels in found.items() if labels})


def cuts_of(study: RuleOptions) -> Cuts | None:
    """Return the cut points, under the names that the covariates have."""
    if not isinstance(study.cut_points, dict):
        return study.cut_points
    spelling = {name_key(name): name for name in study.covariates}
    return {spelling.get(name_key(name), name): cuts for name, cuts in study.cut_points.items()}
