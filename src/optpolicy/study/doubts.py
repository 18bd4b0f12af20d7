"""Signs, in a table, that a study is not what its options say."""

import re
from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from optpolicy.common.arrays import IntArray
from optpolicy.study.arms import BLANK_ARM, MISSING
from optpolicy.tables.labels import name_key

_MUCH_MISSING = 0.05  # the usual rule of thumb for a loss that can hardly bias a trial
_LOG_COLUMNS = {"batch", "counted", "default_reward"}
_FEWEST_IDS = 20  # fewer distinct values are plausible as real categories
_EXPECTED_TIES = 10  # of random values, which then all differ once in 20,000 tables
_ID_NAME = re.compile(r"(.* )?(id|uid|uuid|index|row|record)|.*(patient|user|subj|subject)id")


def untreated(arms: IntArray) -> Iterator[str]:
    """Warn of so many rows without a treatment that they may be an arm."""
    blank = arms == MISSING
    if blank.mean() > _MUCH_MISSING:
        yield f"{blank.sum():,} rows have no treatment, and were dropped. {BLANK_ARM}"


def attrition(used: Mapping[str, int], dropped: Mapping[str, int]) -> Iterator[str]:
    """Warn if some arm loses many rows that lack a cluster, a probability or a positive weight."""
    shares = {label: lost / (lost + used[label]) for label, lost in dropped.items()}
    if max(shares.values()) > _MUCH_MISSING:
        each = ", ".join(f"{share:.1%} of {label!r}" for label, share in shares.items())
        yield (
            f"Rows that lack a cluster, a probability or a positive weight were dropped: {each}. "
            "The results describe the rest, who may differ from them."
        )


def adaptive_log(columns: Collection[str]) -> Iterator[str]:
    """Warn of the export of a live experiment, whose rows depend on those before them."""
    if set(columns) >= _LOG_COLUMNS and any(name.startswith("probability:") for name in columns):
        yield (
            "This looks like the log of an adaptive experiment. The intervals are approximate "
            "there: read them once, at the experiment's own stop, and keep only the rows that are "
            "'counted'. `optpolicy experiment status` has intervals that hold at every look."
        )


def looks_like_id(name: str, column: pd.Series) -> bool:
    """Whether a column is distinct words, or whole numbers too distinct for chance or so named."""
    values, distinct = column.dropna(), column.nunique()
    if distinct < max(_FEWEST_IDS, len(values) / 2):
        return False
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if (values % 1 != 0).any():
        return False
    pairs, span = distinct**2 / 2, values.max() - values.min()
    never_repeats = distinct == len(values) and pairs > _EXPECTED_TIES * span
    return never_repeats or bool(_ID_NAME.fullmatch(name_key(name)))
