"""How large a table may be. A file is judged before its cells are loaded."""

from optpolicy.common.errors import InputError

# Together these keep a usual analysis within the memory of a laptop.
MAX_ROWS = 5_000_000
MAX_BYTES = 2 * 2**30


def check_rows(rows: int, source: str) -> None:
    """Refuse too many rows."""
    if rows > MAX_ROWS:
        raise InputError(f"There are more than {MAX_ROWS:,} rows in {source}, the limit.")


def check_bytes(size: int, source: str) -> None:
    """Refuse too large a file."""
    if size > MAX_BYTES:
        raise InputError(
            f"{source} is over the limit of 2 GiB, unpacked. Keep only the columns needed."
        )
