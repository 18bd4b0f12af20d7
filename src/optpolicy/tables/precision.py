"""A number that is stored short means the decimal that was typed: 0.3, not 0.30000001192."""

from typing import Any

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray

SAS_ZERO = 16.0**-65  # what `pandas.read_sas` makes of a transport file's 0


def is_narrow(dtype: Any) -> bool:
    """Whether a type of NumPy, pandas or Arrow holds floats of less than double precision."""
    if isinstance(dtype, pd.CategoricalDtype):
        return is_narrow(dtype.categories.dtype)
    return dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8


def widen(values: Any) -> pd.Series:
    """Return a column or an array as a series, with narrow floats as doubles of their decimals."""
    column = pd.Series(values)
    if not is_narrow(column.dtype):
        return column.replace(SAS_ZERO, 0.0) if column.dtype.kind == "f" else column
    narrow = np.float16 if getattr(column.dtype, "itemsize", None) == 2 else np.float32
    stored = column.to_numpy(dtype=float, na_value=np.nan).astype(narrow)
    distinct, rows = np.unique(stored, return_inverse=True)
    return pd.Series(distinct.astype(str).astype(float)[rows], column.index, name=column.name)


def untruncated(stored: FloatArray, width: int, *, ibm: bool) -> FloatArray:
    """Return the shortest decimals that SAS cuts to these numbers, keeping `width` of 8 bytes.

    The IBM form of a transport file counts its exponent in hexadecimal digits.
    """
    size, exponent = np.abs(stored), np.frexp(stored)[1]
    last_bit = 4 * -(-exponent // 4) - 8 * (width - 1) if ibm else exponent - (8 * width - 11)
    typed, beyond = size.copy(), size + np.ldexp(1.0, last_bit)
    for scale in 10.0 ** np.arange(15, -1, -1):
        decimal = np.ceil(size * scale) / scale
        np.copyto(typed, decimal, where=(size <= decimal) & (decimal < beyond))
    return np.copysign(typed, stored)
