"""What differs between databases. In each template, `{0}` is a column or a cell's text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from optpolicy.common.errors import InputError

_NUMERAL = "'^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$'"
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _derived(source: str | None, values: Mapping[str, str], alias: str, fence: str = "") -> str:
    """Return a subquery. The `fence` keeps a planner from copying each value to all its uses."""
    listed = ",\n    ".join(f"{value} AS {name}" for name, value in values.items())
    return f"(SELECT {listed}{f' FROM {source}' if source else ''}{fence}) {alias}"


def _json_table(source: str | None, values: Mapping[str, str], alias: str) -> str:
    """In MariaDB no subquery under FROM can see the outer row, and this function can."""
    listed = ",\n    ".join(values.values())
    columns = ", ".join(f"{name} DOUBLE PATH '$[{at}]'" for at, name in enumerate(values))
    table = f"JSON_TABLE(JSON_ARRAY({listed}), '$' COLUMNS ({columns})) {alias}"
    return f"{source}, {table}" if source else table


@dataclass(frozen=True)
class Dialect:
    """How a database spells the few things that a rule needs.

    `text` is any cell as text without outer blanks, which is compared byte by byte. `spaced` makes
    one space of each run of blanks within it. `is_text` says whether a column's type is text.
    `is_numeral` tests a text, and `double` converts it, given the column as `{1}`. `matches` finds
    the pattern `{1}`, a regular expression unless `globs`. `unpadded` drops final zeros, and `real`
    makes a double of a literal with an exponent. `precise` keeps two doubles from printing alike.
    `backslashed` quotes a text so that no setting of the server makes escapes of its backslashes.
    `named` makes a table of one row, in which numbers are computed once from those of `source`.
    """

    quote: str
    text: str
    spaced: str
    is_text: str
    is_numeral: str
    double: str
    matches: str
    unpadded: str = "RTRIM({0}, '0')"
    real: str = "{0}"
    precise: str = "{0}"
    globs: bool = False
    backslashed: Callable[[str], str] = _quoted
    folds_names: bool = False
    named: Callable[[str | None, Mapping[str, str], str], str] = _derived

    def string(self, text: str) -> str:
        """Return a literal that stays text, whatever it holds."""
        return self.backslashed(text) if "\\" in text else _quoted(text)

    def double_literal(self, number: float) -> str:
        """Return a double, as exact decimals would add up otherwise than in `predict`."""
        return self.real.format(np.format_float_scientific(number, trim="-"))

    def column(self, name: str, table: str | None) -> str:
        """Return a reference to a column.

        PostgreSQL has made `age` of a name AGE unless that was quoted. Within a named table the
        inner query finds either, and the outer one stands in for the other.
        """
        own = _quoted(name, self.quote)
        if table is None:
            return own
        table = _quoted(table, self.quote)
        if not self._may_be_folded(name):
            return f"{table}.{own}"
        either = f"SELECT COALESCE({own}::text, {own.lower()}::text) FROM (SELECT {table}.*) own"
        return f"(SELECT ({either}) FROM (SELECT NULL {own}, NULL {own.lower()}) spare)"

    def absent(self, name: str, table: str | None) -> list[str]:
        """Return a test that a column is not there, if `column` would give no error for that."""
        if table is None or not self._may_be_folded(name):
            return []
        row = f"to_jsonb({_quoted(table, self.quote)}.*)"
        return [f"NOT jsonb_exists_any({row}, ARRAY['{name}', '{name.lower()}'])"]

    def spelled(self, text: str, letters: Sequence[str]) -> str:
        """Return a test that a text has, at each place, one of that place's `letters`."""
        special = r"[*?\[]" if self.globs else r"[^\w ]"
        escaped = r"[\g<0>]" if self.globs else r"\\\g<0>"
        places = (
            f"[{own}]" if len(own) > 1 else re.sub(special, escaped, own) if own.isascii() else own
            for own in letters
        )
        pattern = ("{}" if self.globs else "^{}$").format("".join(places))
        return self.matches.format(text, self.string(pattern))

    def holds_any(self, text: str, ranges: str) -> str:
        """Return a test that a text has a character in these ranges."""
        return self.matches.format(text, f"'*[{ranges}]*'" if self.globs else f"'[{ranges}]'")

    def _may_be_folded(self, name: str) -> bool:
        return self.folds_names and name != name.lower() and bool(_PLAIN_NAME.fullmatch(name))


