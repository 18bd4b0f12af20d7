"""Write src/optpolicy/__init__.pyi, from which editors offer the public names and keywords."""

import inspect
import subprocess
from pathlib import Path
from textwrap import indent

import optpolicy

STUB = Path(optpolicy.__file__).with_suffix(".pyi")


def spelled(function, returns, first=""):
    """Return the definition of a function whose `**options` are spelled out by `takes`."""
    parts, starred = [first] if first else [], False
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and not starred:
            parts, starred = [*parts, "*"], True
        parts.append(f"{each.name}: Any{'' if each.default is each.empty else ' = ...'}")
    return f"def {function.__name__}({', '.join(parts)}) -> {returns}: ..."


def imported(thing, name=None):
    return f"from {thing.__module__} import {thing.__name__} as {name or thing.__name__}"


lines = [
    "# Made by .ci/stub.py from the models of the options. Do not edit.",
    "from typing import Any",
]
definitions = []
for name in optpolicy.__all__:
    thing = getattr(optpolicy, name)
    if name == "Experiment":
        lines.append(imported(thing, "_Experiment"))
        new = spelled(thing.new, name, "cls").replace("(", "(  # type: ignore[override]\n", 1)
        definitions.append(
            "class Experiment(_Experiment):\n" + indent(f"@classmethod\n{new}", " " * 4)
        )
    elif "__signature__" in vars(thing):
        returned = inspect.signature(thing).return_annotation
        lines.append(imported(returned))
        definitions.append(spelled(thing, returned.__name__))
    else:
        lines.append(imported(thing))
STUB.write_text("\n".join([*lines, f"__all__ = {optpolicy.__all__}", *definitions, ""]))
subprocess.run(["ruff", "check", "--quiet", "--fix", "--select", "I", STUB], check=True)
subprocess.run(["ruff", "format", "--quiet", STUB], check=True)
