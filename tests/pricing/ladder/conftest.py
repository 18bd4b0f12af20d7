import pytest

from optpolicy.pricing.ladder.instances import parse_price_test
from optpolicy.pricing.ladder.question import Question
from optpolicy.pricing.ladder.rungs import PriceLadder


def _question(options):
    return ({} if "prices" in options else {"price_range": (12, 40)}) | {"cost": 10} | options


@pytest.fixture
def ladder_of():
    """Build the ladder of a question, by default over 12 to 40 at a cost of 10."""
    return lambda epsilon=0.05, **options: PriceLadder.of(Question(**_question(options)), epsilon)


@pytest.fixture
def instance_of():
    """Build an instance likewise, by default with logit demand whose best price is 19.97."""

    def build(**options):
        logit = {"demand": {"kind": "logit", "midpoint": 17.5, "width": 6}}
        demand = {} if "demands" in options else logit
        return parse_price_test({"kind": "price_test", **demand, **_question(options)})

    return build
