"""The one error that a user's mistake raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the user's input. The message names the cause, and the cure where one exists."""


class EmptyTableError(InputError):
    """A table has no rows, which is no mistake in a poll for events."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `name`, or nothing."""
    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
