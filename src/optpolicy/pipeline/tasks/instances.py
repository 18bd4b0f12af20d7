"""The first stage: generated instances as documents."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError, validate_call

from optpolicy.bandits.instances import Instance, parse_instance
from optpolicy.common.errors import InputError
from optpolicy.common.registry import resolve


def generate(generator: str, arguments: Mapping[str, Any]) -> Instance:
    """Call the generator `module:name`, with JSON arguments read as the types that it declares."""
    function = resolve(generator, {}, "generator")
    try:
        return validate_call(config={"arbitrary_types_allowed": True})(function)(**arguments)
    except ValidationError as error:
        causes = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise InputError(f"Bad arguments for {generator}: {'; '.join(causes)}") from None
    except (ValueError, LookupError, ArithmeticError, MemoryError) as error:
        raise InputError(f"{generator} cannot use the arguments {arguments}: {error}") from error


def build(generator: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the checked document of a generated instance."""
    return parse_instance(generate(generator, arguments).to_document()).to_document()
