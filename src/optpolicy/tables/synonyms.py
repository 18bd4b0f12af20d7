"""Other spellings of the labels that a rule knows: TRUE for Yes, and 0.50 for 0.5.

A spelling that the rule knows as a label of its own is no other's synonym.
"""

import re
from collections import Counter
from collections.abc import Collection

from optpolicy.tables.labels import fold
from optpolicy.tables.numerals import TRUTH

_TRUTH = TRUTH | {"1": 1, "0": 0}
_WORDS = ("yes", "no", "true", "false")
_DECIMAL = re.compile(r"-?\d+\.\d*")


def unpadded(key: str) -> str:
    """Return a label's key without the zeros that end a decimal."""
    return key.rstrip("0").removesuffix(".") if _DECIMAL.fullmatch(key) else key


def synonyms(known: Collection[str]) -> dict[str, str]:
    """Return the label that each `unpadded` key stands for, where there is just one.

    A letter or a digit means yes or no only among its like: F may be a sex, and 1 a ward.
    """
    labels = {fold(label): label for label in known}
    only_truths = labels.keys() <= _TRUTH.keys() and labels.keys() - {"f", "n"}
    pairs = [(unpadded(key), label) for key, label in labels.items()]
    for key, label in labels.items():
        if key in _WORDS or only_truths:
            pairs += [(own, label) for own in _TRUTH.keys() - labels if _TRUTH[own] == _TRUTH[key]]
    counts = Counter(key for key, _ in pairs)
    return {key: label for key, label in sorted(pairs) if counts[key] == 1}
