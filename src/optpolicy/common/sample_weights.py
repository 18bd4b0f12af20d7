"""Pass sample weights to a user's scikit-learn model, however deeply it nests others."""

from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from optpolicy.common.arrays import FloatArray


class WeightedPipeline(Pipeline):
    """Takes `sample_weight` as a search or an ensemble passes it. Saved models name this class."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
        """Give the weights to the last step."""
        weights = {} if sample_weight is None else {_keyword(self): sample_weight}
        return super().fit(X, y, **weights, **params)


def takes_weights(model: Any) -> bool:
    """Whether every learner within the model can be weighted. Transformers need not be."""
    if inner := _inner(model):
        return all(map(takes_weights, inner))
    return has_fit_parameter(model, "sample_weight")


def fit_weighted(model: Any, inputs: Any, target: Any, weights: FloatArray) -> Any:
    """Fit a copy that is the caller's own, as the pipelines within it are changed.

    Metadata routing is set aside, since it needs a request on each part, and some allow none.
    """
    _adapt(model)
    with config_context(enable_metadata_routing=False):
        return model.fit(inputs, target, **{_keyword(model): weights})


def _adapt(model: Any) -> None:
    for part in _inner(model):
        if type(part) is Pipeline:
            part.__class__ = WeightedPipeline
        _adapt(part)


def _keyword(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_keyword(last)}"
    return "sample_weight"


def _inner(model: Any) -> list[Any]:
    """Return the learners that a model wraps: a pipeline's last step, or an ensemble's members."""
    if isinstance(model, Pipeline):
        return [model.steps[-1][1]]
    parts = (part for name, part in model.get_params().items() if "__" not in name)
    return [part for part in parts if hasattr(type(part), "predict")]
