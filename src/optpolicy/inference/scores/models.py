"""The built-in models. Each predicts a fold's rows from the rows of the other folds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.inference.scores.basis import FREE, Basis
from optpolicy.inference.scores.boosting import FEWEST_ROWS, Boosting, Effort
from optpolicy.inference.scores.folds import members_of
from optpolicy.inference.scores.ridge import PENALTIES
from optpolicy.inference.scores.selection import Choice, Selection, predict

_MOST_TRAINING_ROWS = 200_000  # enough for a few hundred slopes, and a fit takes about a second
PREDICTIVE = 6.0  # the fall in squared error out of fold, in variances, that noise seldom gives
_PRECISION = 0.01  # of a standard error, at which the search for a likelihood's peak stops

# From linear predictors [outputs, rows] to their mean loss, and its gradient.
Loss = Callable[[FloatArray], tuple[float, FloatArray]]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """One fold's penalised fit, once its columns and penalty are chosen.

    `weights` are those of the `training` rows, and add up to 1.
    """

    basis: Basis
    choices: list[Choice]
    scales: FloatArray
    training: IntArray
    weights: FloatArray

    def fit(
        self, loss: Loss, intercepts: FloatArray, curvature: float, rows: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the best linear predictors, as [outputs, rows], of the training rows and `rows`.

        `curvature` is the loss's second derivative at the `intercepts`. Times the penalty of the
        ridge regression, it shrinks as much. It also lets the search run where the loss is nearly
        round: scikit-learn's logistic solvers took up to three times as long.
        """
        from scipy.optimize import minimize

        terms = list(dict.fromkeys(term for choice in self.choices for term in choice.terms))
        design, new = (
            np.hstack([self.basis.additive.take(own, axis=0), self.basis.products(terms, own)])
            for own in (self.training, rows)
        )
        penalty = PENALTIES[np.sum([choice.losses for choice in self.choices], axis=0).argmin()]
        penalties = curvature * penalty / np.append(self.scales, [FREE] * len(terms)) ** 2
        penalties[0] = 0
        hessian = curvature * design.T @ design / len(design) + np.diag(penalties)
        whitening = np.linalg.inv(np.linalg.cholesky(hessian))

        def objective(flat: FloatArray) -> tuple[float, FloatArray]:
            slopes = flat.reshape(len(intercepts), -1) @ whitening
            value, gradient = loss(intercepts[:, None] + slopes @ design.T)
            gradient = (gradient @ design + penalties * slopes) @ whitening.T
            return value + (penalties * slopes**2).sum() / 2, gradient.ravel()

        start = np.zeros(len(intercepts) * len(hessian))
        options = {"maxiter": 200, "gtol": _PRECISION / np.sqrt(len(design))}
        best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        slopes = best.reshape(len(intercepts), -1) @ whitening
        return intercepts[:, None] + slopes @ design.T, intercepts[:, None] + slopes @ new.T


