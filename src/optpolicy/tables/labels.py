"""When two spellings of a name or a label mean the same."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

Key = Callable[[object], str]

# What R, Stata, SAS, pandas, SQL and spreadsheets write for a missing value, folded.
MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "."})
# What a spreadsheet shows for a failed formula, in any language, or for a cell that is too narrow.
ERROR_CELL = re.compile(r"#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/0]+[!?]|Err:\d{3}|#{4,}")

_NEEDLESS_END = re.compile(r"(-?\d+)\.0+|(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?")
# What steers a terminal, reverses the text around it, or may not stand in XML.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def harmless(text: str) -> str:
    r"""Return the text with each control character but tab and newline spelled out, as `\x1b`."""
    return text if text.isprintable() else _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def as_text(value: object) -> str:
    """Return a cell's characters. Bytes count as text if they are that, and not a binary key."""
    if isinstance(value, bytes):
        text = value.rstrip(b"\0").decode(errors="surrogateescape")
        return text if text.isprintable() else str(value)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def spell(value: object) -> str:
    """Return a cell as harmless text without stray spaces, a number's `.0` or a date's midnight."""
    text = harmless(" ".join(as_text(value).rstrip("\0").split()))  # fixed widths pad with NUL
    short = _NEEDLESS_END.fullmatch(text)
    return (short[1] or short[2]) if short else text


def fold(value: object) -> str:
    """Return a key that ignores letter case, stray spaces and the Unicode form."""
    key = spell(unicodedata.normalize("NFKC", as_text(value))).casefold()
    return key.replace("i\u0307", "i")  # the lower case of Turkish İ


def exact(value: object) -> str:
    """Return a key that ignores only stray spaces, and how an accent is stored."""
    return spell(unicodedata.normalize("NFC", as_text(value)))


def name_key(name: object) -> str:
    """Return a key for a column's name, in which an underscore also equals a space."""
    return fold(name).replace("_", " ")


def listing(values: list[str], most: int = 8) -> str:
    """Return the first few values, quoted, for a message."""
    shown = ", ".join(repr(value[:40]) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
