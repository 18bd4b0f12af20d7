"""Any scikit-learn learner as an approximate oracle."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.policies.base import Contexts, Policy
from optpolicy.rules.tree import Leaf


@dataclass(frozen=True, eq=False)
class FittedPolicy:
    """Plays the class that one classifier predicts, or the action whose regressor predicts most."""

    models: tuple[Any, ...]

    def predict(self, contexts: Contexts) -> IntArray:
        """Return the index of the action for each row."""
        predictions = np.column_stack([model.predict(contexts) for model in self.models])
        return predictions[:, 0] if is_classifier(self.models[0]) else predictions.argmax(axis=1)

    def describe(self, actions: Sequence[str]) -> str:
        """Return the kind of model, and that no guarantee covers it."""
        return (
            f"the choice among {', '.join(actions)} of a fitted {type(self.models[0]).__name__} "
            "(found by an approximate oracle, so the guarantee is void)"
        )


class ClassifierClass:
    """The policies that a scikit-learn `estimator` can fit.

    A classifier is trained on every row and action, weighted by the action's reward above the
    row's least, so that its weighted accuracy is the total reward plus a constant. A regressor is
    fitted to each action's rewards. Neither need find the best policy, which voids any guarantee.
    `size` stands for the number of policies; only its logarithm is used, to size batches.
    """

    exact = False

    def __init__(self, estimator: Any, size: int) -> None:
        name = type(estimator).__name__
        known = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if not (known and (is_classifier(estimator) or is_regressor(estimator))):
            raise InputError(f"The oracle must be a scikit-learn classifier or regressor ({name}).")
        if is_classifier(estimator) and not has_fit_parameter(estimator, "sample_weight"):
            raise InputError(f"{name} takes no sample_weight, so it cannot weigh rewards.")
        if size < 1:
            raise InputError(f"The size of a class must be at least 1 (got {size}).")
        self._estimator, self.size = estimator, size

    def argmax(self, contexts: Contexts, rewards: FloatArray) -> Policy:
        """Return a policy with a large total reward."""
        advantages = rewards - rewards.min(axis=1, keepdims=True)
        rows, actions = np.nonzero(advantages)
        if len(np.unique(actions)) < 2:
            return Leaf(int(advantages.sum(axis=0).argmax()))
        advantages = advantages / advantages[rows, actions].mean()  # penalties assume a unit scale
        if is_regressor(self._estimator):
            fits = (clone(self._estimator).fit(contexts, column) for column in advantages.T)
            return FittedPolicy(tuple(fits))
        model = clone(self._estimator)
        model.fit(contexts[rows], actions, sample_weight=advantages[rows, actions])
        return FittedPolicy((model,))
