"""Labels that few people share, such as names and addresses. No fitted rule holds one.

They are pooled before any outcome is seen, and then go with the labels that a rule does not name.
"""

import pandas as pd

from optpolicy.common.arrays import IntArray

LEAST_PEOPLE = 10
RARE = "(rare labels)"
MOST_LEVELS = 20  # of a scale or a short list, as against a list of people


def rare_labels(column: pd.Series, people: IntArray | None = None) -> list[str]:
    """Return the categories that too few have. `people` tells whose each row is, if they repeat.

    A level of a scale that no one has discloses no one, and keeps its place.
    """
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return []
    if people is not None:
        column = column.to_frame("label").assign(person=people).drop_duplicates()["label"]
    sizes = column.value_counts(sort=False)
    is_scale = column.cat.ordered and len(sizes) <= MOST_LEVELS
    return list(sizes.index[sizes.between(int(is_scale), LEAST_PEOPLE - 1)])


def pooled(column: pd.Series, rare: list[str]) -> pd.Series:
    """Return the column with `RARE` for these labels, as its first category.

    A scale whose top level is rare is turned round, so that this level stays at its own end.
    """
    if not rare:
        return column
    levels, hidden = list(column.cat.categories), {RARE, *rare}
    if column.cat.ordered and levels[-1] in hidden:
        levels.reverse()
    common = column.cat.set_categories([RARE, *(each for each in levels if each not in hidden)])
    return common.mask(column.isin(hidden), RARE)


def pooling_notes(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """Return what the user should know of the labels that were pooled."""
    return [
        f"No rule names a label of {name!r} that fewer than {LEAST_PEOPLE} people share, so that "
        f"it discloses no one. That leaves {column.nunique() - 1:,} of {before[name].nunique():,}."
        for name, column in after.select_dtypes("category").items()
        if (column == RARE).any()
    ]
