"""Look up learners, policy classes and scenarios by name, importing only the one asked for."""

import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optpolicy.common.errors import InputError, suggestion


def reference(name: str, registry: Mapping[str, str], kind: str) -> str:
    """Return the `module:Name` that `name` stands for. A user's `module:Name` stands for itself."""
    if name in registry:
        return registry[name]
    if ":" in name:
        return name
    raise InputError(
        f"Unknown {kind} {name!r}.{suggestion(name, registry)} "
        f"Choose from {', '.join(registry)}, or give your own as module:Name."
    )


def resolve(name: str, registry: Mapping[str, str], kind: str) -> Any:
    """Import and return what `name` stands for."""
    target = reference(name, registry, kind)
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the {kind} {target!r}: {error}.") from error


def allow_local_plugins() -> None:
    """Let `module:Name` find a module in the current folder, after every installed one."""
    sys.path.append(str(Path.cwd()))
