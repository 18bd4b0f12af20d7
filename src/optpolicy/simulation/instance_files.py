"""Read an instance of any kind."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optpolicy.bandits.instances import Instance, kind_of, parse_instance
from optpolicy.common.errors import InputError
from optpolicy.common.user_files import parse_json, user_path
from optpolicy.pricing.instances import PricingInstance, parse_pricing
from optpolicy.pricing.ladder.instances import PriceTestInstance, parse_price_test

AnyInstance = Instance | PricingInstance | PriceTestInstance
InstanceSource = str | Path | Mapping[str, Any]
MAX_BYTES = 2**30  # parsing takes several times as much memory


def read_document(path: Path) -> dict[str, Any]:
    """Return the JSON object in an instance file, less the header that the pipeline gives it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of 1 GiB.")
        document = parse_json(path.read_bytes())
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold a JSON object with a 'kind'.")
    document.pop("artifact", None)
    return document


def load_instance(source: InstanceSource) -> AnyInstance:
    """Return the instance in a file, or in a dictionary laid out like one."""
    document = dict(source) if isinstance(source, Mapping) else read_document(user_path(source))
    kind = kind_of(document, "tabular", "linear", "pricing", "price_test")
    if kind == "price_test":
        return parse_price_test(document)
    return parse_pricing(document) if kind == "pricing" else parse_instance(document)