@dataclass(frozen=True, eq=False)
class BuiltIn:
    """Penalised regressions on a basis, weighted by the sampling `weights` if there are any.

    `unshrunk` frees the covariates' straight lines of the penalty, where the rows allow it, and
    always if the trial is `confounded`: if its covariates are seen to predict the arm. Given
    an `effort` to note it in, `regress` adds boosted trees where they help.
    """

    basis: Basis
    weights: FloatArray | None = None
    clusters: IntArray | None = None
    confounded: bool = False
    effort: Effort | None = None

    def seeing(self, columns: Sequence[FloatArray]) -> "BuiltIn":
        """Return the models with further columns among their covariates."""
        return replace(self, basis=self.basis.beside(np.column_stack(columns))) if columns else self

    def regress(
        self, outcomes: FloatArray, arms: IntArray, folds: IntArray, *, unshrunk: bool
    ) -> FloatArray:
        """Return [rows, arms, outcomes] from a ridge regression for each, and perhaps trees.

        Rows of arm −1 are only predicted. Predictions stay within the range of the training
        outcomes, so within [0, 1] for binary ones.
        """
        members = members_of(folds)
        parts = (np.asfortranarray(outcomes.take(own, axis=0)) for own in members)  # by column
        ranges = np.array([[np.fmin.reduce(part), np.fmax.reduce(part)] for part in parts])
        least, most = np.nanmin(ranges[:, 0], axis=0), np.nanmax(ranges[:, 1], axis=0)
        centre, scale = (least + most) / 2, np.where(most > least, most - least, 1.0)
        targets, by_arm = (outcomes - centre) / scale, []
        for arm in range(arms.max() + 1):
            rows = [own[arms[own] == arm] for own in members]
            by_arm.append(self._selection(targets, rows, unshrunk).choices())
        predictions = np.empty((len(arms), len(by_arm), outcomes.shape[1]))
        boosting = self._boosting(arms, folds, unshrunk)
        for fold, own in enumerate(members):
            choices = [each[fold] for each in by_arm]
            fitted = predict(self.basis, [*chain(*choices)], own).reshape(len(by_arm), -1, len(own))
            if boosting:
                boosting.improve(fitted, choices, targets, fold)
            fitted = centre[:, None] + scale[:, None] * fitted
            others = np.delete(ranges, fold, axis=0).reshape(-1, len(least), 1)
            fitted.clip(np.fmin.reduce(others), np.fmax.reduce(others), out=fitted)
            predictions[own] = fitted.transpose(2, 0, 1)
        return predictions

    def predicts(self, target: FloatArray, usable: BoolArray, folds: IntArray) -> bool:
        """Return whether the covariates are shown to predict a target in the `usable` rows."""
        column = np.where(usable, target, np.nan)[:, None]
        ridge = replace(self, effort=None)
        fitted = ridge.regress(column, usable - 1, folds, unshrunk=False)[usable, 0, 0]
        weights = None if self.weights is None else self.weights[usable]
        own = target[usable]
        flat, left = (
            np.average((own - each) ** 2, weights=weights)
            for each in (np.average(own, weights=weights), fitted)
        )
        return bool(len(own) * (flat - left) > PREDICTIVE * flat)

    def classify(self, labels: IntArray, folds: IntArray) -> FloatArray:
        """Return [rows, labels] from a multinomial logistic regression. Label −1 is left out."""
        chosen = np.eye(labels.max() + 1)[labels]
        targets = chosen[:, 1:] if chosen.shape[1] == 2 else chosen
        chances = np.empty_like(chosen)
        for own, model in self.likelihoods(targets, labels >= 0, folds, jumps=True):
            mass = np.ascontiguousarray(chosen[model.training].T) * model.weights
            shares = np.maximum(mass.sum(axis=1), 0.5 / len(model.training))  # half a row
            shares /= shares.sum()
            curvature = (1 - shares @ shares) / (len(shares) - 1)
            _, logits = model.fit(_multinomial(mass), np.log(shares), curvature, own)
            chances[own] = np.exp(_log_softmax(logits)).T
        return chances

    def likelihoods(
        self,
        targets: FloatArray,
        usable: BoolArray,
        folds: IntArray,
        *,
        unshrunk: bool = False,
        jumps: bool = False,
    ) -> Iterator[tuple[IntArray, Likelihood]]:
        """Yield each fold's rows, and a model whose columns are those that predict `targets`."""
        members = members_of(folds)
        kept = [own[usable[own]] for own in members]
        selection = replace(self._selection(targets, kept, unshrunk), jumps=jumps)
        choices, scales = selection.choices(), selection.scales
        for fold, own in enumerate(members):
            training = np.flatnonzero(usable & (folds != fold))
            training = training[:: -(-len(training) // _MOST_TRAINING_ROWS)]
            weights = np.ones(len(training)) if self.weights is None else self.weights[training]
            shares = weights / weights.sum()
            yield own, Likelihood(self.basis, choices[fold], scales, training, shares)

    def _selection(self, targets: FloatArray, members: list[IntArray], unshrunk: bool) -> Selection:
        scales = np.ones(self.basis.additive.shape[1])
        rows = np.concatenate(members)
        if unshrunk and (self.confounded or not self.basis.is_crowded(rows, self.clusters)):
            scales[: len(self.basis.linear)] = FREE
        return Selection(self.basis, targets, members, self.weights, self.clusters, scales)

    def _boosting(self, arms: IntArray, folds: IntArray, unshrunk: bool) -> Boosting | None:
        """With one covariate, splines do all that trees could."""
        if self.effort is None or (arms >= 0).sum() < FEWEST_ROWS or len(self.basis.sources) < 2:
            return None
        weights = np.ones(len(arms)) if self.weights is None else self.weights
        return Boosting(self.basis, arms, folds, weights, self.clusters, unshrunk, self.effort)


def _multinomial(mass: FloatArray) -> Loss:
    """`mass` is [labels, rows], with each row's weight at its label."""
    weights = mass.sum(axis=0)

    def loss(logits: FloatArray) -> tuple[float, FloatArray]:
        logs = _log_softmax(logits)
        return -float(np.vdot(mass, logs)), weights * np.exp(logs) - mass

    return loss


def _log_softmax(logits: FloatArray) -> FloatArray:
    shifted = logits - logits.max(axis=0)
    return shifted - np.log(np.exp(shifted).sum(axis=0))
