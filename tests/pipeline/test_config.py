import contextlib
import copy

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from snakemake.utils import update_config

from optpolicy import InputError
from optpolicy.common.resources import workflow_root
from optpolicy.experiments.contents import OURS, TALK
from optpolicy.experiments.registry import EXPERIMENTS
from optpolicy.pipeline.config import load_config

DEFAULT = yaml.safe_load((workflow_root() / "config" / "config.yaml").read_text())


def places(value, path=()):
    if path:
        yield path
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, key))


def test_the_default_has_the_talks_sizes_and_every_experiment():
    coverage = load_config(DEFAULT, EXPERIMENTS).coverage
    assert (coverage.rows, coverage.repetitions, coverage.draws) == (8000, 1000, 1000)
    assert set(DEFAULT["experiments"]) == set(EXPERIMENTS) - {"benchmarks"}


def test_every_experiment_has_one_claim():
    claimed = [name for part in (*TALK.values(), *OURS.values()) for name in part]
    assert sorted(claimed) == sorted(EXPERIMENTS)


def test_the_thorough_config_is_valid_and_keeps_off_the_committed_figures():
    merged = copy.deepcopy(DEFAULT)
    update_config(merged, yaml.safe_load((workflow_root() / "config/thorough.yaml").read_text()))
    assert load_config(merged, EXPERIMENTS).figures != DEFAULT["figures"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"sede": 1}, "sede: unknown key"),
        ({"seed": -1}, "seed"),
        ({"solver": "scs"}, "solver: .*cvxpy.*dual"),
        ({"experiments": ["coverag"]}, "Did you mean 'coverage'"),
        ({"experiments": ["mine:Thing"]}, "a rule in your own Snakefile"),
        ({"coverage": None}, "coverage: the config has no settings"),
        ({"figures": "results/"}, "different folders"),
    ],
)
def test_a_mistake_is_named(change, named):
    with pytest.raises(InputError, match=named):
        load_config(DEFAULT | change, EXPERIMENTS)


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
        config = load_config(document, EXPERIMENTS)
        for section in config.sections.values():
            assert all(sweep.chunks(config.chunk_seconds) for sweep in section.sweeps().values())
