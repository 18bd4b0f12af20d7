"""Show the fields of an options model as a function's keywords, so that each is declared once."""

from collections.abc import Callable
from inspect import Parameter, cleandoc, signature
from textwrap import fill
from typing import Any, TypeVar

from pydantic import BaseModel

from optpolicy.common.flags import Flag

Function = TypeVar("Function", bound=Callable[..., Any])

_PLACE = "**options"  # a line of the docstring's parameters, in whose place the fields stand


def takes(
    *models: type[BaseModel], without: tuple[str, ...] = ()
) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and its docstring.

    Notebooks and `help` read those. Editors that run no code read the package's `__init__.pyi`,
    which is made from the same signatures. Put this below `classmethod`.
    """

    def decorate(function: Function) -> Function:
        *named, _ = (own := signature(function)).parameters.values()
        fields = {name: field for model in models for name, field in model.model_fields.items()}
        hidden = {*own.parameters, *without}
        fields = {name: field for name, field in fields.items() if name not in hidden}
        keywords = [Parameter(name, Parameter.KEYWORD_ONLY, default=...) for name in fields]
        function.__dict__["__signature__"] = own.replace(parameters=[*named, *keywords])
        entries = []
        for name, field in fields.items():
            helps = [flag.help for flag in field.metadata if isinstance(flag, Flag)]
            text = " ".join(helps) or field.description or ""
            entries += [name, fill(text, 96, initial_indent="    ", subsequent_indent="    ")]
        described = "\n".join(filter(None, entries))
        function.__doc__ = cleandoc(function.__doc__ or "").replace(_PLACE, described)
        return function

    return decorate
