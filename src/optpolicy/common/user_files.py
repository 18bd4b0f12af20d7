"""Files that a user names: where they are, and how they are read and written."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError
from optpolicy.common.files import atomic


def user_path(path: str | os.PathLike[str]) -> Path:
    """Return the path with `~` standing for the home folder."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for ~nobody)


def refuse_overwriting(output: str | os.PathLike[str], *inputs: object) -> None:
    """Refuse an output that is one of the inputs, by any name. Those that are no paths are safe."""
    for other in inputs:
        if isinstance(other, str | os.PathLike) and _same_file(output, other):
            raise InputError(f"Writing {output} would overwrite {other}. Choose another name.")


def _same_file(first: str | os.PathLike[str], second: str | os.PathLike[str]) -> bool:
    """Whether both name one file, which need not be there yet."""
    try:
        return user_path(first).samefile(user_path(second))
    except OSError:
        return os.path.realpath(user_path(first)) == os.path.realpath(user_path(second))


def parse_json(text: bytes) -> Any:
    """Return what JSON holds. A repeated key, which would hide the first, is a `ValueError`."""
    return json.loads(text, object_pairs_hook=_once_each)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"the key {key!r:.60} is given twice in one object")
        document[key] = value
    return document


@contextmanager
def written(path: Path, advice: str = "") -> Iterator[Path]:
    """Yield the draft that `atomic` does. `advice` ends the message if it cannot be written."""
    try:
        with suppress(FileNotFoundError):
            path.lstat()  # an impossible name must fail before the block acts, not at the renaming
        with atomic(path) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.{advice}") from error


def check_output(path: Path, what: str, *endings: str) -> None:
    """Refuse a path that cannot be written, or whose ending says that it may hold a table."""
    is_folder = os.path.isdir  # pathlib's raises for a name that is too long
    if path.suffix.lower() not in endings or not is_folder(path.parent) or is_folder(path):
        raise InputError(f"{what} {path} must end in {endings[0]}, and be in a folder that exists.")
