"""Rows that are copies, or one person's visits, told from people who happen to be alike."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from optpolicy.common.arrays import BoolArray, IntArray
from optpolicy.common.errors import InputError
from optpolicy.tables.columns import Table
from optpolicy.tables.ids import SITE, is_person
from optpolicy.tables.labels import MISSING_WORDS, name_key

_BY_CHANCE = 1e-3  # the p-value below which repeats are named
# Columns depend on each other, so rows that agree in one agree more often in the rest. This much
# is allowed for; an outcome that the arm decides, for one, doubles the chance.
_DEPENDENCE = 3
# A column that agrees in this share of the pairs with one key, well above a coin's half, follows
# from the key, as a village does from a house, and is no further evidence.
_FOLLOWS = 0.75
_FEWEST_PEOPLE = 10  # fewer values of `customer` or `subject` are kinds of them


def check_repeats(
    table: Table, among: BoolArray, covariates: Collection[str], *, explained: bool
) -> list[str]:
    """Refuse rows that would pass for further people, unless a cluster or the user has `explained`.

    Return the warnings that are then left. What rules may ask about, the `covariates`, is no id.
    """
    copies = list(repeated_rows(table, among))
    if explained:
        return copies
    if copies:
        raise InputError(
            f"{copies[0]} If they belong together, give infer their --cluster. If each is another "
            "person, pass --allow-repeats."
        )
    if found := _repeated_person(table, among, set(map(name_key, covariates))):
        column, rows = found
        raise InputError(
            f"{table.cite(column, rows)}, the id of a person in an earlier row. Counted as further "
            "people, such rows make the intervals too narrow. Keep one row for each person, or "
            f"give infer --cluster {column.name}. If each row is another person, pass "
            "--allow-repeats."
        )
    return []


def _repeated_person(
    table: Table, among: BoolArray, covariates: set[str]
) -> tuple[pd.Series, BoolArray] | None:
    """Return the column of people's ids, and the rows that repeat one, if there are any.

    USUBJID outranks the like of `patient`, and that a bare `id`, which may number the rows. Ids
    other than USUBJID may start again in each site. A bare `id` may do so anywhere, so something
    else must be alike in its rows.
    """
    loaded = {name_key(name): column for name, column in table.frame.items()}
    codes = {key: own for key, column in loaded.items() for own in _codes(column)}
    people = [key for key, own in codes.items() if is_person(key) and own.max() >= _FEWEST_PEOPLE]
    people = [key for key in people if key not in covariates]
    people = ["usubjid"] if "usubjid" in people else [k for k in people if k != "id"] or people
    found = None
    for key in people:
        if codes[key].max() == len(among):
            return None
        text = Table(loaded[key].to_frame(key)).text(key)
        if not (known := among & ~text.str.lower().isin(["", *MISSING_WORDS]).to_numpy()).any():
            continue
        if not _pairs([ids := pd.factorize(text[known])[0]]):
            return None
        others = {k: own[known] for k, own in codes.items() if k != key}
        sites = [own for k, own in others.items() if SITE.fullmatch(k)]
        if key != "usubjid" and sites and not _pairs([ids, *sites]):
            return None
        if key == "id" and not any(_follows(own, ids) for own in others.values()):
            return None
        known[known] = pd.Series(ids).duplicated().to_numpy()
        found = found or (loaded[key], known)
    return found


def _follows(column: IntArray, key: IntArray) -> bool:
    """Whether rows with one key agree in a column, as rows in general do not."""
    everyone = np.zeros(len(key), int)
    within, overall = (_pairs([own, column]) / _pairs([own]) for own in (key, everyone))
    return within >= _FOLLOWS > overall


def _codes(column: pd.Series) -> Iterator[IntArray]:
    with suppress(TypeError, NotImplementedError):  # lists, in a column that is not used
        yield pd.factorize(column)[0] + 1


def repeated_rows(table: Table, among: BoolArray | slice = slice(None)) -> Iterator[str]:
    """Describe the rows that agree in every loaded column more often than chance explains.

    The column with the most values comes nearest to naming a row. Of its values that several rows
    share, the test counts those whose rows are all the same. By chance, that happens about as
    often as two rows agree in the other columns. Rows that are mostly empty agree far more often,
    so `among` should leave them out.
    """
    frame, columns = table.frame[among], []
    for codes in (own for _, column in frame.items() for own in _codes(column)):
        columns.append(codes)
        if np.bincount(codes).max(initial=0) <= 1:
            return
    *others, key = sorted(columns, key=np.max)
    _, first, rows = np.unique(_joined([key, *others]), return_index=True, return_inverse=True)
    kinds = np.bincount(key[first])
    shared = np.bincount(key) > 1
    copied = int((shared & (kinds == 1)).sum())
    if not copied or not others:
        return
    chance = _chance(key[first], [column[first] for column in others])
    if bdtrc(copied - 1, int(shared.sum()), chance) < _BY_CHANCE:
        copy = int(np.argmax(first[rows] != np.arange(len(rows))))
        yield (
            f"{len(rows) - len(first):,} of the {len(rows):,} usable rows repeat an earlier row "
            f"whole, such as row {frame.index[copy]}. If they are copies, as a join can make, "
            "remove them: they pass for further people, and make the intervals too narrow."
        )


def _chance(key: IntArray, others: list[IntArray]) -> float:
    """Return, generously, how often two people with one key agree in all the other columns."""
    free = [each for each in others if _pairs([key, each]) < _FOLLOWS * _pairs([key])]
    alike = (_pairs(free or others) + 1) / (len(key) * (len(key) - 1) / 2 + 1)
    return min(_DEPENDENCE * alike, (1 + alike) / 2)


def _pairs(columns: list[IntArray]) -> int:
    """Count the pairs of rows that agree in these columns."""
    sizes = np.bincount(_joined(columns))
    return int(sizes @ (sizes - 1)) // 2


def _joined(columns: list[IntArray]) -> IntArray:
    """Number the combinations of some columns' codes from 0."""
    joined = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        joined = pd.factorize(joined * (int(column.max()) + 1) + column)[0]
    return joined
