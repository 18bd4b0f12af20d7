"""Read a study from YAML, and find the table that it names."""

import re
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from optpolicy.common.errors import InputError
from optpolicy.common.user_files import user_path
from optpolicy.common.versions import check_version
from optpolicy.tables.labels import harmless, spell

# A study that lists 10,000 cut points is a tenth of this size, and none is over five levels deep.
MAX_CHARACTERS = 2**20
MAX_DEPTH = 10

_PACKAGE = "package:"
_SCIKIT_LEARN = re.compile(r"sklearn(\.[a-z]\w*)*:[A-Z]\w*")  # a class, and none of the user's


class _TextLoader(yaml.BaseLoader):
    """Keeps every value text, so that the labels `No`, `off` and `010` stay as they are typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is repeated", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_options(path: Path) -> dict[str, Any]:
    """Return the options in a study file. Others may be added before they are validated.

    The file of a `rule` is looked for beside the study.
    """
    try:
        with path.open("rb") as file:
            text = file.read(MAX_CHARACTERS + 1)
        _check_limits(text, path)
        document = yaml.load(text, _TextLoader)
    except OSError as error:
        raise InputError(f"Cannot read the study {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(harmless(f"The study {path} is not valid YAML: {error}")) from None
    if not isinstance(document, dict) or "version" not in document:
        raise InputError(f"The study {path} must be YAML that holds the line 'version: 1'.")
    version = spell(document["version"])[:30]
    check_version(int(version) if version.isdecimal() else version, 1, f"The study {path}")
    given = {key: value for key, value in document.items() if value not in ("", "~", "null")}
    if isinstance(given.get("rule"), str):
        given["rule"] = str(path.parent / user_path(given["rule"]))
    return {**given, "version": 1}


def refuse_code(options: Mapping[str, Any], path: Path) -> None:
    """Refuse options of a study file that name code, which loading would run."""
    for key, value in options.items():
        names_code = (key == "policies" or key.endswith("_model")) and ":" in str(value)
        if names_code and not _SCIKIT_LEARN.fullmatch(str(value)):
            raise InputError(
                f"The study {path} names code, {key}: {value!r:.80}, and loading that can do "
                "anything. If you trust it, pass --trust-model, or set trust_model in Python or "
                "in the config's studies."
            )


def _check_limits(text: bytes, path: Path) -> None:
    """Judge the size and the depth that a study would have with its aliases written out."""
    too_large = InputError(f"The study {path} is over the limit of 1 MiB, aliases written out.")
    if len(text) > MAX_CHARACTERS:
        raise too_large
    size = 0
    anchored: dict[str | None, tuple[int, int]] = {}  # the size and the height of each
    opened: list[list[Any]] = [[None, 0, 0]]  # each one's anchor, start and tallest member
    for event in yaml.parse(text, yaml.BaseLoader):
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append([event.anchor, size, 0])
            size += 2
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start, tallest = opened.pop()
            anchored[anchor] = (size - start, height := tallest + 1)
        elif isinstance(event, yaml.ScalarEvent):
            anchored[event.anchor] = (len(event.value) + 1, 0)
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):  # loading refuses an unknown or a circular one
            length, height = anchored.get(event.anchor, (0, 0))
            size += length
        opened[-1][2] = max(opened[-1][2], height)
        if len(opened) - 1 + height > MAX_DEPTH:
            raise InputError(f"The study {path} nests over {MAX_DEPTH} levels deep, the limit.")
        if size > MAX_CHARACTERS:
            raise too_large


def files_of(path: Path) -> list[Path | str | None]:
    """Return a study's own file and those that it names, which no output may replace."""
    options = read_options(path)
    table = options.get("table")
    beside = isinstance(table, str) and not table.startswith(_PACKAGE)
    return [path, options.get("rule"), locate_table(table, path) if beside else None]


def locate_table(table: str | None, study_path: Path) -> Path:
    """Return the file that a study's `table` names: beside the study, or inside a package."""
    if table is None:
        raise InputError(f"The study {study_path} names no table. Add 'table: FILE' to it.")
    if not table.startswith(_PACKAGE):
        return study_path.parent / user_path(table)
    package, _, inside = table.removeprefix(_PACKAGE).partition("/")
    found = find_spec(package) if package.isidentifier() else None
    if found is None or found.origin is None:
        raise InputError(f"The study {study_path} needs the Python package {package!r}.")
    return Path(found.origin).parent / inside
