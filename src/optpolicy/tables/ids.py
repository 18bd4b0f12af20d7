"""Columns that identify rows, and ids that a float has damaged."""

import re

import numpy as np
import pandas as pd

from optpolicy.common.arrays import BoolArray
from optpolicy.tables.labels import name_key
from optpolicy.tables.precision import is_narrow

_END = r"[ .]?(id|no|nr|num|number|code|key)"
# Keys of names, as `name_key` gives them. CDISC's USUBJID is a person's across sites and studies.
PERSON = re.compile(
    r"usubjid|mrn|ptid|pid(num)?|(pat|subj)[ .]?id"
    rf"|(patient|subject|participant|person|respondent|user|customer|visitor)({_END})?"
)
SITE = re.compile(rf"(site|cent(er|re)|clinic|hospital|school|household|study|trial)({_END})?")
ID = re.compile(rf"(.*[ .]|u|uu)?id|{PERSON.pattern}")

# 1.23457E+11, and 2^53 or more with a decimal point. A hash such as 12e45 is neither.
_ROUNDED = r"-?(?:\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+|(?:9\d{15}|\d{17,})\.0+)"
ROUNDED_ADVICE = (
    "a floating-point number that has lost digits, so that different ids may look alike. Export "
    "the ids again from their source, as text."
)


def is_person(name: str) -> bool:
    """Whether a column's name says that it identifies people. A `store_id` does not."""
    return name_key(name) == "id" or bool(PERSON.fullmatch(name_key(name)))


def rounded(ids: pd.Series) -> BoolArray:
    """Return which ids have passed through a float that is too short for them."""
    if ids.dtype.kind == "f":
        exact = 2.0 ** (24 if is_narrow(ids.dtype) else 53)
        return np.abs(ids.to_numpy(float, na_value=np.nan)) >= exact
    if ids.dtype.kind in "iub":
        return np.zeros(len(ids), bool)
    text = ids if isinstance(ids.dtype, pd.StringDtype) else ids.astype(object).map(str)
    return text.str.strip().str.fullmatch(_ROUNDED, na=False).to_numpy(bool)


def is_rounded(id_: object) -> bool:
    """Return the same of one id."""
    if isinstance(id_, float | np.floating):
        return bool(rounded(pd.Series([id_]))[0])
    return bool(re.fullmatch(_ROUNDED, str(id_).strip()))
