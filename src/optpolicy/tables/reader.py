"""A table seen through the user's column options."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from os import PathLike
from typing import Protocol, TypeAlias

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.common.errors import InputError
from optpolicy.common.user_files import user_path
from optpolicy.tables.columns import Table
from optpolicy.tables.files import read_table
from optpolicy.tables.labels import MISSING_WORDS, fold, listing, name_key, spell
from optpolicy.tables.options import Bands, ColumnOptions, Event
from optpolicy.tables.sources.typed import read_frame
from optpolicy.tables.synonyms import synonyms, unpadded
from optpolicy.tables.totals import without_totals


class ArrowFrame(Protocol):
    """A frame of Polars, or an Arrow table."""

    def __arrow_c_stream__(self) -> object: ...


Source: TypeAlias = pd.DataFrame | ArrowFrame | str | PathLike[str]


@dataclass(frozen=True)
class Reader:
    """Reads a table's own columns, and those that the options define, with the missing codes."""

    table: Table
    options: ColumnOptions

    @classmethod
    def open(
        cls,
        source: Source,
        options: ColumnOptions,
        names: Iterable[str] | None = None,
        called: str = "the table",
    ) -> "Reader":
        """Read a file or a frame, of which only the columns `names` will be asked for."""
        wanted = None if names is None else [own for name in names for own in options.sources(name)]
        if isinstance(source, str | PathLike):
            table = read_table(user_path(source), options.format, wanted)
        else:
            table = read_frame(source, called, options.format, wanted)
        return cls(without_totals(table), options)

    @property
    def warnings(self) -> list[str]:
        """What the user should know of how the columns so far were read."""
        return self.table.warnings

    def numbers(self, name: str) -> pd.Series:
        """Return an outcome's numbers."""
        made = self.options.definition(name)
        if isinstance(made, Bands):
            raise InputError(f"The outcome {name!r} must be a number, and bands are categories.")
        if made:
            return self._event(made).rename(name)
        coded = " If the column is coded in words, define it under 'events' in a study file."
        self.check_answers(name)
        return self.table.numbers(name, self.options.missing_codes(name), coded)

    def check_answers(self, name: str) -> None:
        """Refuse a code whose value label says that there is no value, unless read as typed."""
        coding, column = self.table.value_labels.get(self.table.name(name)), self.table.column(name)
        if not coding or self.options.key(name) is not fold:
            return
        used = coding.in_use(column, [*self.options.missing_codes(name), *MISSING_WORDS], fold)
        if codes := coding.non_answers(used):
            cure = ",".join(f"{name}={spell(code)}" for code in codes)
            raise InputError(
                f"{self.table.cite(column, column.isin(codes).to_numpy())}, a code that is "
                f"labelled {used[column[column.isin(codes)].iloc[0]]!r}. If that means a missing "
                f"value, pass --missing {cure!r}. If it is a number, pass --as-typed {name}."
            )

    def measurements(self, name: str) -> pd.Series:
        """Return the numbers that a rule asks about. Codes count, as in a file without labels."""
        if self.options.definition(name):
            return self.numbers(name)
        return self.table.numbers(name, self.options.missing_codes(name), outcome=False)

    def covariate(self, name: str) -> pd.Series:
        """Return numbers or categories, which keep an order that the column has."""
        made = self.options.definition(name)
        if name_key(name) in map(name_key, self.options.categorical):
            return self.categories(name)
        if isinstance(made, Bands):
            return self._bands(made).rename(name).cat.as_ordered()
        if made:
            return self.numbers(name)
        missing, key = self.options.missing_codes(name), self.options.key(name)
        if key is fold:
            return self.table.covariate(name, missing)
        return self.table.labels(name, missing, key, keep_order=True)

    def categories(self, name: str) -> pd.Series:
        """Return categories, among which `NA` and its like are missing unless read as typed."""
        return self.labels(name, self.options.missing_words(name))

    def matched(self, name: str, known: Collection[str]) -> pd.Series:
        """Return categories, spelled as the `known` labels that they, or their codes, stand for."""
        column, key = self.categories(name), self.options.key(name)
        if key is not fold or self.options.definition(name):
            return column
        keys, meant = set(map(fold, known)), synonyms(known)
        strange = [label for label in column.cat.categories if fold(label) not in keys]
        found = {label: meant.get(unpadded(fold(label)), "") for label in strange}
        coding = self.table.value_labels.get(str(column.name))
        if coding and len(strange) == len(column.cat.categories):
            codes = {fold(label): fold(code) for code, label in coding.labels.items()}
            coded = {own: codes[fold(own)] for own in strange if codes.get(fold(own)) in keys}
            found = coded or found
        if "2" in found and found.get("1"):
            raise InputError(
                f"Column {column.name!r} of {self.table.source} has the codes {listing(strange)}, "
                f"which do not say which is {found['1']!r}. Write them as words, or as 1 and 0."
            )
        if not any(found.values()):
            return column
        return column.map(lambda own: found.get(own) or own, na_action="ignore").astype("category")

    def labels(self, name: str, also_missing: Iterable[str] = ()) -> pd.Series:
        """Return categories, among which `NA` is one like any other."""
        made = self.options.definition(name)
        if isinstance(made, Bands):
            return self._bands(made).rename(name)
        if made:
            return Table(self.numbers(name).to_frame()).labels(name)
        missing = [*self.options.missing_codes(name), *also_missing]
        return self.table.labels(name, missing, self.options.key(name))

    def _bands(self, bands: Bands) -> pd.Series:
        codes = self.options.missing_codes(bands.column)
        numbers = self.table.numbers(bands.column, codes, outcome=False)
        return pd.cut(numbers, [-np.inf, *bands.cuts, np.inf], labels=bands.labels, ordered=False)

    def _event(self, event: Event) -> pd.Series:
        """An event in any column counts, even where another column is missing."""
        found = np.array([self._coded(name, event) for name in event.columns])
        happened = np.where((found == 1).any(axis=0), 1.0, found.max(axis=0))
        return pd.Series(happened, self.table.frame.index)

    def _coded(self, name: str, event: Event) -> FloatArray:
        key, coding = self.options.key(name), self.table.value_labels.get(self.table.name(name))
        values = {
            key(coding.label_of(code) if coding else code): value
            for codes, value in ((event.codes, 1.0), (event.otherwise, 0.0))
            for code in codes
        }
        absent = self.options.missing_words(name) - values.keys()
        column = self.table.labels(name, [*self.options.missing_codes(name), *absent], key)
        recoded = [values.get(key(label), -1) for label in column.cat.categories]
        found = np.array([*recoded, np.nan])[column.cat.codes]
        if (found == -1).any():
            raise InputError(
                f"{self.table.cite(column, found == -1)}. List that code under 'codes' or "
                "'otherwise' of the event, or under 'missing'."
            )
        return found
