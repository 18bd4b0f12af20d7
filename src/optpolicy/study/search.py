"""The rules that a study searches, and the rows that they are judged on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.evidence.evidence import Evidence
from optpolicy.policies.grid import Cuts
from optpolicy.policies.listing import Listing
from optpolicy.policies.rare import pooling_notes, rare_labels
from optpolicy.policies.registry import policy_class
from optpolicy.policies.restrictions import Filling, LargeLeaves
from optpolicy.rules.questions import Question
from optpolicy.rules.rule import Rule
from optpolicy.rules.score import Picked
from optpolicy.rules.tree import Node, reworded
from optpolicy.study.spec import Study
from optpolicy.study.trial import Trial
from optpolicy.tables.ids import is_person
from optpolicy.tables.labels import name_key


@dataclass(frozen=True, eq=False)
class Search:
    """A class of `rules`, and the `contexts` of the trial's `rows` that judge them.

    `question` turns a condition of the class into a question about a person. `splits` says what
    is searched, and `notes` what the user should know of that.
    """

    trial: Trial
    study: Study
    rows: BoolArray
    rules: Listing
    contexts: IntArray
    question: Callable[[Any], Question | Picked]
    splits: dict[str, str]
    notes: list[str]

    def rule(self, node: Node) -> Rule:
        """Return one of the class's policies as the rule that a user deploys."""
        trial, tree = self.trial, reworded(node, self.question)
        return Rule.of(tree, trial.labels, names=trial.spoken, reading=self.study, seen=self._seen)

    @cached_property
    def _seen(self) -> pd.DataFrame:
        """The categories that enough people share for a rule's file to list them."""
        seen = self.trial.covariates.iloc[:0].copy()
        for name, labels in _rare(self.trial, self.study).items():
            seen[name] = seen[name].cat.remove_categories(labels)
        return seen

    def gain_curve(self, evidence: Evidence) -> dict[str, Any] | None:
        """Return nothing: only rules that form a chain have one."""
        return None


def grid_search(trial: Trial, study: Study) -> Search:
    """Return the search of a class of questions about the covariates, on all rows."""
    filling = filling_of(trial, study)
    covariates = filling.fill(trial.covariates)
    whole = policy_class(
        study.policies, covariates, len(trial.labels), _cuts(study), study.as_typed
    )
    if whole.size > whole.most_listed:
        raise whole.too_large(f"inference (the limit is {whole.most_listed:,})")
    contexts = whole.grid.encode(covariates)
    return Search(
        trial,
        study,
        np.ones(len(contexts), bool),
        with_large_leaves(whole, contexts, weights_of(trial), study),
        contexts,
        lambda condition: filling.answer(condition.question),
        whole.grid.describe(),
        [*whole.notes, *whole.grid.notes, *pooling_notes(trial.covariates, covariates)],
    )


def filling_of(trial: Trial, study: Study) -> Filling:
    """Return the rare labels, and what stands in for missing values if no rule may ask of them."""
    filling = Filling.of(trial.covariates) if study.no_missing_splits else Filling({})
    return replace(filling, rare=_rare(trial, study))


def _rare(trial: Trial, study: Study) -> dict[str, list[str]]:
    people = trial.clusters if is_person(study.cluster or "") else None
    found = {str(name): rare_labels(column, people) for name, column in trial.covariates.items()}
    return {name: labels for name, labels in found.items() if labels}


def weights_of(trial: Trial) -> FloatArray:
    """Return each row's sampling weight, with a mean of 1."""
    weights = np.ones(len(trial.arms)) if trial.weights is None else trial.weights
    return np.asarray(weights / weights.mean())


def with_large_leaves(
    rules: Listing, contexts: IntArray, weights: FloatArray, study: Study
) -> Listing:
    """Return the class under the study's least share of people for a leaf."""
    share = study.min_leaf_share
    return LargeLeaves(rules, contexts, weights, share) if share else rules


def _cuts(study: Study) -> Cuts | None:
    if not isinstance(study.cut_points, dict):
        return study.cut_points
    spelling = {name_key(name): name for name in study.covariates}
    return {spelling.get(name_key(name), name): cuts for name, cuts in study.cut_points.items()}
