"""Numbers with a unit, a currency or a per cent sign, and an accountant's (45) for −45."""

import re

import pandas as pd

from optpolicy.tables.numerals import DATE

_SIGN = "[$¢-¥֏؋৳฿\u20a0-\u20c0]"
# Any word may follow a number. Before one, letters make a label such as A1, unless they are these.
_CODES = (
    "aed|ars|aud|bdt|brl|cad|chf|clp|cny|cop|czk|dkk|egp|eur|gbp|ghs|hkd|huf|idr|ils|inr|jpy|kes|"
    "krw|mwk|mxn|myr|ngn|nok|nzd|pkr|pln|rmb|ron|rub|sar|sek|sgd|thb|try|twd|tzs|uah|ugx|usd|vnd|"
    "zar|fr|kr|rs|rp|rm|zł|kč"
)
_AMOUNT = re.compile(
    rf"(?P<minus>[-(]?) ?(?P<before>[a-z]{{0,2}}{_SIGN}|%|(?:{_CODES})(?:\.|\b))? ?"
    r"(?P<inner>[-+(]?)(?P<digits>\.?[0-9](?:[0-9., ']*[0-9])?)(?P<closed>\)?) ?"
    rf"(?P<after>(?:[^\W\d_]|{_SIGN}|[%‰°/])(?:[^\W\d_]|[%°/.]){{0,15}}[23]?)?(?P<end>\)?)"
)
# These are no units: 5k and 5e3 are not 5.
_MULTIPLES = {"e2", "e3", "k", "mn", "bn", "mio", "thousand", "million", "billion"}


def has_unit(cell: str) -> bool:
    """Whether a cell, in plain letters, is a number with any such signs."""
    return bool(_AMOUNT.fullmatch(cell))


def without_unit(text: pd.Series) -> tuple[pd.Series, str]:
    """Return the bare numbers and their unit, if all filled cells have the same one or are 0.

    Otherwise return the cells as they are. Brackets mean a minus only beside a cell without them.
    """
    numbers, units, bracketed = [], set(), []
    if not text.str.contains(r"[^-+0-9., ]").any():  # the loop is slow, and seldom needed
        return text, ""
    for cell in text[text != ""]:
        if not (found := _AMOUNT.fullmatch(cell)) or (found["before"] and found["after"]):
            return text, ""
        signs = found["minus"] + found["inner"] + found["closed"] + found["end"]
        unit = found["before"] or found["after"] or ""
        if signs not in ("", "+", "-", "()") or unit in _MULTIPLES:
            return text, ""
        if unit or cell != "0":
            units.add(unit.removesuffix("s") if len(unit) > 2 else unit)  # 1 day, 2 days
        numbers.append("-" * (signs in ("-", "()")) + found["digits"])
        bracketed.append(signs == "()")
    if len(units) != 1 or all(bracketed) or text.str.fullmatch(DATE).any():
        return text, ""
    bare = text.copy()
    bare[text != ""] = numbers
    return bare, units.pop()
