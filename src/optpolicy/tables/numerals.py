"""Numbers as people write them: either decimal mark, thousands set off, other scripts' digits."""

import re
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pandas as pd

from optpolicy.common.arrays import FloatArray
from optpolicy.tables.labels import fold

NUMBER = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
TRUTH = {"yes": 1, "y": 1, "true": 1, "t": 1, "no": 0, "n": 0, "false": 0, "f": 0}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAYS = (
    r"\d{4}[-/]\d\d?[-/]\d\d?",
    r"\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?",
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d{4}\.\d\d\.\d\d|\d\d\.\d\d\.\d\d",  # 1.2.10 is a version
    rf"\d\d?[-/ ]?{_MONTH}[-/ ]?\d\d(?:\d\d)?",
    rf"{_MONTH} \d\d?,? \d{{4}}",
)
_TIME = r"\d\d?:\d\d:\d\d(?:\.\d+)?|[0-2]\d:[0-5]\d|\d\d?:\d\d(?::\d\d)? ?[ap]m"  # 1:20 is a ratio
_YEAR = r"(?:19|20)\d\d"
_MONTHS = (
    rf"{_YEAR}[-/m](?:0[1-9]|1[0-2])",
    rf"(?:0?[1-9]|1[0-2])/{_YEAR}",
    rf"{_MONTH}(?:[-/ ]?{_YEAR}|-\d\d)|\d\d?[- ]{_MONTH}",
)
DATE = rf"(?:{'|'.join(_DAYS)})(?:,?[ t:]\d\d?:\d\d.*)?|{_TIME}|{'|'.join(_MONTHS)}"

_PLAIN_SIGNS = {0x2212: "-", 0x2019: "'", 0x66B: ".", 0x66C: ","} | {
    zero + digit: str(digit) for zero in (0x660, 0x6F0) for digit in range(10)
}  # the typographic minus and apostrophe, and the marks and digits of Arabic and Persian
_EITHER_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"  # 1,234 and 1.234 may each be 1234
_UNDER_A_THOUSAND = r"[+-]?[1-9][0-9]{0,2}"
_GROUPED = {
    ".": r"[+-]?[1-9][0-9]{0,2}(?:[, '][0-9]{3})+(?:\.[0-9]*)?",
    ",": r"[+-]?[1-9][0-9]{0,2}(?:[. '][0-9]{3})+(?:,[0-9]*)?",
}


def in_plain_letters(text: pd.Series) -> pd.Series:
    """Respell typographic minus signs, spaces and digits, in lower case without outer spaces."""
    if text.str.contains("[^ -~]").any():  # normalising is slow, and seldom needed
        text = text.str.normalize("NFKC").str.translate(_PLAIN_SIGNS)
    return text.str.strip().str.lower()


def with_point(text: pd.Series, mark: str) -> pd.Series:
    """Respell numbers that use the decimal `mark` with a point and no thousands separators."""
    grouped = text.str.fullmatch(_GROUPED[mark])
    if grouped.any():
        text = text.mask(grouped, text.str.replace(f"[^0-9+{mark}-]", "", regex=True))
    return text if mark == "." else text.str.replace(".", "?").str.replace(",", ".")


def decimal_mark(text: pd.Series, separator: str) -> tuple[str, pd.Index]:
    """Return the mark that a column's own cells prove, and the cells that leave it in doubt.

    Unproved, 1,234 is always in doubt. So is 1.234 between semicolons, which come with decimal
    commas, and beside a bare 950 in any file that has no commas between its cells. Even in such a
    file 1.520 beside 950 is, as whatever writes 1.520 for 1.52 would write 950.000.
    """
    marked = text[text.str.contains(r"[.,]")]
    open_cases = marked.str.fullmatch(_EITHER_WAY)
    for mark in ".,":
        if with_point(marked[~open_cases], mark).str.fullmatch(NUMBER).any():
            return mark, text.index[:0]
    marked = marked[open_cases]
    doubtful = marked.str.contains(",") | (separator == ";")
    if len(marked) and text.str.fullmatch(_UNDER_A_THOUSAND).any():
        doubtful |= marked.str.endswith("0") | (separator != ",")
    return ".", marked.index[doubtful]


def shifted(number: float, places: int) -> float:
    """Move the decimal point to the right. Multiplying would make 7.000000000000001 of 0.07."""
    return float(Decimal(repr(float(number))).scaleb(places))


def code_values(codes: Iterable[object], narrow: bool) -> FloatArray:
    """Return the numbers that missing codes stand for, in a `narrow` column or in one of doubles.

    Doubles may have been narrow once, so that 9999.9 has become 9999.900390625.
    """
    typed = np.array([float(code) for code in map(fold, codes) if re.fullmatch(NUMBER, code)])
    with np.errstate(over="ignore", invalid="ignore"):
        single = typed.astype(np.float32)
        return np.append(
            typed, single.astype(str).astype(float) if narrow else single[typed % 1 != 0]
        )


def natural(key: str) -> tuple[float, str, str]:
    """Sort numbers by size, and before words."""
    return (float(key) if re.fullmatch(NUMBER, key) else np.inf, key.casefold(), key)
