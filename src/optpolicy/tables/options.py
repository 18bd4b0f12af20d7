"""How the columns of a user's table are to be read."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from optpolicy.common.flags import Flag, grouped, items
from optpolicy.common.validation import Strict
from optpolicy.tables.format import TableFormat
from optpolicy.tables.labels import MISSING_WORDS, Key, exact, fold, name_key, spell

EVERY_COLUMN = "*"
_PANEL = "Reading the columns"


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _text(value: Any) -> Any:
    if value is None or _is_many(value):
        return value
    # In an ASCII locale, an argument's other letters arrive as escaped bytes.
    return spell(str(value).encode(errors="surrogateescape").decode(errors="replace"))


def _as_written(value: Any) -> Any:
    """A single-precision number prints as the decimal that it stands for."""
    return str(value) if getattr(value, "itemsize", 8) < 8 else value


def listed(value: Any) -> Any:
    """Let one value stand for a list of it."""
    if isinstance(value, set | frozenset):  # whose order changes from run to run
        return sorted(value, key=str)
    if hasattr(value, "to_numpy"):  # a series would yield its single precision as double
        return value.to_numpy()
    return value if _is_many(value) else [value]


def by_column(missing: Any) -> Any:
    """Let bare codes stand for codes of every column."""
    return missing if isinstance(missing, Mapping) else {EVERY_COLUMN: missing}


def refuse_repeats(names: list[str], message: str, key: Key = fold) -> None:
    """Fail a validator with the `message` for the first name that is listed again."""
    seen = set()
    for name in names:
        if key(name) in seen:
            raise ValueError(message.format(name))
        seen.add(key(name))


Name = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Names = Annotated[list[Name], BeforeValidator(listed)]
Number = Annotated[float, BeforeValidator(_as_written)]
AllowRepeats = Annotated[
    bool, Flag("Rows that are alike, or share an id, are different people.", panel=_PANEL)
]


class Event(Strict):
    """A column that is 1 where any of `columns` holds one of `codes`, and 0 where none does."""

    columns: Names = Field(min_length=1)
    codes: Names = Field(min_length=1)
    otherwise: Names = Field(min_length=1)


class Bands(Strict):
    """A column of categories, made by cutting a numeric one. A band includes its upper cut."""

    column: Name
    cuts: Annotated[list[Number], BeforeValidator(listed)] = Field(min_length=1)
    labels: Names

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if any(low >= high for low, high in pairwise(self.cuts)):
            raise ValueError("The cuts must increase.")
        if len(self.labels) != len(self.cuts) + 1:
            raise ValueError(f"The cuts make {len(self.cuts) + 1} bands; give a label for each.")
        refuse_repeats(self.labels, "The label {!r} is listed twice.")
        return self


class ColumnOptions(Strict):
    """What a table cannot say of its own columns."""

    missing: Annotated[
        dict[Name, Names],
        BeforeValidator(by_column),
        Flag(
            "Codes for a missing value: NA,age=-99.",
            "[COL=]CODE,...",
            partial(grouped, default=EVERY_COLUMN),
            _PANEL,
        ),
    ] = Field(default_factory=dict)
    categorical: Annotated[
        Names, Flag("Covariates that are categories with no order.", "COL,...", items, _PANEL)
    ] = Field(default_factory=list)
    as_typed: Annotated[
        Names,
        Flag("Columns whose labels keep their case, NA among them.", "COL,...", items, _PANEL),
    ] = Field(default_factory=list)
    events: dict[Name, Event] = Field(
        default_factory=dict, description="Columns of 0 and 1, made from codes in other columns."
    )
    bands: dict[Name, Bands] = Field(
        default_factory=dict, description="Columns of categories, made by cutting numeric ones."
    )
    format: TableFormat = Field(
        default=TableFormat(), description="The file's layout, such as its decimal mark or sheet."
    )

    @model_validator(mode="after")
    def _defined_once(self) -> Self:
        refuse_repeats([*self.events, *self.bands], "The column {!r} is defined twice.")
        for event in self.events.values():
            for key in set(map(self.key, event.columns)):
                refuse_repeats(
                    [*event.codes, *event.otherwise], "The code {!r} is listed twice.", key
                )
        return self

    def missing_codes(self, name: str) -> list[str]:
        """Return the user's own codes for a missing value in this column."""
        keys = (EVERY_COLUMN, name_key(name))
        return [code for own in self.missing if name_key(own) in keys for code in self.missing[own]]

    def key(self, name: str) -> Key:
        """Return the function by which this column's labels are compared."""
        return exact if name_key(name) in map(name_key, self.as_typed) else fold

    def missing_words(self, name: str) -> frozenset[str]:
        """Return `NA` and its like, unless they are labels in this column."""
        return MISSING_WORDS if self.key(name) is fold else frozenset()

    def definition(self, name: str) -> Event | Bands | None:
        """Return what makes this column from others, unless it is the table's own."""
        defined = {name_key(own): each for own, each in (self.events | self.bands).items()}
        return defined.get(name_key(name))

    def sources(self, name: str) -> list[str]:
        """Return the table's columns that this one is made from."""
        made = self.definition(name)
        return made.columns if isinstance(made, Event) else [made.column if made else name]

    def adding(self, other: "ColumnOptions") -> Self:
        """Return these options with the missing codes of `other` added, and with its format."""
        missing = {
            name: [*self.missing.get(name, ()), *other.missing.get(name, ())]
            for name in self.missing | other.missing
        }
        return self.model_copy(update={"missing": missing, "format": other.format})