def _sqlite_spaced() -> str:
    """Without regular expressions, two control characters mark each space and cancel in pairs."""
    text = "{0}"
    for blank in (9, 10, 13, 160, 8239, 12288):
        text = f"REPLACE({text}, char({blank}), ' ')"
    return f"REPLACE(REPLACE(REPLACE({text}, ' ', char(1, 2)), char(2, 1), ''), char(1, 2), ' ')"


_POSTGRES_BLANKS = r"\t\n\r \u00a0\u202f\u3000"

DIALECTS = {
    "sqlite": Dialect(
        quote="`",  # between double quotes, an absent column would be taken for a piece of text
        text="TRIM(COALESCE({0}, ''), char(9, 10, 13, 32, 160, 8239, 12288))",
        spaced=_sqlite_spaced(),
        is_text="typeof({0}) = 'text'",
        is_numeral="CAST({0} AS NUMERIC) = {0}",
        double="CASE typeof({1}) WHEN 'real' THEN {1} ELSE CAST({0} AS REAL) END",  # text rounds
        matches="{0} GLOB {1}",
        precise="CASE WHEN typeof({0}) = 'real' AND CAST({0} AS TEXT) + 0 <> {0} "
        "THEN printf('%!.17g', {0}) ELSE {0} END",
        globs=True,
        named=partial(_derived, fence=" LIMIT 1 OFFSET 0"),
    ),
    "duckdb": Dialect(
        quote='"',
        text=r"regexp_replace(COALESCE({0}::text, ''), '^[\s\pZ]+|[\s\pZ]+$', '', 'g')",
        spaced=r"regexp_replace({0}, '[\s\pZ]+', ' ', 'g')",
        is_text="typeof({0}) = 'VARCHAR'",
        is_numeral=f"regexp_matches({{0}}, {_NUMERAL})",
        double="TRY_CAST({0} AS DOUBLE)",
        matches="regexp_matches({0}, {1})",
    ),
    "postgres": Dialect(
        quote='"',
        text=f"BTRIM(COALESCE({{0}}::text, ''), E'{_POSTGRES_BLANKS}') COLLATE \"C\"",
        spaced=f"regexp_replace({{0}}, E'[{_POSTGRES_BLANKS}]+', ' ', 'g')",
        is_text="pg_typeof({0})::text IN ('text', 'character varying', 'character')",
        is_numeral=f"{{0}} ~ {_NUMERAL}",
        double="CAST({0} AS DOUBLE PRECISION)",
        matches="{0} ~ {1}",
        backslashed=lambda text: "E" + _quoted(text.replace("\\", "\\\\")),
        real="({0})::float8",
        folds_names=True,
        named=partial(_derived, fence=" OFFSET 0"),
    ),
    "mysql": Dialect(
        quote="`",
        text="REGEXP_REPLACE(COALESCE(CONVERT({0} USING utf8mb4), '') COLLATE utf8mb4_bin, "
        "'^[[:space:]]+|[[:space:]]+$', '')",
        spaced="REGEXP_REPLACE({0}, '[[:space:]]+', ' ')",
        is_text="COLLATION({0}) <> 'binary'",
        is_numeral=f"{{0}} REGEXP {_NUMERAL}",
        double="CAST({0} AS DOUBLE)",
        matches="{0} REGEXP {1}",
        unpadded="TRIM(TRAILING '0' FROM {0})",
        backslashed=lambda text: f"_utf8mb4 X'{text.encode().hex()}'",
        named=_json_table,
    ),
}


def dialect_of(name: str) -> Dialect:
    """Return the dialect of this name."""
    if name not in DIALECTS:
        raise InputError(
            f"Unknown dialect {name!r}. Choose from {', '.join(DIALECTS)}; MariaDB is mysql."
        )
    return DIALECTS[name]
