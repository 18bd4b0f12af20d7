"""The rows that an analysis uses, an account of those that it does not, and warnings about both."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray, FloatArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.inference.scores.folds import FOLDS
from optpolicy.inference.scores.outcomes.base import Outcome
from optpolicy.study import doubts
from optpolicy.study.arms import LEFT_OUT, MISSING, assign_arms, stated_probabilities
from optpolicy.study.outcomes import MIN_ARM_ROWS, read_outcomes
from optpolicy.study.report import wording
from optpolicy.study.spec import Study
from optpolicy.study.summary import Exclusions
from optpolicy.study.variables import (
    CLUSTER,
    COVARIATE,
    OUTCOME,
    PROBABILITY,
    TREATMENT,
    WEIGHT,
    predictor_names,
)

MAX_CATEGORIES = 200  # more are sites or people, each with too few rows to learn from
MAX_COLUMNS = 1_000  # the models cost the cube of this


@dataclass(frozen=True, eq=False)
class Trial:
    """The usable rows. The `outcomes` have the user's signs.

    Rules may use the `covariates`; the models use the `predictors`, which include them.
    `probabilities` has one entry for each arm, or one for each row, or is unknown.
    `positions` are the rows' places in the table.
    """

    labels: list[str]
    positions: IntArray
    arms: IntArray
    outcomes: list[Outcome]
    covariates: pd.DataFrame
    predictors: pd.DataFrame
    probabilities: FloatArray | None
    clusters: IntArray | None
    weights: FloatArray | None
    exclusions: Exclusions
    warnings: list[str]

    @property
    def spoken(self) -> list[str]:
        """The labels as a rule says them."""
        return [wording.spoken(label) for label in self.labels]

    @property
    def binary(self) -> list[bool]:
        """Whether each outcome is a rate."""
        return [own.is_rate for own in self.outcomes]

    @property
    def unit_weights(self) -> FloatArray:
        """Each row's sampling weight, with a mean of 1."""
        weights = np.ones(len(self.arms)) if self.weights is None else self.weights
        return np.asarray(weights / weights.mean())

    def subset(self, rows: IntArray | BoolArray) -> "Trial":
        """Return the trial of some rows."""
        by_row = {
            name: values[rows]
            for name in ("positions", "arms", "probabilities", "clusters", "weights")
            if (values := getattr(self, name)) is not None and len(values) == len(self.arms)
        }
        return replace(
            self,
            outcomes=[own.take(rows) for own in self.outcomes],
            covariates=self.covariates.iloc[rows].reset_index(drop=True),
            predictors=self.predictors.iloc[rows].reset_index(drop=True),
            **by_row,
        )

    def adjusted_for_clusters(self, name: str) -> "Trial":
        """Return the trial with its clusters, under this name, among the predictors."""
        predictors = self.predictors.assign(**{name: pd.Categorical(self.clusters)})
        return replace(self, predictors=predictors)

    def regressors(self) -> FloatArray:
        """Return the predictors as numbers, with an indicator for each category after them."""
        width = len(self.regressor_names())
        if width > MAX_COLUMNS:
            raise InputError(
                f"The covariates make {width:,} columns, counting each category as one, and the "
                f"limit is {MAX_COLUMNS:,}. Merge rare categories, or use fewer covariates."
            )
        return (pd.get_dummies(self.predictors) if width else self.predictors).to_numpy(dtype=float)

    def regressor_names(self) -> list[str]:
        """Return the predictor that each column of `regressors` comes from."""
        widths = {str(name): _categories(column) for name, column in self.predictors.items()}
        numeric = [name for name, width in widths.items() if not width]
        return numeric + [name for name, width in widths.items() for _ in range(width)]


def prepare(variables: pd.DataFrame, study: Study) -> Trial:
    """Drop the rows that lack an arm, a cluster, a probability or a weight."""
    labels, arms = assign_arms(variables[TREATMENT], study)
    used, exclusions = _usable(variables, study, labels, arms)
    sizes = _by_arm(used, arms, labels)
    _check_sizes(sizes, exclusions)
    rows, given = variables[used].reset_index(drop=True), arms[used]
    predictors, remarks = _predictors(rows, study)
    exclusions.missing_covariates.update(
        {str(k): int(n) for k, n in predictors.isna().sum().items()}
    )
    probabilities = stated_probabilities(variables[TREATMENT], labels, study)
    if study.probability_column:
        probabilities = _row_probabilities(rows, study, exclusions.other_arms)
    return Trial(
        labels,
        np.flatnonzero(used),
        given,
        read_outcomes(rows, study, labels, given),
        covariates=predictors[[name for name in study.covariates if name in predictors]],
        predictors=predictors,
        probabilities=probabilities,
        clusters=rows[CLUSTER].cat.codes.to_numpy() if study.cluster else None,
        weights=rows[WEIGHT].to_numpy(dtype=float) if study.weights else None,
        exclusions=exclusions,
        warnings=[
            *variables.attrs["warnings"],
            *doubts.untreated(arms),
            *doubts.attrition(sizes, exclusions.dropped),
            *remarks,
        ],
    )


