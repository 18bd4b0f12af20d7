"""The cut points of all covariates: what turns a user's frame into contexts."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from optpolicy.common.arrays import FloatArray, IntArray
from optpolicy.common.errors import InputError, suggestion
from optpolicy.common.versions import check_version
from optpolicy.policies.covariates import Categorical, Covariate, Numeric
from optpolicy.tables.labels import name_key
from optpolicy.tables.precision import widen
from optpolicy.tables.reader import Reader

QUANTILES = 19  # a cut at every fifth percentile
MAX_CUTS = 10_000
FORMAT = 2  # 1 has no `ordered` and no `as_typed`

Cuts = int | Mapping[str, ArrayLike]


@dataclass(frozen=True)
class Grid:
    """The covariates that rules may ask about. Contexts hold one column of bins for each."""

    covariates: tuple[Covariate, ...]

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, cuts: Cuts = QUANTILES, as_typed: Collection[str] = ()
    ) -> "Grid":
        """Cut each column at so many quantiles, or at the points listed under its name.

        Columns of a numeric type are cut. All others hold categories, whose labels keep their
        letter case if the column is among `as_typed`.
        """
        frame = frame.rename(columns=str)
        if frame.empty or not frame.columns.is_unique:
            raise InputError("Rules need at least one row and one covariate, each named once.")
        given = _checked(cuts, frame) if isinstance(cuts, Mapping) else {}
        count = QUANTILES if isinstance(cuts, Mapping) else cuts
        if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_CUTS:
            raise InputError(f"The number of cuts must be from 1 to {MAX_CUTS:,} (got {count}).")
        return cls(
            tuple(
                Numeric.fit(column, given.get(name, int(count)))
                if _is_numeric(column)
                else Categorical.fit(column, int(count), name_key(name) in map(name_key, as_typed))
                for name, column in frame.items()
            )
        )

    def encode(self, frame: pd.DataFrame) -> IntArray:
        """Return the bins [rows, covariates] of any frame that has the covariates."""
        frame = frame.rename(columns=str)
        codes = np.empty((len(frame), len(self.covariates)), np.int32, order="F")
        for column, covariate in enumerate(self.covariates):
            if list(frame.columns).count(covariate.name) != 1:
                raise InputError(f"There must be one column for the covariate {covariate.name!r}.")
            codes[:, column] = covariate.encode(frame[covariate.name])
        return codes

    def read(self, reader: Reader) -> pd.DataFrame:
        """Return the covariates of new rows, each read as the kind that it was fitted as."""
        columns = {each.name: each.read(reader).array for each in self.covariates}
        return pd.DataFrame(columns, pd.RangeIndex(len(reader.table.frame)))

    def describe(self) -> dict[str, str]:
        """Return, for each covariate, which splits are searched."""
        return {covariate.name: covariate.describe() for covariate in self.covariates}

    @property
    def notes(self) -> list[str]:
        """Sentences for the user, where the search over a covariate is narrowed."""
        return [
            f"{each.name!r} has too many labels to try every grouping, so a question sets one of "
            f"its {len(each.levels)} commonest against the rest, and the best rule is the best of "
            "those. If the labels have an order, give them as numbers or as an ordered category."
            for each in self.covariates
            if isinstance(each, Categorical) and each.narrowed
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the grid in a form that JSON holds exactly."""
        return {"format": FORMAT, "covariates": [asdict(each) for each in self.covariates]}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Grid":
        """Return the grid that `to_dict` wrote."""
        check_version(document.get("format"), FORMAT, "The stored grid of cut points")
        try:
            return cls(tuple(_covariate(each) for each in document["covariates"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"The stored cut points are damaged: {error!r}.") from None


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _checked(cuts: Mapping[str, ArrayLike], frame: pd.DataFrame) -> dict[str, FloatArray]:
    numeric = [name for name, column in frame.items() if _is_numeric(column)]
    checked = {}
    for name, points in cuts.items():
        if name not in numeric:
            raise InputError(
                f"There are cut points for {name!r}, which is not a numeric covariate."
                + suggestion(str(name), numeric)
            )
        values = np.asarray(pd.to_numeric(widen(np.ravel(points)), errors="coerce"), dtype=float)
        if not 1 <= len(values) <= MAX_CUTS or not np.isfinite(values).all():
            raise InputError(f"The cuts of {name!r} must be 1 to {MAX_CUTS:,} finite numbers.")
        checked[name] = values
    return checked


def _covariate(document: Mapping[str, Any]) -> Covariate:
    if "cuts" in document:
        return Numeric(document["name"], tuple(map(float, document["cuts"])), document["missing"])
    subsets = tuple(tuple(subset) for subset in document["subsets"])
    ordered, as_typed = (bool(document.get(key)) for key in ("ordered", "as_typed"))
    return Categorical(document["name"], tuple(document["levels"]), subsets, ordered, as_typed)
