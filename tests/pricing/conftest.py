import json

import pytest

from optpolicy.bandits.instances import parse_instance
from optpolicy.pricing.instances import parse_pricing


@pytest.fixture(scope="session")
def example(root):
    """An example instance, with some of its keys replaced."""

    def load(name="cubic_revenue", **changes):
        document = json.loads((root / "examples" / "instances" / f"{name}.json").read_text())
        if "prices" in changes:
            changes.setdefault("price_range", None)
        parse = parse_pricing if document["kind"] == "pricing" else parse_instance
        return parse(document | changes)

    return load


@pytest.fixture(scope="session")
def polynomial(example):
    """The instance with the revenue Σ θ_k p^k, from the constant up."""

    def build(theta, **changes):
        basis = {"kind": "polynomial", "powers": list(range(len(theta)))}
        return example(basis=basis, theta=[float(value) for value in theta], **changes)

    return build