def _usable(
    variables: pd.DataFrame, study: Study, labels: list[str], arms: IntArray
) -> tuple[BoolArray, Exclusions]:
    """Return the rows to use, and an account of the others and of the missing outcomes."""
    optional = {
        CLUSTER: study.cluster,
        PROBABILITY: study.probability_column,
        WEIGHT: study.weights,
    }
    design = {role: name for role, name in optional.items() if name}
    counted = {OUTCOME + name: name for name in study.outcomes} | design
    absent = variables[list(counted)].isna()
    used = (arms >= 0) & ~absent[list(design)].any(axis=1).to_numpy()
    return used, Exclusions(
        rows_read=len(variables),
        no_treatment=int((arms == MISSING).sum()),
        other_arms=int((arms == LEFT_OUT).sum()),
        dropped=_by_arm(~used, arms, labels),
        missing={
            name: _by_arm(absent[role].to_numpy(), arms, labels) for role, name in counted.items()
        },
    )


def _by_arm(rows: BoolArray, arms: IntArray, labels: list[str]) -> dict[str, int]:
    counts = np.bincount(arms[rows & (arms >= 0)], minlength=len(labels))
    return dict(zip(labels, counts.tolist(), strict=True))


def _check_sizes(sizes: dict[str, int], exclusions: Exclusions) -> None:
    label = min(sizes, key=lambda label: sizes[label])
    if sizes[label] >= MIN_ARM_ROWS:
        return
    lost = [f"{n[label]:,} lack {name!r}" for name, n in exclusions.missing.items() if n[label]]
    raise InputError(
        f"Arm {label!r} is too small: it has {sizes[label]} usable rows"
        + (f" ({', '.join(lost)})" if lost else "")
        + f", and the {FOLDS} folds need {MIN_ARM_ROWS}. If the label is a misspelling, correct "
        "it; if it means a missing value, pass it to --missing; or merge or select arms with "
        "--arms."
    )


def _row_probabilities(rows: pd.DataFrame, study: Study, left_out: int) -> FloatArray:
    if left_out or any(len(codes) > 1 for codes in (study.arms or {}).values()):
        raise InputError(
            f"Merging or leaving out arms changes each row's probability, so the column "
            f"{study.probability_column!r} no longer gives it. State the probabilities by arm, "
            "or keep the arms as they are."
        )
    return rows[PROBABILITY].to_numpy(dtype=float)


def _predictors(rows: pd.DataFrame, study: Study) -> tuple[pd.DataFrame, list[str]]:
    """Return the covariates that can be of use, and warnings about the doubtful ones."""
    kept, warnings = {}, []
    for name in predictor_names(study):
        column = rows[COVARIATE + name]
        if _categories(column) and not column.cat.ordered:  # an unused level keeps its place
            column = column.cat.remove_unused_categories()
        if column.nunique(dropna=False) < 2:
            warnings.append(f"The covariate {name!r} is the same in every row, and was left out.")
            continue
        if doubts.looks_like_id(name, column):
            fate = "It was left out." if _categories(column) else "If it is one, leave it out."
            warnings.append(
                f"The covariate {name!r} looks like an ID, which says nothing about a new "
                f"person. {fate}"
            )
            if _categories(column):
                continue
        if _categories(column) > MAX_CATEGORIES and name in study.covariates:
            raise InputError(
                f"The covariate {name!r} has {_categories(column):,} categories, and the limit is "
                f"{MAX_CATEGORIES}. Merge them; or, if they are sites or people, use --adjust "
                "or --cluster."
            )
        kept[name] = column
    if study.covariates and not kept.keys() & set(study.covariates):
        raise InputError(" ".join(["No covariate is left to base a rule on.", *warnings]))
    return pd.DataFrame(kept, rows.index), warnings


def _categories(column: pd.Series) -> int:
    return len(column.cat.categories) if isinstance(column.dtype, pd.CategoricalDtype) else 0
