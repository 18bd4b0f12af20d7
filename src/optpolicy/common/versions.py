"""The one check of a stored format's version."""

from optpolicy.common.errors import InputError


def check_version(found: object, newest: int, what: str, otherwise: str = "") -> None:
    """Refuse a version outside 1 to `newest`. `otherwise` is a cure beside upgrading."""
    if not isinstance(found, int | float) or found % 1 or found < 1:
        raise InputError(f"{what} has format version {found!r:.30}, and the newest is {newest}.")
    if found > newest:
        raise InputError(
            f"{what} has format version {found!r:.30}, and this release reads none after {newest}. "
            f"Upgrade optpolicy{f', or {otherwise}' if otherwise else ''}."
        )
