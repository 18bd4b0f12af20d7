import contextlib
import copy

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from optpolicy import InputError
from optpolicy.common.resources import workflow_root
from optpolicy.pipeline.config import load_config
from optpolicy.pipeline.experiments.registry import EXPERIMENTS
from optpolicy.pipeline.plan import Plan

DEFAULT = yaml.safe_load((workflow_root() / "config" / "config.yaml").read_text())


def places(value, path=()):
    if path:
        yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


def test_the_default_has_the_talks_sizes_and_every_experiment():
    coverage = load_config(DEFAULT).coverage
    assert (coverage.rows, coverage.repetitions, coverage.draws) == (8000, 1000, 1000)
    assert set(DEFAULT["experiments"]) == set(EXPERIMENTS) - {"benchmarks"}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"sede": 1}, "sede: unknown key"),
        ({"seed": -1}, "seed"),
        ({"experiments": ["coverag"]}, "Did you mean 'coverage'"),
        ({"experiments": ["nowhere:Thing"]}, "Cannot load"),
        ({"experiments": ["json:dumps"]}, "not a subclass"),
        ({"plugins": {"mine": {}}}, "plugins.mine"),
        ({"coverage": None}, "coverage: the config has no settings"),
        ({"figures": "results/"}, "different folders"),
    ],
)
def test_a_mistake_is_named(change, named):
    with pytest.raises(InputError, match=named):
        Plan(load_config(DEFAULT | change))


@settings(max_examples=150)
@given(
    st.sampled_from(list(places(DEFAULT))),
    st.sampled_from([None, -1, 0, 0.5, 1e30, float("nan"), True, "", "a b", "a:b", [], [0], {}]),
)
def test_a_malformed_config_never_gives_a_traceback(place, value):
    document = parent = copy.deepcopy(DEFAULT)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    with contextlib.suppress(InputError):
        assert all(job.minutes(1) > 0 for job in Plan(load_config(document)).jobs.values())


def test_a_retry_asks_for_twice_as_much():
    job = next(iter(Plan(load_config(DEFAULT)).jobs.values()))
    assert (job.minutes(2), job.megabytes(2)) == (2 * job.minutes(1), 2 * job.megabytes(1))
